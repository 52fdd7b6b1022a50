import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  timeoutMs?: number;
  /** By default it grows with the wait, since many checks that poll at once take the CPU from what they wait for. */
  intervalMs?: number;
  /** Ends the wait early, with the signal's reason. */
  signal?: AbortSignal;
}

/** Repeats `check` until it neither throws nor returns `false`. When time is up, its last error is thrown. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 20_000, intervalMs, signal }: WaitOptions = {},
): Promise<T> {
  const start = Date.now();
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await passing(check);
    } catch (error) {
      if (Date.now() - start >= timeoutMs) throw error;
    }
    await sleep(intervalMs ?? Math.min(300, 30 + (Date.now() - start) / 6));
  }
}

export async function passing<T>(check: () => T | Promise<T>): Promise<T> {
  const result = await check();
  if (result === false) throw new Error(`Still false: ${check.toString()}`);
  return result;
}
