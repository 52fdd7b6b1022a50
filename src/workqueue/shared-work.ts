/** Concurrent calls with the same name share one run, as with Go's singleflight. */
export class SharedWork {
  private readonly running = new Map<string, Promise<unknown>>();

  run<T>(name: string, work: () => Promise<T>): Promise<T> {
    const known = this.running.get(name) as Promise<T> | undefined;
    const running = known ?? work().finally(() => this.running.delete(name));
    this.running.set(name, running);
    return running;
  }
}

/** The least delay before failed work is retried, so that work that keeps timing out cannot starve other work. */
export function minRetryDelayMs(tookMs: number): number {
  return Math.ceil(Math.min(tookMs * 4, 5 * 60_000));
}
