import type { KubeObject } from '../api/kubernetes.js';
import type { Finding, Owner } from '../core/model/model.js';
import type { ChartRender } from '../core/charts/chart.js';
import { judgeSource } from '../core/source/lookup.js';
import type { SourceMaterial } from '../core/source/material.js';
import type { MemberRenderRequest } from '../core/source/templates.js';
import type { Hub } from '../kube/hub.js';
import { queryOf } from '../core/references/materials.js';

/** The service's way to artifacts and to Helm. Neither call stores anything. */
export interface SourceAccess {
  read(source: KubeObject, path: string): Promise<SourceMaterial>;
  renderChart(request: MemberRenderRequest): Promise<ChartRender | Finding>;
}

const OUT_OF_REACH: Finding = {
  reason: 'RenderFailed',
  message:
    "Only the service can read a source's artifact. Use the dashboard's diff, " +
    "or the admin API: GET the object's /diff, or POST /api/v1/preview",
};

export async function readSource(
  hub: Hub,
  owner: Owner,
  access: SourceAccess | undefined,
): Promise<SourceMaterial | undefined> {
  if (!owner.source || owner.problem) return undefined;
  if (!access) return { state: 'failed', finding: OUT_OF_REACH };
  const { object, material } = judgeSource(await hub.references.read(queryOf(owner.source)), owner.source, owner);
  return object ? { ...material, ...(await access.read(object, owner.source.path)) } : material;
}
