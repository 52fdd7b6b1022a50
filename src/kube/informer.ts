import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Resource } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { type Address, type KubeClient, METADATA_ONLY, pathOf } from './client.js';
import { ApiError, ConnectionError, hasCode, type Status } from './errors.js';
import { backoffMs } from '../workqueue/backoff.js';

/** Watches are short, because a silent one looks like a quiet one until the server fails to end it. */
const WATCH_SECONDS = 20;
const SILENCE_MARGIN_MS = 3000;

export interface InformerOptions<T> {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** What to hold of each object. */
  keep(object: KubeObject): T;
  /** `missed`: only a list showed that the object is gone, so `before` may not be its last state. */
  onChange?(now: T | undefined, before: T | undefined, missed?: boolean): void;
  /** A list failed, or (with no error) succeeded again. */
  onHealth?(error: Error | undefined): void;
}

interface CachedObject<T> {
  version: string;
  uid: string | undefined;
  value: T;
}

function keyOf({ namespace, name }: Address): string {
  return `${namespace ?? ''}/${name}`;
}

/** Versions that are not numbers, as some aggregated APIs have, are never older. */
function isOlderOrSame(version: string, than: string): boolean {
  return version === than || Number(version) < Number(than);
}

/** Ends with the stream, or when `visit` throws. Iterating over the reader instead would hold 32 KiB for each watch. */
function eachLine(input: Readable, visit: (line: string) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const lines = createInterface({ input }).on('close', resolve).on('error', reject);
    lines.on('line', (line) => {
      try {
        visit(line);
      } catch (error) {
        lines.removeAllListeners('line').emit('error', error);
      }
    });
  });
}

/**
 * A cache of one collection, kept by list and watch. It never goes back in time, except with the API server itself,
 * and a failure leaves it as it was: an error is never an empty list.
 */
export class Informer<T> {
  /** Why the last list failed. */
  error: Error | undefined;
  listed = false;

  private entries = new Map<string, CachedObject<T>>();
  private version = '';
  private stopped = false;
  private again = false;
  private round = new AbortController();
  private nextList = Promise.withResolvers<void>();
  private writtenWhileListing: Map<string, CachedObject<T>> | undefined;
  private readonly firstList: Promise<void>;

  constructor(
    private readonly client: KubeClient,
    readonly resource: Resource,
    private readonly options: InformerOptions<T>,
  ) {
    this.firstList = this.nextList.promise;
    void this.run();
  }

  get size(): number {
    return this.entries.size;
  }

  get(address: Address): T | undefined {
    return this.entries.get(keyOf(address))?.value;
  }

  values(): T[] {
    return Array.from(this.entries.values(), (entry) => entry.value);
  }

  /** Resolves once there is a list, and rejects while there is none because listing fails. */
  async ready(): Promise<void> {
    await this.firstList;
    if (!this.listed) throw this.error ?? new Error('the watch was stopped');
  }

  /** Lists again. Afterwards the cache is at least as new as the API server was when this was called. */
  async refresh(): Promise<void> {
    const { promise } = this.nextList;
    if (!this.writtenWhileListing) this.round.abort();
    else this.again = true;
    if (!this.stopped) await promise;
    if (this.error) throw this.error;
  }

  /** Takes in the answer to our own read or write, which can be ahead of the watch. */
  put(object: KubeObject): void {
    const version = object.metadata.resourceVersion ?? '';
    if (isOlderOrSame(version, this.version)) return;
    const entry = this.store(object);
    if (entry) this.writtenWhileListing?.set(keyOf(object.metadata), entry);
  }

  /** Forgets an object that our own request showed to be gone, or no longer selected. */
  evict(address: Address, uid: string): void {
    const before = this.entries.get(keyOf(address));
    if (before?.uid !== uid) return;
    this.entries.delete(keyOf(address));
    this.writtenWhileListing?.delete(keyOf(address));
    this.options.onChange?.(undefined, before.value);
  }

  stop(): void {
    this.stopped = true;
    this.round.abort();
    this.nextList.resolve();
  }

