import { Injectable, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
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
import { WorkQueue } from '../../workqueue/work-queue.js';
import { argoCdCatalog, clusterApiCatalog, type ClusterCatalog, valuesOf } from './catalogs.js';
import { planImport, type ImportStep } from './plan.js';

/** Changes within this time are handled in one reconcile. */
const DEBOUNCE_MS = 100;
/** Failures are noticed and retried by a periodic reconcile. With nothing to write, it reads only caches. */
const RESYNC_MS = 3000;
/** Names are unique across catalogs, so all catalogs are reconciled in order, under one key. */
const KEY = 'all';

/** While this replica leads, keeps a MemberCluster for each cluster that Cluster API or Argo CD knows. */
@Injectable()
export class Importer implements OnModuleInit, OnModuleDestroy {
  private reconciler: ImportReconciler | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly settings: Settings,
    private readonly coordinator: Coordinator,
  ) {}

  onModuleInit(): void {
    const { hub, settings, coordinator } = this;
    if (settings.clusterApiNamespaces.length + settings.argoCdNamespaces.length === 0) return;
    const isLeader = (): boolean => coordinator.isLeader;
    coordinator.on('change', () => {
      if (isLeader() === (this.reconciler !== undefined)) return;
      this.reconciler?.stop();
      this.reconciler = isLeader() ? new ImportReconciler(hub, settings, isLeader) : undefined;
    });
  }

  onModuleDestroy(): void {
    this.reconciler?.stop();
  }
}

class ImportReconciler {
  private readonly queue = new WorkQueue({ reconcile: () => this.reconcileAll() });
  private readonly members: Informer<KubeObject>;
  private readonly catalogs: ClusterCatalog[];
  private warned = new Set<string>();
  private stopped = false;

  constructor(
    private readonly hub: Hub,
    { clusterApiNamespaces, argoCdNamespaces }: Settings,
    private readonly isLeader: () => boolean,
  ) {
    const onChange = (): void => this.queue.addAfter(KEY, DEBOUNCE_MS);
    this.members = new Informer(hub, MEMBER_CLUSTER, { keep: withoutManagedFields, onChange });
    this.catalogs = [
      ...clusterApiNamespaces.map((namespace) => clusterApiCatalog(hub, namespace, onChange)),
      ...argoCdNamespaces.map((namespace) => argoCdCatalog(hub, namespace, onChange)),
    ];
    this.queue.add(KEY);
  }

  stop(): void {
    this.stopped = true;
    for (const each of [this.queue, this.members, ...this.catalogs]) each.stop();
  }

  private async reconcileAll(): Promise<number> {
    const warnings = new Set<string>();
    for (const catalog of this.catalogs) {
      await this.reconcile(catalog, warnings).catch((error: unknown) => {
        warnings.add(`Nothing is imported or removed for ${catalog.scope}*: ${messageOf(error)}`);
      });
    }
    if (!this.stopped) for (const message of warnings.difference(this.warned)) log.warn(message);
    this.warned = warnings;
    return RESYNC_MS;
  }

  private async reconcile(catalog: ClusterCatalog, warnings: Set<string>): Promise<void> {
    const plan = async (fresh: boolean): Promise<ImportStep[]> =>
      planImport(catalog.scope, await catalog.list(fresh), await valuesOf(this.members, false));
    let steps = await plan(false);
    // A watch can be silently behind, and old labels can delete copies, so every write works from a new list.
    if (steps.some(({ kind }) => kind !== 'warn')) steps = await plan(true);
    for (const step of steps) {
      if (this.stopped || !this.isLeader()) return;
      if (step.kind === 'warn') {
        warnings.add(step.message);
        continue;
      }
      await this.write(step).catch((error: unknown) => {
        // The cached MemberCluster is stale, and the informer's next event causes another reconcile.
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
