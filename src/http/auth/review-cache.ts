import { LRUCache } from 'lru-cache';

/** How long the hub's word on a token or a right is believed. */
export const REVIEW_TTL_MS = 5000;

/** Answers that are kept briefly. Those who ask at the same time share one request, and a failure is not kept. */
export class ReviewCache<Answer> {
  private readonly answers: LRUCache<string, { answer: Promise<Answer>; askedAt: number }>;

  constructor(max: number) {
    this.answers = new LRUCache({ max });
  }

  has(key: string): boolean {
    return this.recent(key, REVIEW_TTL_MS) !== undefined;
  }

  get(key: string, ask: () => Promise<Answer>, maxAgeMs = REVIEW_TTL_MS): Promise<Answer> {
    const known = this.recent(key, maxAgeMs);
    if (known) return known;
    const answer = ask();
    this.answers.set(key, { answer, askedAt: performance.now() });
    answer.catch(() => this.answers.delete(key));
    return answer;
  }

  private recent(key: string, maxAgeMs: number): Promise<Answer> | undefined {
    const known = this.answers.get(key);
    return known && performance.now() - known.askedAt < maxAgeMs ? known.answer : undefined;
  }
}
