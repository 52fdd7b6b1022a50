import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Resource } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { type KubeClient, METADATA_ONLY, pathOf } from './client.js';
import { ApiError, ConnectionError, type Status } from './errors.js';

/** Watches are short, because a dead connection looks like a quiet one until the server fails to end the watch. */
const WATCH_SECONDS = 20;
const SILENCE_MARGIN_MS = 3000;

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

/** Where an informer gets its objects from, as in client-go. */
export interface ListWatch {
  /** Returns the list's resourceVersion. */
  list(visit: (object: KubeObject) => void, signal: AbortSignal): Promise<string>;
  /** Resolves when the watch times out normally, and rejects when it ends in any other way. */
  watch(resourceVersion: string, visit: (type: string, object: KubeObject) => void, signal: AbortSignal): Promise<void>;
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

export function listWatchOf(client: KubeClient, resource: Resource, selection: Selection): ListWatch {
  const { namespace, labelSelector, fieldSelector } = selection;
  const query = { labelSelector, fieldSelector };
  const accept = selection.metadataOnly ? METADATA_ONLY : undefined;
  return {
    list: (visit, signal) => client.list(resource, namespace, { query, accept: accept?.list, signal }, visit),
    async watch(resourceVersion, visit, signal): Promise<void> {
      const started = performance.now();
      const timeoutSeconds = Math.round(WATCH_SECONDS * (0.75 + Math.random() / 4));
      const timeoutMs = timeoutSeconds * 1000 + SILENCE_MARGIN_MS;
      const body = await client.open('GET', pathOf(resource, { namespace }), {
        query: { ...query, watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds },
        accept: accept?.object,
        timeoutMs,
        signal,
      });
      const deadline = setTimeout(() => body.destroy(new Error('silent')), timeoutMs);
      try {
        await eachLine(body, (line) => {
          signal.throwIfAborted();
          if (!line) return;
          const { type, object } = JSON.parse(line) as { type: string; object: KubeObject & Status };
          if (type === 'ERROR') throw new ApiError(object.code ?? 500, object);
          visit(type, object);
        });
      } finally {
        clearTimeout(deadline);
        body.on('error', () => undefined).destroy();
      }
      // A server that shuts down also ends its watches cleanly, but early.
      if (performance.now() - started < timeoutSeconds * 500) throw new ConnectionError(new Error('the watch ended'));
    },
  };
}
