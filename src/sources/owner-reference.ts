import type { KubeObject } from '../api/kubernetes.js';
import { HELM_CHART, HELM_REPOSITORY, type HelmChartSpec } from '../api/v1alpha1/sources.js';
import { isSameJson } from '../core/model/json.js';
import { ignoring } from '../kube/errors.js';
import type { Hub } from '../kube/hub.js';

interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid?: string;
  controller?: boolean;
}

const { apiVersion, kind } = HELM_REPOSITORY;

function ownersWanted(present: OwnerReference[], name: string, repository: KubeObject | undefined): OwnerReference[] {
  const controller = present.find((owner) => owner.controller);
  if (controller && (controller.apiVersion !== apiVersion || controller.kind !== kind)) return present;
  const others = present.filter((owner) => owner !== controller);
  // Whether a deletion takes the chart along is the garbage collector's to decide.
  if (!repository || repository.metadata.deletionTimestamp) return controller?.name === name ? present : others;
  const { uid } = repository.metadata;
  if (present.some((owner) => owner.uid === uid)) return controller?.uid === uid ? present : others;
  return [...others, { apiVersion, kind, name, uid, controller: true }];
}

/** Makes the HelmRepository that a chart names its owner, so that the chart is deleted with it and with no other. */
export async function tieToRepository(hub: Hub, seen: KubeObject): Promise<void> {
  for (let chart: KubeObject | undefined = seen; chart; chart = await hub.get(HELM_CHART, seen.metadata)) {
    const { namespace, resourceVersion } = chart.metadata;
    const { name } = (chart.spec as HelmChartSpec).helmRepositoryRef;
    const present = (chart.metadata.ownerReferences ?? []) as OwnerReference[];
    // Not from the cache: the UID of a repository that has been replaced would get the chart deleted.
    const wanted = ownersWanted(present, name, await hub.get(HELM_REPOSITORY, { namespace, name }));
    if (isSameJson(wanted, present)) return;
    const patch = { metadata: { resourceVersion, ownerReferences: wanted } };
    if (await hub.merge(HELM_CHART, chart.metadata, patch).catch(ignoring(409))) return;
  }
}
