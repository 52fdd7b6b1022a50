import { Injectable } from '@nestjs/common';
import { type KubeObject, timestampOf } from '../api/kubernetes.js';
import {
  HELM_CHART,
  HELM_REPOSITORY,
  type HelmChartSpec,
  SOURCE_KINDS,
  SYNC_AT_ANNOTATION,
} from '../api/v1alpha1/sources.js';
import { Coordinator } from '../coordination/coordinator.js';
import { millisecondsOf } from '../api/duration.js';
import { isSameJson } from '../core/model/json.js';
import { type FetchOutcome, readyOf, sourceStatusOf } from '../core/source/status.js';
import { ignoring } from '../kube/errors.js';
import { Hub } from '../kube/hub.js';
import { backoffMs } from '../workqueue/backoff.js';
import { log, messageOf } from '../telemetry/log.js';
import { Metrics, type Sample } from '../telemetry/metrics.js';
import { ArtifactServer, linkNameOf } from './artifact-server.js';
import { Artifacts } from './artifacts.js';
import { tieToRepository } from './owner-reference.js';
import type { SourceFailure } from './failure.js';
import { FetchCache } from './fetcher.js';
import { SourceCache, sourceKindOf } from './source-cache.js';
import { ArtifactStore, publishedArtifactOf, sourceKeyOf } from './store.js';

const MIN_INTERVAL_MS = 1000;
/** The longest that a timer can wait. */
const MAX_INTERVAL_MS = 2 ** 31 - 1;
const MAX_RETRY_MS = 60_000;

/** The leader's work on one source. It runs once at a time. */
interface Loop {
  cache: FetchCache;
  failures: number;
  running: boolean;
  again: boolean;
  timer?: NodeJS.Timeout;
}

function specVersionOf(source: KubeObject | undefined): string {
  return `${source?.metadata.uid}/${source?.metadata.generation}`;
}

function triggerOf(source: KubeObject | undefined): unknown {
  return [specVersionOf(source), source?.metadata.annotations?.[SYNC_AT_ANNOTATION]];
}

/** On the leader: looks at each source's remote at its interval, and writes its status. */
@Injectable()
export class SourceReconciler {
  private readonly loops = new Map<string, Loop>();
  private leading = false;
  private stopped = false;

  constructor(
    private readonly hub: Hub,
    private readonly coordinator: Coordinator,
    private readonly cache: SourceCache,
    private readonly store: ArtifactStore,
    private readonly artifacts: Artifacts,
    private readonly server: ArtifactServer,
    metrics: Metrics,
  ) {
    coordinator.on('change', () => {
      if (this.stopped || this.leading === coordinator.isLeader) return;
      this.leading = coordinator.isLeader;
      for (const key of this.loops.keys()) this.drop(key);
      if (this.leading) for (const source of cache.all()) this.wake(sourceKeyOf(source));
    });
    cache.on('change', (key, now, before) => this.leading && this.changed(key, now, before));
    metrics.gauge('fleetcast_sources', 'Sources by Ready status. Only the leader reports it.', ['kind', 'ready'], () =>
      this.leading ? this.samples() : [],
    );
  }

  /** A fetch that is cut short from here on is not written as a failure. */
  stop(): void {
    [this.stopped, this.leading] = [true, false];
    for (const key of this.loops.keys()) this.drop(key);
  }

  private samples(): Sample[] {
    const zeros = SOURCE_KINDS.flatMap(({ kind }) =>
      ['True', 'False', 'Unknown'].map((ready): Sample => [{ kind, ready }, 0]),
    );
    const ones = this.cache.all().map((s): Sample => [{ kind: s.kind, ready: readyOf(s)?.status ?? 'Unknown' }, 1]);
    return [...zeros, ...ones];
  }

