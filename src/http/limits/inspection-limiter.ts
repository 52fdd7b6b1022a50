import { once } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import { Problem, tooMany } from '../replies/problem.js';

export const INSPECTION_LIMITS = { atOnce: 8, atOncePerCaller: 2, perCaller: 16, deadlineMs: 60_000 };

/** Limits the concurrent requests that read members, in all and per user, so that no user starves the others. */
export class InspectionLimiter {
  private readonly slots: LimitFunction;
  /** By username. `open` counts those that run or wait. */
  private readonly callers = new Map<string, { slots: LimitFunction; open: number }>();

  constructor(private readonly limits = INSPECTION_LIMITS) {
    this.slots = pLimit(limits.atOnce);
  }

  /** The deadline includes the wait. `work` has to stop when its signal fires. */
  async run<T>(username: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { atOncePerCaller, perCaller, deadlineMs } = this.limits;
    const caller = this.callers.get(username) ?? { slots: pLimit(atOncePerCaller), open: 0 };
    if (caller.open >= perCaller) throw tooMany(`${username} already waits for ${caller.open} readings of members.`);
    this.callers.set(username, caller);
    caller.open++;

    const controller = new AbortController();
    const { signal } = controller;
    const timer = setTimeout(() => {
      controller.abort(new Problem(504, `The members were not read in ${deadlineMs / 1000} seconds; ask for less.`));
    }, deadlineMs);
    const ended = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
    const start = (): Promise<T> => (signal.aborted ? ended : Promise.race([work(signal), ended]));
    try {
      return await Promise.race([ended, caller.slots(() => this.slots(start))]);
    } finally {
      clearTimeout(timer);
      // Work that failed on one member may still be busy with others.
      controller.abort();
      if (--caller.open === 0) this.callers.delete(username);
    }
  }
}
