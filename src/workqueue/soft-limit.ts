import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

/** Limits concurrency, but work that outlasts `slotMs` no longer counts, so work that hangs cannot block the rest. */
export function softLimit(concurrency: number, slotMs: number): <T>(work: () => Promise<T>) => Promise<T> {
  const limit = pLimit(concurrency);
  return (work) =>
    new Promise((resolve, reject) => {
      void limit(() => Promise.race([work().then(resolve, reject), sleep(slotMs, undefined, { ref: false })]));
    });
}
