import type { JobOptions, JobQueues } from '../../queue/job-queues.js';

/** How long after it was due a job is missed. */
const OVERDUE_MS = 2000;
/** Redis may release a delayed job this much early. */
export const EARLY_MS = 100;

/**
 * The jobs that a lane has queued and not yet seen run. One can vanish without a sign: Redis evicts it, or the worker
 * of the lane's previous holder takes it while closing.
 */
export class Backlog {
  /** By owner: when the job is due, by `performance.now()`. */
  private readonly wakes = new Map<string, number>();
  private readonly deferred = new Map<string, number>();

  constructor(
    private readonly queues: JobQueues,
    private readonly member: string,
  ) {}

  /** Requests that arrive before the job starts are merged. */
  wake(key: string): void {
    if (!this.wakes.has(key)) this.add(this.wakes, key, {});
  }

  isWoken(key: string): boolean {
    return this.wakes.has(key);
  }

  /** Queues a job that yields to fresh changes. */
  defer(key: string, delayMs?: number): void {
    this.add(this.deferred, key, { delayMs, background: true });
  }

  started(key: string): void {
    this.wakes.delete(key);
    if ((this.deferred.get(key) ?? Infinity) <= performance.now() + EARLY_MS) this.deferred.delete(key);
  }

  clear(): void {
    this.wakes.clear();
    this.deferred.clear();
  }

  /** Queues again what is overdue although the queue is empty. */
  async replaceLost(): Promise<void> {
    const dueBy = performance.now() - OVERDUE_MS;
    const overdue = (jobs: Map<string, number>): string[] => [...jobs].flatMap(([key, at]) => (at < dueBy ? key : []));
    if (overdue(this.wakes).length + overdue(this.deferred).length === 0) return;
    // A Redis that cannot be asked brings a resync when it is back.
    if (!(await this.queues.isEmpty(this.member).catch(() => false))) return;
    for (const key of overdue(this.wakes)) this.add(this.wakes, key, {});
    for (const key of overdue(this.deferred)) this.defer(key);
  }

  private add(jobs: Map<string, number>, key: string, options: JobOptions): void {
    // Of two jobs the later is tracked, or a retry could vanish unnoticed once the earlier has run.
    jobs.set(key, Math.max(jobs.get(key) ?? 0, performance.now() + (options.delayMs ?? 0)));
    this.queues.add(this.member, key, options);
  }
}
