import { setTimeout as sleep } from 'node:timers/promises';
import { passing } from '../../src/demo/wait.js';

/** Repeats `check` for a while, and fails the first time that it throws or returns `false`. */
export async function consistently(check: () => unknown, { forMs = 1500, intervalMs = 100 } = {}): Promise<void> {
  const deadline = Date.now() + forMs;
  await passing(check);
  while (Date.now() < deadline) {
    await sleep(intervalMs);
    await passing(check);
  }
}
