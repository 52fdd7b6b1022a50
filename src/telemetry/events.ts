/** Calls a listener, and logs what it throws. */
export function notify(event: string, listener: () => void): void {
  try {
    listener();
  } catch (error) {
    // Loaded on demand, as the CLI uses informers too and would start slower with the logger.
    void import('./log.js').then(({ log, messageOf }) =>
      log.error({ event }, `A listener failed: ${messageOf(error)}`),
    );
  }
}

/** Unlike with Node's own, a listener that throws stops neither the other listeners nor the code that emits. */
export class EventEmitter<Events extends Record<keyof Events, unknown[]>> {
  private readonly listeners: { [Event in keyof Events]?: ((...args: Events[Event]) => void)[] } = {};

  on<Event extends keyof Events>(event: Event, listener: (...args: Events[Event]) => void): this {
    this.listeners[event] = [...(this.listeners[event] ?? []), listener];
    return this;
  }

  prependListener<Event extends keyof Events>(event: Event, listener: (...args: Events[Event]) => void): this {
    this.listeners[event] = [listener, ...(this.listeners[event] ?? [])];
    return this;
  }

  emit<Event extends keyof Events>(event: Event, ...args: Events[Event]): void {
    for (const listener of this.listeners[event] ?? []) notify(String(event), () => listener(...args));
  }
}
