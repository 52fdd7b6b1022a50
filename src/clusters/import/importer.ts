import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { MEMBER_CLUSTER } from '../../api/kinds.js';
import { type KubeObject, withoutManagedFields } from '../../api/kubernetes.js';
import { Settings } from '../../config/settings.js';
import { Coordinator } from '../../coordination/coordinator.js';
import { mergePatch } from '../../core/model/json.js';
import { pathOf } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { Hub } from '../../kube/hub.js';
import { Informer } from '../../kube/informer.js';
import { log, messageOf } from '../../telemetry/log.js';
import { ArgoCdCatalog, ClusterApiCatalog, type ClusterCatalog, valuesOf } from './catalogs.js';
import { planImport, type ImportStep } from './plan.js';

/** Changes that come together are handled in one pass. */
const SETTLE_MS = 100;
/** A pass with nothing to do reads only caches. It is how failures are noticed and tried again. */
const REVIEW_MS = 3000;

/** While this replica leads, keeps a MemberCluster for each cluster that Cluster API or Argo CD knows. */
@Injectable()
export class Importer {
  private run: ImportRun | undefined;

  constructor(hub: Hub, settings: Settings, coordinator: Coordinator) {
    if (settings.clusterApiNamespaces.length + settings.argoCdNamespaces.length === 0) return;
    coordinator.on('change', () => {
      if (coordinator.isLeader === (this.run !== undefined)) return;
      this.run?.stop();
      this.run = coordinator.isLeader ? new ImportRun(hub, settings, () => coordinator.isLeader) : undefined;
    });
  }
}

class ImportRun {
  private readonly members: Informer<KubeObject>;
  private readonly catalogs: ClusterCatalog[];
  private changed = new AbortController();
  private warned = new Set<string>();
  private stopped = false;

  constructor(
    private readonly hub: Hub,
    settings: Settings,
    private readonly leads: () => boolean,
  ) {
    const onChange = (): void => this.changed.abort();
    this.members = new Informer(hub, MEMBER_CLUSTER, {
      keep: withoutManagedFields,
      onChange,
    });
    this.catalogs = [
      ...settings.clusterApiNamespaces.map((namespace) => new ClusterApiCatalog(hub, namespace, onChange)),
      ...settings.argoCdNamespaces.map((namespace) => new ArgoCdCatalog(hub, namespace, onChange)),
    ];
    void this.loop();
  }

  stop(): void {
    this.stopped = true;
    this.changed.abort();
    this.members.stop();
    for (const catalog of this.catalogs) catalog.stop();
  }

  private async loop(): Promise<void> {
    while (!this.stopped) {
      this.changed = new AbortController();
      const warnings = new Set<string>();
      for (const catalog of this.catalogs) {
        await this.reconcile(catalog, warnings).catch((error: unknown) => {
          warnings.add(`Nothing is imported or removed for ${catalog.scope}*: ${messageOf(error)}`);
        });
      }
      if (this.stopped) return;
      for (const message of warnings.difference(this.warned)) log.warn(message);
      this.warned = warnings;
      await sleep(REVIEW_MS, undefined, { signal: this.changed.signal }).catch(() => undefined);
      await sleep(SETTLE_MS);
    }
  }

  private async reconcile(catalog: ClusterCatalog, warnings: Set<string>): Promise<void> {
    const plan = async (fresh: boolean): Promise<ImportStep[]> =>
      planImport(catalog.scope, await catalog.list(fresh), await valuesOf(this.members, false));
    let steps = await plan(false);
    // A watch can be silently behind, and old labels can delete copies, so every write works from a new list.
    if (steps.some(({ kind }) => kind !== 'warn')) steps = await plan(true);
    for (const step of steps) {
      if (this.stopped || !this.leads()) return;
      if (step.kind === 'warn') {
        warnings.add(step.message);
        continue;
      }
      await this.write(step).catch((error: unknown) => {
        // These mean that the watch is about to bring a newer MemberCluster.
        if (hasCode(error, 404, 409)) return;
        warnings.add(`Cannot ${step.kind} the MemberCluster of ${step.origin}: ${messageOf(error)}`);
      });
    }
  }

  private async write(step: Exclude<ImportStep, { kind: 'warn' }>): Promise<void> {
    const { hub, members } = this;
    const { name, uid = '', resourceVersion } = step.kind === 'create' ? { name: step.name } : step.member.metadata;
    if (step.kind === 'create') {
      members.put(await hub.create(MEMBER_CLUSTER, mergePatch(step.content, { metadata: { name } }) as KubeObject));
    } else if (step.kind === 'update') {
      const fenced = mergePatch(step.patch, { metadata: { resourceVersion } }) as object;
      members.put(await hub.merge(MEMBER_CLUSTER, { name }, fenced));
    } else {
      await hub.request('DELETE', pathOf(MEMBER_CLUSTER, { name }), {
        body: { preconditions: { uid, resourceVersion } },
      });
      members.evict({ name }, uid);
    }
    log.info({ cluster: name, origin: step.origin }, `Import ${step.kind}d the MemberCluster`);
  }
}
