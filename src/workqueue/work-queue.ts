import { backoffMs } from './backoff.js';

export interface WorkQueueOptions {
  concurrency: number;
  /** Returns in how many milliseconds to look at the key again, if at all. */
  run(key: string): Promise<number | undefined>;
  onError(key: string, error: unknown): void;
}

/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Keys waiting for the leader. A key is run once however often it was added, and never twice at a time. */
export class WorkQueue {
  private readonly urgent = new Set<string>();
  private readonly background = new Set<string>();
  private readonly running = new Set<string>();
  private readonly timers = new Map<string, { timer: NodeJS.Timeout; dueAt: number }>();
  private readonly failures = new Map<string, number>();
  private pumping = false;
  private stopped = false;

  constructor(private readonly options: WorkQueueOptions) {}

  add(key: string, { background = false } = {}): void {
    if (!background) this.background.delete(key);
    if (!this.urgent.has(key)) (background ? this.background : this.urgent).add(key);
    this.wake();
  }

  /** Does nothing if the key is due sooner already. */
  addAfter(key: string, ms: number, options = { background: false }): void {
    const dueAt = performance.now() + ms;
    const known = this.timers.get(key);
    if (this.stopped || (known && known.dueAt <= dueAt)) return;
    clearTimeout(known?.timer);
    this.timers.set(key, {
      timer: setTimeout(() => this.add(key, options), Math.min(Math.max(0, ms), MAX_TIMER_MS)),
      dueAt,
    });
  }

  stop(): void {
    this.stopped = true;
    for (const { timer } of this.timers.values()) clearTimeout(timer);
  }

  private wake(): void {
    if (this.pumping) return;
    this.pumping = true;
    setImmediate(() => {
      this.pumping = false;
      this.pump(this.urgent, this.options.concurrency);
      // Most slots stay free, so that real work never waits behind a flood of Unreachable.
      this.pump(this.background, Math.ceil(this.options.concurrency / 4));
    });
  }

  private pump(keys: Set<string>, slots: number): void {
    for (const key of keys) {
      if (this.stopped || this.running.size >= slots) return;
      if (this.running.has(key)) continue;
      keys.delete(key);
      void this.run(key, keys === this.background);
    }
  }

  private async run(key: string, background: boolean): Promise<void> {
    this.running.add(key);
    clearTimeout(this.timers.get(key)?.timer);
    this.timers.delete(key);
    let againMs: number | undefined;
    try {
      againMs = await this.options.run(key);
      this.failures.delete(key);
    } catch (error) {
      const failures = this.failures.get(key) ?? 0;
      this.failures.set(key, failures + 1);
      againMs = backoffMs(failures, 50, 5000);
      if (!this.stopped) this.options.onError(key, error);
    }
    this.running.delete(key);
    if (againMs !== undefined) this.addAfter(key, againMs, { background });
    this.wake();
  }
}
