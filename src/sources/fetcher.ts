import type { KubeObject } from '../api/kubernetes.js';
import type { Settings } from '../config/settings.js';
import { millisecondsOf } from '../api/duration.js';
import type { Hub } from '../kube/hub.js';
import { SourceFailure } from './failure.js';
import { type ArtifactStore, sourceKeyOf, type StoredArtifact } from './store.js';

const MAX_TIMEOUT_MS = 3600_000;

export interface FetchContext {
  hub: Hub;
  settings: Settings;
  store: ArtifactStore;
  stopping: AbortSignal;
}

/** What the last look at a source came to, so that an unchanged remote is not fetched again. */
export class FetchCache {
  etag: string | undefined;
  private last: { inputs: string; outcome: StoredArtifact | SourceFailure } | undefined;
  private readonly ending = new AbortController();
  /** Tells a running fetch that nobody waits for it any more. */
  readonly abandoned: AbortSignal = this.ending.signal;

  constructor(private readonly store: ArtifactStore) {}

  abandon(): void {
    this.ending.abort(new SourceFailure('The source has changed'));
  }

  get inputs(): string | undefined {
    return this.last?.inputs;
  }

  /** The last outcome, if it was for these inputs and still holds. */
  async recall(source: KubeObject, inputs: string | undefined): Promise<StoredArtifact | undefined> {
    const outcome = this.last?.inputs === inputs ? this.last?.outcome : undefined;
    if (outcome instanceof SourceFailure) throw outcome;
    return outcome && (await this.store.has(sourceKeyOf(source), outcome)) ? outcome : undefined;
  }

  async once(source: KubeObject, inputs: string, produce: () => Promise<StoredArtifact>): Promise<StoredArtifact> {
    const known = await this.recall(source, inputs);
    if (known) return known;
    this.last = undefined;
    try {
      const outcome = await produce();
      this.last = { inputs, outcome };
      return outcome;
    } catch (error) {
      if (error instanceof SourceFailure && error.permanent) this.last = { inputs, outcome: error };
      throw error;
    }
  }
}

/** How one kind of source gets into the store. */
export interface Fetcher {
  /** The newest revision that the spec asks for. */
  latest(source: KubeObject, cache: FetchCache): Promise<StoredArtifact>;
  /** The given revision, as far as the remote still has it. The caller compares the digest. */
  again(source: KubeObject, revision: string): Promise<StoredArtifact>;
}

/** Runs work on a remote, under a signal that ends it after `timeout` or with one of `further`. */
export async function withTimeout<T>(
  timeout: string,
  remote: string,
  further: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const late = new SourceFailure(
    `${remote} timed out after ${timeout}: check that it can be reached, or raise timeout`,
  );
  const timer = setTimeout(() => limit.abort(late), Math.min(millisecondsOf(timeout), MAX_TIMEOUT_MS));
  try {
    return await work(AbortSignal.any([limit.signal, ...further.filter((signal) => signal !== undefined)]));
  } finally {
    clearTimeout(timer);
  }
}