  private async run(): Promise<void> {
    for (let failures = 0; !this.stopped;) {
      this.round = new AbortController();
      const { signal } = this.round;
      const started = performance.now();
      try {
        await this.list(signal);
        while (!this.again) await this.watch(signal);
      } catch (error) {
        // After any break the server may be another one, or restored to an earlier time, so always list again.
        if (signal.aborted || this.again) continue;
        if (!this.error && performance.now() - started > 5000) failures = 0;
        const cap = hasCode(error, 403, 405) ? 10_000 : 3000;
        await sleep(backoffMs(failures++, 50, cap), undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private async list(signal: AbortSignal): Promise<void> {
    const done = this.nextList;
    this.nextList = Promise.withResolvers();
    this.again = false;
    const written = (this.writtenWhileListing = new Map<string, CachedObject<T>>());
    const fresh = new Map<string, CachedObject<T>>();
    const failedBefore = this.error;
    try {
      const options = { query: this.selectors(), accept: this.accept('list'), signal };
      const version = await this.client.list(this.resource, this.options.namespace, options, (object) => {
        const key = keyOf(object.metadata);
        fresh.set(key, this.entryOf(object, this.entries.get(key)));
      });
      for (const [key, entry] of written) if (!isOlderOrSame(entry.version, version)) fresh.set(key, entry);
      this.error = undefined;
      this.replace(fresh, version);
    } catch (error) {
      this.error = error as Error;
      throw error;
    } finally {
      this.writtenWhileListing = undefined;
      done.resolve();
      if (!this.stopped && failedBefore?.message !== this.error?.message) this.options.onHealth?.(this.error);
    }
  }

  private replace(fresh: Map<string, CachedObject<T>>, version: string): void {
    const before = this.entries;
    this.entries = fresh;
    this.version = version;
    this.listed = true;
    if (this.stopped) return;
    for (const [key, old] of before) if (!fresh.has(key)) this.options.onChange?.(undefined, old.value, true);
    for (const [key, entry] of fresh) {
      if (before.get(key) !== entry) this.options.onChange?.(entry.value, before.get(key)?.value);
    }
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const started = performance.now();
    const timeoutSeconds = Math.round(WATCH_SECONDS * (0.75 + Math.random() / 4));
    const body = await this.client.open('GET', pathOf(this.resource, { namespace: this.options.namespace }), {
      query: {
        ...this.selectors(),
        watch: true,
        allowWatchBookmarks: true,
        resourceVersion: this.version,
        timeoutSeconds,
      },
      accept: this.accept('object'),
      timeoutMs: timeoutSeconds * 1000 + SILENCE_MARGIN_MS,
      signal,
    });
    const deadline = setTimeout(() => body.destroy(new Error('silent')), timeoutSeconds * 1000 + SILENCE_MARGIN_MS);
    try {
      await eachLine(body, (line) => {
        signal.throwIfAborted();
        if (line) this.handle(JSON.parse(line) as { type: string; object: KubeObject });
      });
    } finally {
      clearTimeout(deadline);
      body.on('error', () => undefined).destroy();
    }
    // A server that shuts down also ends its watches cleanly, but early.
    if (performance.now() - started < timeoutSeconds * 500) throw new ConnectionError(new Error('the watch ended'));
  }

  private handle({ type, object }: { type: string; object: KubeObject }): void {
    if (type === 'ERROR') throw new ApiError((object as Status).code ?? 500, object as Status);
    this.version = object.metadata.resourceVersion ?? this.version;
    if (type === 'BOOKMARK') return;
    if (type !== 'DELETED') return void this.store(object);
    const key = keyOf(object.metadata);
    const before = this.entries.get(key);
    if (!before || Number(before.version) > Number(this.version)) return;
    this.entries.delete(key);
    this.options.onChange?.(undefined, before.value);
  }

  private store(object: KubeObject): CachedObject<T> | undefined {
    const key = keyOf(object.metadata);
    const before = this.entries.get(key);
    if (before && isOlderOrSame(object.metadata.resourceVersion ?? '', before.version)) return undefined;
    const entry = this.entryOf(object, undefined);
    this.entries.set(key, entry);
    this.options.onChange?.(entry.value, before?.value);
    return entry;
  }

  private entryOf(object: KubeObject, known: CachedObject<T> | undefined): CachedObject<T> {
    const { resourceVersion = '', uid } = object.metadata;
    // A rebuilt cluster counts its versions from the start again, so the version alone does not identify a state.
    if (known?.version === resourceVersion && known.uid === uid) return known;
    return { version: resourceVersion, uid, value: this.options.keep(object) };
  }

  private selectors(): Record<string, string | undefined> {
    return { labelSelector: this.options.labelSelector, fieldSelector: this.options.fieldSelector };
  }

  private accept(form: keyof typeof METADATA_ONLY): string | undefined {
    return this.options.metadataOnly ? METADATA_ONLY[form] : undefined;
  }
}
