import { LRUCache } from 'lru-cache';

/** How long the result of a token review or an access review is cached. */
export const REVIEW_TTL_MS = 5000;

/** Concurrent reviews of one key share a request, and a failed request is not cached. */
export class ReviewCache<Result> {
  private readonly results: LRUCache<string, { result: Promise<Result>; sentAt: number }>;

  constructor(max: number) {
    this.results = new LRUCache({ max });
  }

  has(key: string): boolean {
    return this.recent(key, REVIEW_TTL_MS) !== undefined;
  }

  get(key: string, send: () => Promise<Result>, maxAgeMs = REVIEW_TTL_MS): Promise<Result> {
    const known = this.recent(key, maxAgeMs);
    if (known) return known;
    const result = send();
    this.results.set(key, { result, sentAt: performance.now() });
    result.catch(() => this.results.delete(key));
    return result;
  }

  private recent(key: string, maxAgeMs: number): Promise<Result> | undefined {
    const known = this.results.get(key);
    return known && performance.now() - known.sentAt < maxAgeMs ? known.result : undefined;
  }
}
