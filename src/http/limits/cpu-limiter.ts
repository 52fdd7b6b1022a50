import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../auth/authenticator.js';

/** A user's next reply waits this many times as long as the last one took to compute. */
export const COOLDOWN_FACTOR = 10;

/**
 * Keeps what a costly reply takes of the processor to a share for each user. Requests that wait with the same token
 * get one reply, which is begun after they came: so none is stale, and a cheap one is not held up.
 */
export class CpuLimiter<Reply> {
  /** By username: when the next may begin. */
  private readonly rested = new Map<string, Promise<unknown>>();
  /** By token. */
  private readonly waiting = new Map<string, Promise<Reply>>();

  constructor(private readonly rest = (ms: number): Promise<unknown> => sleep(ms, undefined, { ref: false })) {}

  /** Only `compute` is timed, since `gather` mostly waits for the hub. */
  run<Input>({ id, user }: Caller, gather: () => Promise<Input>, compute: (input: Input) => Reply): Promise<Reply> {
    const shared = this.waiting.get(id);
    if (shared) return shared;
    let tookMs = 0;
    const reply = Promise.resolve(this.rested.get(user.username)).then(async () => {
      this.waiting.delete(id);
      const input = await gather();
      const start = performance.now();
      const computed = compute(input);
      tookMs = performance.now() - start;
      return computed;
    });
    const rested = Promise.allSettled([reply]).then(async () => {
      await this.rest(tookMs * COOLDOWN_FACTOR);
      if (this.rested.get(user.username) === rested) this.rested.delete(user.username);
    });
    this.waiting.set(id, reply);
    this.rested.set(user.username, rested);
    return reply;
  }
}
