import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';

export interface Limits {
  concurrency: number;
  qps: number;
}

/** Keeps the requests to one cluster within a rate, a number in flight, and the pauses that it asks for. */
export class Throttle {
  private readonly slots: LimitFunction;
  private paidUntil = 0;
  private pausedUntil = 0;

  constructor(
    private readonly limits: Limits,
    private readonly closed: AbortSignal,
  ) {
    this.slots = pLimit(limits.concurrency);
  }

  run<T>(send: () => Promise<T>): Promise<T> {
    return this.slots(async () => {
      // A second's worth of requests may go at once.
      const now = performance.now();
      this.paidUntil = Math.max(this.paidUntil, now - 1000) + 1000 / this.limits.qps;
      if (this.paidUntil > now) await sleep(this.paidUntil - now, undefined, { signal: this.closed });
      return send();
    });
  }

  pause(ms: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, performance.now() + ms);
  }

  async resumed(): Promise<void> {
    while (this.pausedUntil > performance.now()) {
      await sleep(this.pausedUntil - performance.now(), undefined, { signal: this.closed });
    }
  }
}
