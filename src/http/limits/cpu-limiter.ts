import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../auth/authenticator.js';

/** A user's next reply waits this many times as long as the last one took to compute. */
export const COOLDOWN_FACTOR = 10;

/**
 * Limits each user's share of the CPU by a cooldown after each reply. Requests that wait with the same token share one
 * reply, which is computed after they all arrived, so it is never stale.
 */
export class CpuLimiter<Reply> {
  /** By username: resolves when the next reply may be computed. */
  private readonly cooldowns = new Map<string, Promise<unknown>>();
  /** By token: the reply whose computation has not started yet. */
  private readonly waiting = new Map<string, Promise<Reply>>();

  constructor(private readonly wait = (ms: number): Promise<unknown> => sleep(ms, undefined, { ref: false })) {}

  /** Only `compute` is timed, since `gather` mostly waits for the hub. */
  run<Input>({ id, user }: Caller, gather: () => Promise<Input>, compute: (input: Input) => Reply): Promise<Reply> {
    const shared = this.waiting.get(id);
    if (shared) return shared;
    let tookMs = 0;
    const reply = Promise.resolve(this.cooldowns.get(user.username)).then(async () => {
      this.waiting.delete(id);
      const input = await gather();
      const start = performance.now();
      const computed = compute(input);
      tookMs = performance.now() - start;
      return computed;
    });
    const cooldown = Promise.allSettled([reply]).then(async () => {
      await this.wait(tookMs * COOLDOWN_FACTOR);
      if (this.cooldowns.get(user.username) === cooldown) this.cooldowns.delete(user.username);
    });
    this.waiting.set(id, reply);
    this.cooldowns.set(user.username, cooldown);
    return reply;
  }
}
