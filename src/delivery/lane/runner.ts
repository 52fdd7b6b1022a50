import type { Registration } from '../../clusters/registry.js';
import { STATE_OF_REASON } from '../../api/v1alpha1/status.js';
import type { SyncResult } from '../../core/status/reports.js';
import { basisOf, type ResolvedOwner } from '../../desired/desired-state.js';
import { backoffMs } from '../../workqueue/backoff.js';
import { log, messageOf } from '../../telemetry/log.js';
import { Backlog, EARLY_MS } from './backlog.js';
import { type HubSide, type MemberSide, type Requeue, type Pass, Superseded, WorkNeeded } from '../context.js';
import type { OwnerMemory } from './memory.js';
import { type Outcome, sync } from '../syncer.js';

const BACKOFF: Record<Exclude<Requeue, number>, [baseMs: number, capMs: number]> = {
  soon: [200, 10_000],
  poll: [500, 5000],
  slowly: [1000, 60_000],
};

export interface RunnerHooks {
  /** Whether this replica may still write to the member. */
  isActive(): boolean;
  report(result: SyncResult): void;
  onSynced(): void;
}

function outcomeLabel({ report }: Outcome): string {
  return report?.finding ? STATE_OF_REASON[report.finding.reason].toLowerCase() : 'removed';
}

/** After a restart, status is all that is remembered. */
function hasFailed(member: string, entry: ResolvedOwner | undefined, { result }: OwnerMemory): boolean {
  if (result) return result.finding !== undefined && STATE_OF_REASON[result.finding.reason] === 'Failed';
  return entry?.status?.clusters?.find(({ name }) => name === member)?.state === 'Failed';
}

/** Runs the syncs of one member: never two for the same owner at once, with retries and reports. */
export class Runner {
  /** By owner being synced: whether it must be synced again afterwards. */
  private readonly running = new Map<string, boolean>();
  private readonly backlog: Backlog;

  constructor(
    private readonly hub: HubSide,
    private readonly member: MemberSide,
    private readonly hooks: RunnerHooks,
  ) {
    this.backlog = new Backlog(hub.queues, member.name);
  }

  /** Asks for a sync. Requests that arrive before it starts are merged. */
  wake(key: string): void {
    if (this.running.has(key)) return void this.running.set(key, true);
    this.backlog.wake(key);
  }

  /** For a copy that changed: while the lane has room, its repair need not go through Redis. */
  wakeAtOnce(key: string): void {
    const busy = this.running.size >= this.hub.settings.memberConcurrency || this.backlog.isWoken(key);
    if (busy) return this.wake(key);
    if (this.running.has(key)) return void this.running.set(key, true);
    this.running.set(key, false);
    // A list reports its changes one by one, and the sync must see them all.
    queueMicrotask(() => void this.runToEnd(key, false));
  }

  replaceLostJobs(): Promise<void> {
    return this.backlog.replaceLost();
  }

  forgetQueued(): void {
    this.backlog.clear();
    this.member.memory.forgetRetries();
  }

  /** With `compareOnly`, it makes no request about an object: a difference becomes a background job. */
  async run(key: string, { compareOnly = false } = {}): Promise<void> {
    if (!compareOnly) this.backlog.started(key);
    if (this.running.has(key)) return void this.running.set(key, true);
    this.running.set(key, false);
    await this.runToEnd(key, compareOnly);
  }

  private async runToEnd(key: string, compareOnly: boolean): Promise<void> {
    await this.runOnce(key, compareOnly);
    const again = this.running.get(key);
    this.running.delete(key);
    if (again && this.hooks.isActive()) this.wakeAtOnce(key);
  }

