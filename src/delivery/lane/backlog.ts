import type { JobOptions, JobQueues } from '../../queue/job-queues.js';
import { backoffMs } from '../../workqueue/backoff.js';
import type { Requeue } from '../problems.js';

/** How long after it was due a job is missed. */
const OVERDUE_MS = 2000;
/** Redis may release a delayed job this much early. */
const EARLY_MS = 100;
const BACKOFF: Record<Exclude<Requeue, number>, [baseMs: number, capMs: number]> = {
  soon: [200, 10_000],
  poll: [500, 5000],
  slowly: [1000, 60_000],
};

export type Jobs = Pick<JobQueues, 'add' | 'addIfIdle'>;

/**
 * The jobs that a lane has put in Redis and not yet seen run. One can vanish without a sign: Redis evicts it, or the
 * worker of the lane's previous holder takes it while closing.
 */
export class Backlog {
  /** By owner: when the job is due, by `performance.now()`. */
  private readonly urgent = new Map<string, number>();
  private readonly deferred = new Map<string, number>();
  private readonly retries = new Map<string, { count: number; dueAt: number }>();

  constructor(
    private readonly jobs: Jobs,
    private readonly member: string,
  ) {}

  /** Requests that arrive before the job starts are merged. */
  add(key: string): void {
    if (!this.has(key)) this.queue(this.urgent, key, {});
  }

  has(key: string): boolean {
    return this.urgent.has(key);
  }

  /** Queues a job that yields to fresh changes. */
  defer(key: string, delayMs?: number): void {
    this.queue(this.deferred, key, { delayMs, background: true });
  }

  /** A retry is a job of its own, so a new change never waits out a backoff. */
  retry(key: string, requeue: Requeue): void {
    const now = performance.now();
    const { count = 0, dueAt = 0 } = this.retries.get(key) ?? {};
    const delayMs = typeof requeue === 'number' ? requeue : backoffMs(count, ...BACKOFF[requeue]);
    // The margin keeps a job that Redis releases a little early from passing for the next one.
    if (dueAt > now + EARLY_MS && dueAt <= now + delayMs * 1.5) return;
    this.retries.set(key, { count: count + Number(typeof requeue !== 'number'), dueAt: now + delayMs });
    this.defer(key, delayMs);
  }

  resetBackoff(key: string): void {
    const { dueAt = 0 } = this.retries.get(key) ?? {};
    if (dueAt > performance.now() + EARLY_MS) this.retries.set(key, { count: 0, dueAt });
    else this.retries.delete(key);
  }

  started(key: string): void {
    this.urgent.delete(key);
    if ((this.deferred.get(key) ?? Infinity) <= performance.now() + EARLY_MS) this.deferred.delete(key);
  }

  clear(): void {
    for (const jobs of [this.urgent, this.deferred, this.retries]) jobs.clear();
  }

  replaceLost(): void {
    const dueBy = performance.now() - OVERDUE_MS;
    for (const jobs of [this.deferred, this.urgent])
      for (const [key, dueAt] of jobs)
        if (dueAt < dueBy) this.jobs.addIfIdle(this.member, key, { background: jobs === this.deferred });
  }

  private queue(jobs: Map<string, number>, key: string, options: JobOptions): void {
    // Of two jobs the later is tracked, or a retry could vanish unnoticed once the earlier has run.
    jobs.set(key, Math.max(jobs.get(key) ?? 0, performance.now() + (options.delayMs ?? 0)));
    this.jobs.add(this.member, key, options);
  }
}