  private changed(key: string, now: KubeObject | undefined, before: KubeObject | undefined): void {
    if (!now) {
      this.drop(key);
    } else if (!isSameJson(triggerOf(now), triggerOf(before))) {
      // A new spec does not wait for a fetch of the old one, which may hang until its timeout.
      if (specVersionOf(now) !== specVersionOf(before)) this.drop(key);
      this.wake(key);
    }
    if (sourceKindOf(key) !== HELM_REPOSITORY || isSameJson(now?.status, before?.status)) return;
    // The index of the old spec is still in status, and its URLs are not those of the new one.
    if (now && readyOf(now)?.status === 'Unknown') return;
    const [, namespace, name] = key.split('/');
    for (const chart of this.cache.all()) {
      if (chart.kind !== HELM_CHART.kind || chart.metadata.namespace !== namespace) continue;
      if ((chart.spec as HelmChartSpec).helmRepositoryRef.name === name) this.wake(sourceKeyOf(chart));
    }
  }

  private drop(key: string): void {
    clearTimeout(this.loops.get(key)?.timer);
    this.loops.get(key)?.cache.abandon();
    this.loops.delete(key);
  }

  private wake(key: string): void {
    const loop = this.loops.get(key) ?? {
      cache: new FetchCache(this.store),
      failures: 0,
      running: false,
      again: false,
    };
    this.loops.set(key, loop);
    clearTimeout(loop.timer);
    loop.again = loop.running;
    if (!loop.running) void this.run(key, loop);
  }

  private async run(key: string, loop: Loop): Promise<void> {
    const source = this.cache.get(key);
    if (!source) return this.drop(key);
    loop.running = true;
    const succeeded = await this.reconcile(source, loop).catch((error: unknown) => {
      log.warn({ source: key }, `Cannot write the status of a source: ${messageOf(error)}`);
      return false;
    });
    loop.running = false;
    if (this.loops.get(key) !== loop) return;
    const asked = millisecondsOf((source.spec as HelmChartSpec).interval);
    const intervalMs = Math.min(Math.max(asked, MIN_INTERVAL_MS), MAX_INTERVAL_MS);
    if (succeeded) loop.failures = 0;
    const waitMs = succeeded ? intervalMs : backoffMs(loop.failures++, 1000, Math.min(intervalMs, MAX_RETRY_MS));
    loop.timer = setTimeout(() => this.wake(key), loop.again ? 0 : waitMs);
  }

  private async reconcile(source: KubeObject, loop: Loop): Promise<boolean> {
    if (source.kind === HELM_CHART.kind) {
      await tieToRepository(this.hub, source).catch((error: unknown) => {
        log.warn({ source: sourceKeyOf(source) }, `Cannot set the owner of a HelmChart: ${messageOf(error)}`);
      });
    }
    if (!readyOf(source)) await this.record(source, loop, { state: 'starting' });
    const outcome = await this.artifacts.latest(source, loop.cache).then(
      ({ file, revision, digest }): FetchOutcome => {
        const path = this.store.pathOf(sourceKeyOf(source), file);
        const artifact = { path, url: this.server.urlOf(source, file), revision, digest };
        return { state: 'fetched', artifact, link: this.server.urlOf(source, linkNameOf(source)) };
      },
      ({ reason, message }: SourceFailure): FetchOutcome => ({ state: 'failed', reason, message }),
    );
    await this.record(source, loop, outcome);
    return outcome.state === 'fetched';
  }

  /** Writes only on a difference, and only while the spec is the one that was fetched. */
  private async record(fetched: KubeObject, loop: Loop, outcome: FetchOutcome): Promise<void> {
    const key = sourceKeyOf(fetched);
    const kind = sourceKindOf(key);
    for (let source = this.cache.get(key); kind && source; source = await this.hub.get(kind, fetched.metadata)) {
      const isOurs = this.coordinator.isLeader && this.loops.get(key) === loop;
      if (!isOurs || specVersionOf(source) !== specVersionOf(fetched)) return;
      const status = sourceStatusOf(source, outcome, timestampOf(Date.now()));
      if (isSameJson(status, source.status)) return;
      const written = await this.hub.setStatus(kind, source.metadata, status).catch(ignoring(409));
      if (!written) continue;
      this.cache.put(written);
      if (outcome.state === 'failed') log.warn({ source: key }, outcome.message);
      if (outcome.state === 'fetched')
        log.info({ source: key, revision: publishedArtifactOf(written)?.revision }, 'Fetched');
      return;
    }
  }
}
