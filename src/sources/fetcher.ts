import type { KubeObject } from '../api/kubernetes.js';
import type { Settings } from '../config/settings.js';
import { millisecondsOf } from '../api/duration.js';
import type { Hub } from '../kube/hub.js';
import { SourceFailure } from './failure.js';
import { type ArtifactStore, type StoredArtifact } from './store.js';

const MAX_TIMEOUT_MS = 3600_000;

export interface FetchContext {
  hub: Hub;
  settings: Settings;
  store: ArtifactStore;
  stopping: AbortSignal;
}

/** The result of the last fetch of one source, so that an unchanged remote is not fetched again. */
export class FetchCache {
  etag: string | undefined;
  private last: { inputs: string; result: StoredArtifact | SourceFailure } | undefined;

  constructor(
    private readonly store: ArtifactStore,
    private readonly key: string,
  ) {}

  /** The artifact of the last fetch, if that succeeded and the file is still on disk. */
  async artifact(): Promise<StoredArtifact | undefined> {
    const result = this.last?.result;
    return result && !(result instanceof SourceFailure) && (await this.store.has(this.key, result))
      ? result
      : undefined;
  }

  /** Calls `fetch` unless the same inputs last gave an artifact or a permanent failure. */
  async getOrFetch(inputs: string, fetch: () => Promise<StoredArtifact>): Promise<StoredArtifact> {
    if (this.last?.inputs === inputs) {
      if (this.last.result instanceof SourceFailure) throw this.last.result;
      const artifact = await this.artifact();
      if (artifact) return artifact;
    }
    this.last = undefined;
    const result = await fetch().catch((error: unknown) => {
      if (error instanceof SourceFailure && error.permanent) this.last = { inputs, result: error };
      throw error;
    });
    this.last = { inputs, result };
    return result;
  }
}

/** Gets the sources of one kind into the store. */
export interface Fetcher {
  /** The newest revision that the spec asks for. `superseded` aborts when the result is no longer needed. */
  fetchLatest(source: KubeObject, cache: FetchCache, superseded: AbortSignal): Promise<StoredArtifact>;
  /** The given revision, if the remote still has it. The caller compares the digest. */
  fetchRevision(source: KubeObject, revision: string): Promise<StoredArtifact>;
}

/** Runs `work` with a signal that aborts after `timeout`, or when one of `signals` does. */
export async function withTimeout<T>(
  timeout: string,
  remote: string,
  signals: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const late = new SourceFailure(
    `${remote} timed out after ${timeout}: check that it can be reached, or raise timeout`,
  );
  const timer = setTimeout(() => limit.abort(late), Math.min(millisecondsOf(timeout), MAX_TIMEOUT_MS));
  try {
    return await work(AbortSignal.any([limit.signal, ...signals.filter((signal) => signal !== undefined)]));
  } finally {
    clearTimeout(timer);
  }
}
