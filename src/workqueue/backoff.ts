/** Doubles from `baseMs` up to `capMs`, with jitter so that retries do not arrive together. */
export function backoffMs(attempt: number, baseMs: number, capMs: number): number {
  return Math.round(Math.min(capMs, baseMs * 2 ** attempt) * (0.75 + Math.random() / 4));
}
