import { LRUCache } from 'lru-cache';

const MAX_KEYS = 10_000;

/** A token bucket for each key. The keys that were quiet longest are forgotten first. */
export class RateLimiter {
  private readonly buckets = new LRUCache<string, { left: number; at: number }>({ max: MAX_KEYS });

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {}

  /** False if the key has used up its allowance. */
  take(key: string, now = performance.now()): boolean {
    const before = this.buckets.get(key) ?? { left: this.burst, at: now };
    const left = Math.min(this.burst, before.left + ((now - before.at) * this.perSecond) / 1000);
    const allowed = left >= 1;
    this.buckets.set(key, { left: allowed ? left - 1 : left, at: now });
    return allowed;
  }
}