  private async runOnce(key: string, compareOnly: boolean): Promise<void> {
    const { hub, member, hooks } = this;
    const registration = hub.registry.get(member.name);
    if (!registration || !hooks.isActive()) return;
    const entry = hub.desired.viewFor(key, registration);
    const pass = this.passFor(key, entry, registration, compareOnly);
    const started = performance.now();
    let outcome: Outcome;
    try {
      outcome = await sync(pass);
    } catch (error) {
      if (!hooks.isActive()) return;
      if (error instanceof WorkNeeded) return this.backlog.defer(key);
      if (!(error instanceof Superseded))
        log.error({ owner: key, cluster: member.name }, `Sync failed: ${messageOf(error)}`);
      return this.retry(key, pass.memory, error instanceof Superseded ? 'soon' : 'slowly');
    }
    if (!hooks.isActive()) return;
    if (entry && outcome.report) this.publish(pass, entry, outcome);
    if (!compareOnly && outcome.report) this.measure(pass, outcome, started);
    if (outcome.pace) this.retry(key, pass.memory, outcome.pace);
    else pass.memory.retries = 0;
    const nothingHere = outcome.report ? !outcome.report.finding : !pass.memory.result;
    if (nothingHere && !outcome.pace) member.memory.forget(key);
    hooks.onSynced();
  }

  private passFor(
    key: string,
    entry: ResolvedOwner | undefined,
    registration: Registration,
    compareOnly: boolean,
  ): Pass {
    const { hub, member } = this;
    const guard = (): void => {
      const current =
        hub.desired.viewFor(key, registration)?.stamp === entry?.stamp &&
        hub.registry.get(member.name)?.stamp === registration.stamp;
      if (!current || !this.hooks.isActive()) throw new Superseded();
    };
    const beginWork = (): void => {
      if (compareOnly) throw new WorkNeeded();
    };
    const memory = member.memory.of(key, entry?.owner.uid);
    // A write that is likely to be refused again is tried as a dry run, so that a failure at rest sends no writes.
    const fence = { guard, dryRunFirst: hasFailed(member.name, entry, memory) };
    return { hub, member, key, entry, registration, memory, beginWork, fence };
  }

  private publish({ key, memory, registration }: Pass, entry: ResolvedOwner, outcome: Outcome): void {
    const before = memory.result;
    const result = (memory.result = { ...outcome.report, owner: key, basis: basisOf(entry, registration) });
    this.hooks.report(result);
    if (before?.basis !== result.basis) memory.retries = 0;
    if (before?.basis === result.basis && before.finding?.reason === result.finding?.reason) return;
    for (const { owner } of this.hub.desired.dependentsOf(key)) {
      if (
        this.running.has(owner.key) ||
        this.member.memory.peek(owner.key)?.result?.finding?.reason === 'WaitingForDependency'
      ) {
        this.wake(owner.key);
      }
    }
    if (!result.finding)
      for (const other of entry.owner.dependsOn) if (this.hub.desired.get(other)?.owner.deleting) this.wake(other);
  }

  private measure({ entry, memory, key }: Pass, outcome: Outcome, started: number): void {
    const { metrics } = this.hub;
    const now = performance.now();
    const cluster = this.member.name;
    const labels = { cluster, outcome: outcomeLabel(outcome) };
    log.debug({ owner: key, ...labels, reason: outcome.report?.finding?.reason }, 'Synced');
    metrics.syncs.inc(labels);
    metrics.syncDuration.observe(labels, (now - started) / 1000);
    if (entry && outcome.changed && outcome.report?.applied && memory.measured !== entry.stamp) {
      memory.measured = entry.stamp;
      metrics.deliveryLatency.observe({ cluster }, (now - entry.changedAt) / 1000);
    }
    if (outcome.repairs) metrics.repairs.inc({ cluster }, outcome.repairs);
  }

  /** A retry is a job of its own, so a new change never waits out a backoff. */
  private retry(key: string, memory: OwnerMemory, pace: Requeue): void {
    const now = performance.now();
    const delayMs = typeof pace === 'number' ? pace : backoffMs(memory.retries, ...BACKOFF[pace]);
    // The margin keeps a job that Redis releases a little early from passing for the next one.
    if (memory.retryAt > now + EARLY_MS && memory.retryAt <= now + delayMs * 1.5) return;
    if (typeof pace !== 'number') memory.retries++;
    memory.retryAt = now + delayMs;
    this.backlog.defer(key, delayMs);
  }
}
