import { Injectable } from '@nestjs/common';
import type { HeldCopy, MemberDiff, OwnerDiff } from '../api/inspection.js';
import type { OwnerKind } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { Registry } from '../clusters/registry.js';
import { Settings } from '../config/settings.js';
import { adapt } from '../core/adapters/adapt.js';
import type { Owner } from '../core/model/model.js';
import { readsOf } from '../core/references/reads.js';
import { ChartRenders } from '../charts/chart-renders.js';
import { InspectError, Inspector } from '../inspect/inspector.js';
import { Hub } from '../kube/hub.js';
import { SourceContents } from '../sources/render/contents.js';
import type { Caller } from './auth/authenticator.js';
import { Authorizer } from './auth/authorizer.js';
import { Visibility } from './auth/visibility.js';
import { Problem } from './replies/problem.js';
import { InspectionLimiter } from './limits/inspection-limiter.js';

function withoutObjects({ name }: MemberDiff): MemberDiff {
  const message = `The copies are rendered from MemberCluster ${name}, which you may not read`;
  return { name, problem: { reason: 'Forbidden', message }, objects: [] };
}

/** The cause can reveal the MemberCluster's kubeconfig Secret, address or exec plugin. */
function withoutCause(member: MemberDiff): MemberDiff {
  const { name, problem } = member;
  if (problem?.reason !== 'Unreachable' && problem?.reason !== 'Unidentified') return member;
  const message = `${name} cannot be compared; the cause is shown to those who may read its MemberCluster`;
  return { ...member, problem: { reason: problem.reason, message } };
}

/** Reads members with the service's credentials, and returns only what the caller may read. */
@Injectable()
export class InspectionService {
  private readonly inspector: Inspector;
  private readonly limiter = new InspectionLimiter();

  constructor(
    private readonly hub: Hub,
    private readonly registry: Registry,
    private readonly authorizer: Authorizer,
    private readonly visibility: Visibility,
    { namespace, hubId, execPlugins, localDelivery }: Settings,
    contents: SourceContents,
    charts: ChartRenders,
  ) {
    const sources = { read: contents.read.bind(contents), renderChart: charts.preview.bind(charts) };
    this.inspector = new Inspector(hub, { namespace, hubId, plugins: execPlugins, localDelivery, sources });
  }

  async copies(caller: Caller, member: string): Promise<HeldCopy[]> {
    const copies = await this.limited(caller, (signal) => this.inspector.copies(member, signal));
    return this.visibility.copies(caller, copies);
  }

  /** `replaces` is the stored owner that `object` is a draft of. The live side of the diff was rendered from it. */
  async diff(
    caller: Caller,
    kind: OwnerKind,
    object: KubeObject,
    { cluster, replaces }: { cluster?: string; replaces?: KubeObject },
  ): Promise<OwnerDiff> {
    const owners = (replaces ? [object, replaces] : [object]).map((each) => adapt(kind, each));
    const diff = await this.limited(caller, async (signal) => {
      for (const owner of owners) await this.requireReferences(caller, owner);
      return this.inspector.diff(object, { dryRun: true, cluster, signal });
    });
    const hide = owners.some(({ substitute }) => substitute) ? withoutObjects : withoutCause;
    const readable = new Set((await this.visibility.members(caller)).map(({ member }) => member.name));
    const isHidden = (name: string): boolean => !readable.has(name) && this.registry.get(name)?.metadata !== undefined;
    return { ...diff, members: diff.members.map((member) => (isHidden(member.name) ? hide(member) : member)) };
  }

  private async requireReferences(caller: Caller, owner: Owner): Promise<void> {
    for (const { verb, apiVersion, kind, namespace, name } of readsOf(owner)) {
      const resource = await this.hub.discovery.resolve(apiVersion, kind);
      if (!resource || (await this.authorizer.may(caller, 'list', { resource, namespace }))) continue;
      await this.authorizer.require(caller, verb, { resource, namespace, name }, `, which ${owner.key} refers to`);
    }
  }

  private limited<T>({ user: { username } }: Caller, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.limiter.run(username, work).catch((error: unknown) => {
      if (!(error instanceof InspectError)) throw error;
      // A 403 here is about the service's rights, not the caller's.
      throw error.code === 403
        ? new Problem(502, "Fleetcast may not read a member's kubeconfig Secret.")
        : new Problem(error.code, error.message);
    });
  }
}
