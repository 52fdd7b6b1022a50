import { Schemas } from '../../member/schemas.js';
import { isPlaced } from '../../core/placement/placement.js';
import type { MemberReport, Message, SyncResult } from '../../core/status/reports.js';
import { approvalsOf } from '../../desired/peers.js';
import { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import type { Endpoint } from '../../kube/kubeconfig.js';
import { log } from '../../telemetry/log.js';
import { Consumers } from '../restart/consumers.js';
import type { HubSide, MemberSide } from '../context.js';
import { CopyCache, type LiveCopy } from '../cache/copy-cache.js';
import { MemberCharts } from '../charts/member-charts.js';
import type { LaneMemory } from './memory.js';
import { Runner } from './runner.js';
import { StorageClasses } from '../cache/storage-classes.js';
import { Wants } from '../render.js';

const LOST_JOBS_CHECK_MS = 2000;

export interface SessionHooks {
  send(message: Message): void;
  /** The counts may have changed. */
  onCounts(): void;
  /** Deletions have been held or released, which status should show without delay. */
  onHolds(): void;
}

/** The work on one member for as long as it answers with the same credentials. */
export class Session {
  private readonly member: MemberSide;
  private readonly runner: Runner;
  private readonly lostJobsTimer: NodeJS.Timeout;
  private stopWorker: (() => void) | undefined;
  private results: SyncResult[] = [];
  private listed = false;
  private swept = false;
  private resyncing = false;
  private resyncAgain = false;
  private closed = false;

  constructor(
    private readonly hub: HubSide,
    private readonly name: string,
    readonly endpoint: Endpoint,
    readonly memory: LaneMemory,
    private readonly hooks: SessionHooks,
  ) {
    const { settings, desired, registry } = hub;
    const client = new KubeClient(endpoint, { concurrency: settings.memberConcurrency, qps: settings.memberQps });
    const discovery = new Discovery(client);
    const wake = (key: string): void => void (this.listed && this.runner.wake(key));
    const copies = new CopyCache({ client, discovery, hubId: settings.hubId, graceMs: settings.unreachableMs });
    const registration = (): ReturnType<typeof registry.get> => registry.get(name);
    const charts = new MemberCharts({ client, clusterId: memory.clusterId, renders: hub.charts, onChange: wake });
    const wants = new Wants({
      charts,
      client,
      discovery,
      desired,
      registration,
      hasCopies: (key) => copies.of(key).length > 0,
      onNamespaces: wake,
      onNeighbour: wake,
      onWants: (key) => this.suspect(key),
    });
    const consumers = new Consumers(client, wake);
    const onHolds = (): void => hooks.onHolds();
    this.member = {
      name,
      client,
      discovery,
      schemas: new Schemas(client),
      storageClasses: new StorageClasses(client),
      copies,
      wants,
      consumers,
      memory,
      wake,
      onHolds,
      creating: 0,
      inDoubt: false,
    };
    this.runner = new Runner(hub, this.member, {
      isActive: () => !this.closed && hub.coordinator.holds(name),
      report: (result) => this.report(result),
      onSynced: () => hooks.onCounts(),
    });
    copies.on('copy', (now, before, missed) => {
      if (before && !now) memory.noteDeleted(before, missed);
      this.copyChanged(now, before);
    });
    copies.on('sight', () => this.resync());
    this.lostJobsTimer = setInterval(() => void this.runner.replaceLostJobs(), LOST_JOBS_CHECK_MS);
    void this.start();
  }

  close(): void {
    this.closed = true;
    clearInterval(this.lostJobsTimer);
    this.stopWorker?.();
    this.member.copies.stop();
    this.member.wants.stop();
    this.member.consumers.stop();
    this.member.client.close();
  }

  counts(): MemberReport['counts'] {
    if (!this.swept) return undefined;
    const { copies, memory } = this.member;
    // An owner that is held or cannot be rendered has no new plan, though its strays can be deleted or taken over.
    const strays = [...memory.strays].flatMap(([owner, keys]) =>
      keys.filter((key) => copies.get(key)?.marks?.owner === owner),
    ).length;
    const isLive = (key: string): boolean =>
      copies.of(key).length > (memory.strays.get(key)?.length ?? 0) || memory.peek(key)?.result?.finding !== undefined;
    const draining = this.hub.registry.get(this.name)?.member.drain ?? false;
    return {
      copies: copies.size,
      strays,
      held: memory.brake.waiting(),
      drained: draining && ![...copies.ownerKeys(), ...memory.ownerKeys()].some(isLive),
    };
  }

  /** This replica's own view of an owner changed. */
  ownerChanged(key: string): void {
    const { desired, registry, coordinator } = this.hub;
    this.member.wants.invalidate(key);
    const [entry, registration] = [desired.get(key), registry.get(this.name)];
    // The leader plans. But its job can run before the change reaches another replica, and it plans none for an owner
    // that is gone.
    if (entry && coordinator.isLeader) return;
    const known = this.memory.peek(key) !== undefined || this.member.copies.of(key).length > 0;
    if (known || (entry && registration && desired.actionFor(entry, registration).kind === 'deliver'))
      this.member.wake(key);
  }

  wake(key: string): void {
    this.member.wake(key);
  }

  /** An approval is no part of a stamp, so no job is planned for it. Without a key, it may be the member's. */
  checkApprovals(key?: string): void {
    const { brake } = this.memory;
    for (const each of key === undefined ? [...brake.tickets.keys()] : [key]) {
      if (!brake.tickets.has(each)) continue;
      const [entry, registration] = [this.hub.desired.get(each), this.hub.registry.get(this.name)];
      if (!entry || !registration || !brake.release(each, approvalsOf(entry, registration))) continue;
      this.member.wake(each);
      this.hooks.onHolds();
    }
  }

  /** The member's labels or settings changed. */
  memberChanged(): void {
    for (const { owner } of this.hub.desired.all()) this.member.wants.invalidate(owner.key);
    this.resync();
  }

  /** Compares every owner with the cache, and reports it. Only differences become jobs. */
  resync(): void {
    this.resyncAgain = true;
    if (!this.listed || this.resyncing) return;
    this.resyncing = true;
    void (async (): Promise<void> => {
      while (this.resyncAgain && !this.closed) {
        this.resyncAgain = false;
        await this.sweep();
      }
      this.resyncing = false;
    })();
  }

  private async start(): Promise<void> {
    const { copies } = this.member;
    const { records, queues, settings } = this.hub;
    await Promise.all([copies.watchRecorded(records.kinds(this.memory.clusterId)), copies.watchCommonKinds()]);
    if (this.closed) return;
    this.listed = true;
    this.memberChanged();
    this.stopWorker = queues.work(this.name, {
      concurrency: settings.memberConcurrency,
      // Replacing what a member has can be a race, as with a leaked credential.
      isUrgent: (key) => this.memory.peek(key)?.result?.applied === true && !this.hub.desired.get(key)?.owner.deleting,
      handle: async (key) => {
        await this.hub.pacer.admit();
        await this.runner.run(key);
      },
    });
  }

  private async sweep(): Promise<void> {
    const { desired, registry, records } = this.hub;
    const member = registry.get(this.name)?.member;
    // A deleting owner may have no trace here yet, and a create that the lane's last holder sent may still land.
    const relevant = desired.all().filter(({ owner }) => owner.deleting || (member && isPlaced(owner, member)));
    const keys = new Set([
      ...relevant.map(({ owner }) => owner.key),
      ...this.member.copies.ownerKeys(),
      ...this.memory.ownerKeys(),
      ...records.ownersOnRecord(this.memory.clusterId),
      ...desired
        .all()
        .flatMap(({ owner, status }) => (status?.clusters?.some(({ name }) => name === this.name) ? owner.key : [])),
    ]);
    this.runner.forgetQueued();
    const started = performance.now();
    for (const key of keys) {
      if (this.closed) return;
      await this.runner.run(key, { compareOnly: true });
      await this.hub.pacer.turn();
    }
    this.flush();
    this.swept = true;
    log.info(
      { cluster: this.name, owners: keys.size, ms: Math.round(performance.now() - started) },
      'Compared every copy',
    );
    // The leader must know of every owner that has a copy here, also of those whose job is still to run.
    this.hooks.send({
      type: 'swept',
      member: this.name,
      holders: this.member.copies.ownerKeys().filter((key) => !this.memory.peek(key)?.result),
    });
    this.hooks.onCounts();
  }

  /** The brake's next count must look at this owner. */
  private suspect(key: string): void {
    const { suspects } = this.memory.brake;
    if (suspects && this.hub.desired.get(key)) suspects.add(key);
    else suspects?.delete(key);
  }

  private copyChanged(now: LiveCopy | undefined, before: LiveCopy | undefined): void {
    if (now?.marks?.owner !== undefined) this.suspect(now.marks.owner);
    const wanting = this.member.wants.ownersOf((now ?? before)?.key ?? '');
    for (const key of new Set([now?.marks?.owner, before?.marks?.owner, ...wanting]))
      if (key !== undefined && this.listed) this.runner.wakeAtOnce(key);
  }

  private report(result: SyncResult): void {
    if (this.results.push(result) === 1) setImmediate(() => this.flush());
  }

  private flush(): void {
    const { results } = this;
    this.results = [];
    if (results.length > 0 && !this.closed) this.hooks.send({ type: 'results', member: this.name, results });
  }
}
