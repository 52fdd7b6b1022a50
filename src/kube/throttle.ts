import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { RateLimiter } from '../workqueue/rate-limiter.js';

export interface Limits {
  concurrency: number;
  qps: number;
}

/** Keeps the requests to one cluster within a rate, a number in flight, and the pauses that it asks for. */
export class Throttle {
  private readonly slots: LimitFunction;
  private readonly rate: RateLimiter;
  private pausedUntil = 0;

  constructor(
    { concurrency, qps }: Limits,
    private readonly closed: AbortSignal,
  ) {
    this.slots = pLimit(concurrency);
    this.rate = new RateLimiter(qps, qps);
  }

  run<T>(send: () => Promise<T>): Promise<T> {
    return this.slots(async () => {
      const delayMs = this.rate.reserve();
      if (delayMs > 0) await sleep(delayMs, undefined, { signal: this.closed });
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
