import { LRUCache } from 'lru-cache';

const MAX_KEYS = 10_000;

/** A token bucket that starts full. */
export class RateLimiter {
  private tokens: number;
  private refilledAt = performance.now();

  constructor(
    private readonly qps: number,
    private readonly burst: number,
  ) {
    this.tokens = burst;
  }

  /** Takes a token if one is left. A refused call costs nothing. */
  tryAccept(): boolean {
    this.refill();
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }

  /** Takes the next token, and returns the milliseconds until it may be used. */
  reserve(): number {
    this.refill();
    return Math.max(0, (-(--this.tokens) * 1000) / this.qps);
  }

  private refill(): void {
    const now = performance.now();
    this.tokens = Math.min(this.burst, this.tokens + ((now - this.refilledAt) * this.qps) / 1000);
    this.refilledAt = now;
  }
}

/** Returns the limiter of a key. Clients choose the keys, so the least recently used are evicted. */
export function rateLimiterPerKey(qps: number, burst: number): (key: string) => RateLimiter {
  const limiters = new LRUCache<string, RateLimiter>({ max: MAX_KEYS, memoMethod: () => new RateLimiter(qps, burst) });
  return (key) => limiters.memo(key);
}
