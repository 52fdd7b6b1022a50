import { STATE_OF_REASON } from '../../api/v1alpha1/status.js';
import type { SyncResult } from '../../core/status/reports.js';
import type { MemberView, OwnerView } from '../../desired/view.js';
import type { MemberClient } from '../../member/client.js';
import { log, messageOf } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';
import { WorkQueue } from '../../workqueue/work-queue.js';
import { Superseded, type SyncContext, WorkNeeded } from '../context.js';
import type { Outcome } from '../outcome.js';
import type { Backlog } from './backlog.js';
import type { LaneMemory, OwnerMemory } from './memory.js';

export interface RunnerOptions {
  concurrency: number;
  /** Waits for a turn of the event loop that has room for another sync. */
  admit(): Promise<void> | undefined;
  /** Absent once this replica may no longer write to the member. */
  owners(): MemberView | undefined;
  sync(context: SyncContext): Promise<Outcome>;
  /** `result` is absent if the sync had nothing to report. */
  onSynced(result: SyncResult | undefined): void;
}

/** After a restart, status is all that is remembered. */
function hasFailed(member: string, view: OwnerView | undefined, { result }: OwnerMemory): boolean {
  if (result) return result.finding !== undefined && STATE_OF_REASON[result.finding.reason] === 'Failed';
  return view?.status?.clusters?.find(({ name }) => name === member)?.state === 'Failed';
}

/** Runs the syncs of one member: never two for the same owner at once, with retries and reports. */
export class Runner {
  readonly concurrency: number;

  private readonly queue: WorkQueue;
  private readonly compareOnly = new Set<string>();

  constructor(
    private readonly client: MemberClient,
    private readonly lane: LaneMemory,
    private readonly backlog: Backlog,
    private readonly metrics: Metrics,
    private readonly options: RunnerOptions,
  ) {
    this.concurrency = options.concurrency;
    this.queue = new WorkQueue({
      // One set of slots for the jobs from Redis, and one for those that go around it.
      concurrency: 2 * options.concurrency,
      reconcile: (key) => this.reconcile(key, this.compareOnly.delete(key)),
      onError: (owner, error) => log.error({ owner }, `Sync failed: ${messageOf(error)}`),
    });
  }

  /** Asks for a sync. A repair is urgent: it need not go through Redis. */
  requeue(key: string, urgent = this.isUpdate(key)): void {
    if (!this.startAtOnce(key, urgent)) this.backlog.add(key);
  }

  /** The way around Redis: for an owner that is being synced already, or an urgent one while the lane has room. */
  startAtOnce(key: string, urgent = this.isUpdate(key)): boolean {
    if (!this.queue.has(key) && (!urgent || this.queue.size >= this.concurrency || this.backlog.has(key))) return false;
    this.queue.add(key);
    return true;
  }

  /** For a job from Redis. */
  async handle(key: string): Promise<void> {
    this.backlog.started(key);
    if (!this.startAtOnce(key, false)) await this.queue.run(key);
  }

  /** Makes no request about an object: a difference becomes a background job. */
  async compare(key: string): Promise<void> {
    if (this.startAtOnce(key, false)) return;
    this.compareOnly.add(key);
    await this.queue.runNow(key);
  }

  /** Replacing what a member has can be a race, as with a leaked credential. */
  private isUpdate(key: string): boolean {
    return this.lane.peek(key)?.result?.applied === true && !this.options.owners()?.latest(key)?.owner.deleting;
  }

  private async reconcile(key: string, compareOnly: boolean): Promise<void> {
    const { options, backlog } = this;
    if (!compareOnly) await options.admit();
    const owners = options.owners();
    if (!owners) return;
    const sync = this.contextFor(key, owners, compareOnly);
    const started = performance.now();
    let outcome: Outcome;
    try {
      outcome = await options.sync(sync);
    } catch (error) {
      if (!options.owners()) return;
      if (error instanceof WorkNeeded) return backlog.defer(key);
      if (error instanceof Superseded) return backlog.retry(key, 'soon');
      log.error({ owner: key, cluster: owners.name }, `Sync failed: ${messageOf(error)}`);
      return backlog.retry(key, 'slowly');
    }
    if (!options.owners()) return;
    const { report, requeue } = outcome;
    const result = sync.view && report && { ...report, owner: key, basis: sync.view.basis };
    if (result) this.remember(sync, result);
    if (report && !compareOnly) this.measure(sync, outcome, started);
    if (requeue) backlog.retry(key, requeue);
    else backlog.resetBackoff(key);
    const nothingHere = report ? !report.finding : !sync.memory.result;
    if (nothingHere && !requeue) this.lane.forget(key);
    options.onSynced(result);
  }

  private contextFor(key: string, owners: MemberView, compareOnly: boolean): SyncContext {
    const view = owners.get(key);
    const guard = (): void => {
      if (compareOnly) throw new WorkNeeded();
      const now = this.options.owners();
      if (now?.registration.stamp !== owners.registration.stamp || now.get(key)?.stamp !== view?.stamp)
        throw new Superseded();
    };
    const memory = this.lane.open(key, view?.owner.uid);
    // A write that is likely to be refused again is tried as a dry run, so that a failure at rest sends no writes.
    const client = this.client.scoped({ guard, dryRunFirst: hasFailed(owners.name, view, memory) });
    return { key, view, owners, clusterId: this.lane.clusterId, memory, guard, client };
  }

  /** A new result may be what the owner's dependents wait for, or the dependencies that are being deleted after it. */
  private remember({ key, view, owners, memory }: SyncContext, result: SyncResult): void {
    const before = memory.result;
    memory.result = result;
    if (before?.basis !== result.basis) this.backlog.resetBackoff(key);
    else if (before.finding?.reason === result.finding?.reason) return;
    for (const { owner } of owners.dependentsOf(key)) {
      const isWaiting = this.lane.peek(owner.key)?.result?.finding?.reason === 'WaitingForDependency';
      if (isWaiting || this.queue.has(owner.key)) this.requeue(owner.key);
    }
    for (const other of result.finding ? [] : (view?.owner.dependsOn ?? []))
      if (owners.latest(other)?.owner.deleting) this.requeue(other);
  }

  private measure({ key, view, owners, memory }: SyncContext, outcome: Outcome, started: number): void {
    const { metrics } = this;
    const { report, changed, repairs } = outcome;
    const [now, cluster, reason] = [performance.now(), owners.name, report?.finding?.reason];
    const labels = { cluster, outcome: reason ? STATE_OF_REASON[reason].toLowerCase() : 'removed' };
    log.debug({ owner: key, ...labels, reason }, 'Synced');
    metrics.syncs.inc(labels);
    metrics.syncDuration.observe(labels, (now - started) / 1000);
    if (view && changed && report?.applied && memory.measured !== view.stamp) {
      memory.measured = view.stamp;
      metrics.deliveryLatency.observe({ cluster }, (now - view.changedAt) / 1000);
    }
    if (repairs) metrics.repairs.inc({ cluster }, repairs);
  }
}
