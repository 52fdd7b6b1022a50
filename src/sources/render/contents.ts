import { Injectable } from '@nestjs/common';
import type { KubeObject } from '../../api/kubernetes.js';
import { FLUX_SOURCE_API } from '../../api/v1alpha1/source-reference.js';
import { holdsChart } from '../../api/v1alpha1/sources.js';
import { Settings } from '../../config/settings.js';
import { describe, type Finding } from '../../core/model/model.js';
import { artifactOf, type SourceMaterial } from '../../core/source/material.js';
import { log, messageOf } from '../../telemetry/log.js';
import { backoffMs } from '../../workqueue/backoff.js';
import { WorkQueue } from '../../workqueue/work-queue.js';
import { Artifacts } from '../artifacts.js';
import { minRetryDelayMs, SharedWork } from '../../workqueue/shared-work.js';

/** A transient error, as while an artifact is fetched again after a restart, is reported only after this many tries. */
const FAILURES_TO_REPORT = 4;
const SLOW_MS = 10_000;

export interface ContentSubscription {
  readonly content: SourceMaterial;
  close(): void;
}

/** One path of one artifact. */
interface CachedContent {
  source: KubeObject;
  path: string;
  content: SourceMaterial;
  listeners: Set<() => void>;
  failures: number;
}

function artifactKeyOf(source: KubeObject): string {
  const { revision, digest } = artifactOf(source) ?? {};
  return JSON.stringify([source.metadata.uid, revision, digest]);
}

/** Caches the content of the artifacts in use. Owners with the same source and path share one value. */
@Injectable()
export class SourceContents {
  private readonly cache = new Map<string, CachedContent>();
  private readonly queue = new WorkQueue<CachedContent>({
    reconcile: (cached) => this.reconcile(cached),
    onError: (_, error) => log.error(`Cannot handle a new artifact: ${messageOf(error)}`),
  });
  private readonly downloads = new SharedWork();

  constructor(
    private readonly artifacts: Artifacts,
    private readonly settings: Settings,
  ) {}

  /** Reads the source's current artifact, and retries until the subscription is closed. */
  hold(source: KubeObject, path: string, onChange: () => void): ContentSubscription {
    const key = artifactKeyOf(source) + path;
    const known = this.cache.get(key);
    const cached = known ?? { source, path, content: { state: 'loading' }, listeners: new Set(), failures: 0 };
    const listener = (): void => onChange();
    // The URL of an artifact can change while its digest stays.
    cached.source = source;
    cached.listeners.add(listener);
    this.cache.set(key, cached);
    if (!known) this.queue.add(cached);
    return {
      get content(): SourceMaterial {
        return cached.content;
      },
      close: (): void => {
        if (!cached.listeners.delete(listener) || cached.listeners.size > 0) return;
        this.queue.forget(cached);
        this.cache.delete(key);
      },
    };
  }

  async read(source: KubeObject, path: string): Promise<SourceMaterial> {
    const known = this.cache.get(artifactKeyOf(source) + path)?.content;
    return known && known.state !== 'loading' ? known : (await this.load(source, path)).content;
  }

  private async reconcile(cached: CachedContent): Promise<number | undefined> {
    const started = performance.now();
    const { content, retry } = await this.load(cached.source, cached.path);
    const [tookMs, failures] = [performance.now() - started, cached.failures++];
    if (cached.listeners.size === 0) return undefined;
    if (!retry || failures >= FAILURES_TO_REPORT || tookMs >= SLOW_MS) {
      // Status shows only what the leader finds, and this replica may be the only one that fails.
      if (retry && content.state === 'failed' && cached.content.state === 'loading') log.warn(content.finding.message);
      cached.content = content;
      for (const listener of [...cached.listeners]) listener();
    }
    return retry ? Math.max(backoffMs(failures, 250, 30_000), minRetryDelayMs(tookMs)) : undefined;
  }

  private async load(source: KubeObject, path: string): Promise<{ content: SourceMaterial; retry: boolean }> {
    const named = `${describe(source.kind, source.metadata)} at ${artifactOf(source)?.revision}`;
    const { readArtifact, isPermanent } = await import('./thread.js');
    let archive: Buffer | undefined;
    try {
      archive = await this.download(source);
      return { content: await readArtifact(archive, holdsChart(source), path), retry: false };
    } catch (error) {
      const finding: Finding = archive
        ? { reason: 'RenderFailed', message: `${named}: ${messageOf(error)}` }
        : { reason: 'ReferenceNotFound', message: `The artifact of ${named} cannot be read: ${messageOf(error)}` };
      return { content: { state: 'failed', finding }, retry: !isPermanent(error) };
    }
  }

  /** The owners of many folders in one repository learn of a commit together, and share its download. */
  private download(source: KubeObject): Promise<Buffer> {
    return this.downloads.run(artifactKeyOf(source), async () => {
      if (source.apiVersion !== FLUX_SOURCE_API) return this.artifacts.read(source);
      const { readFluxArtifact } = await import('./flux.js');
      return readFluxArtifact(source, this.settings);
    });
  }
}
