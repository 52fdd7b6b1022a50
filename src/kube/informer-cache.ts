import { EventEmitter } from '../telemetry/events.js';
import type { Informer } from './informer.js';

/** A provider around one informer, which runs from the first `start` until the application shuts down. */
export abstract class InformerCache<T, Events extends Record<keyof Events, unknown[]>> extends EventEmitter<Events> {
  protected informer: Informer<T> | undefined;

  protected abstract watch(): Informer<T>;

  async start(): Promise<void> {
    await (this.informer ??= this.watch()).ready();
  }

  async refresh(): Promise<void> {
    await this.informer?.refresh();
  }

  onApplicationShutdown(): void {
    this.informer?.stop();
  }
}
