import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { KubeObject } from '../api/kubernetes.js';
import { Coordinator } from '../coordination/coordinator.js';
import { log, messageOf } from '../telemetry/log.js';
import { ArtifactServer } from './artifact-server.js';
import { Artifacts } from './artifacts.js';
import { SourceCache } from './source-cache.js';
import { SourceReconciler } from './source-reconciler.js';
import { ArtifactStore, GRACE_MS, publishedOf } from './store.js';

const warn = (error: unknown): void => log.warn(`Cannot clean up the artifact folder: ${messageOf(error)}`);

/** On every replica: starts and stops the handling of sources, and keeps on disk the artifacts that their status names. */
@Injectable()
export class Sources implements OnModuleInit {
  /** When each source's artifact was last replaced. */
  private readonly replacedAt = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly coordinator: Coordinator,
    private readonly cache: SourceCache,
    private readonly store: ArtifactStore,
    private readonly artifacts: Artifacts,
    private readonly server: ArtifactServer,
    private readonly reconciler: SourceReconciler,
  ) {}

  onModuleInit(): void {
    this.cache.on('change', (key, now, before) => void this.onChange(key, now, before).catch(warn));
  }

  async listen(): Promise<void> {
    await this.server.start();
    await this.store.clearScratch().catch(warn);
  }

  /** Call it once this replica knows whether it leads. */
  start(): void {
    this.cache.start();
    const sweep = (): void => void this.sweep().catch(warn);
    this.timer = setInterval(sweep, GRACE_MS / 2);
    sweep();
  }

  /** The reconciler stops first, so that the fetches that are aborted next are not reported as failures. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.reconciler.stop();
    this.cache.stop();
    this.artifacts.stop();
    this.server.stop();
    await this.store.close().catch(warn);
  }

  private async onChange(key: string, now: KubeObject | undefined, before: KubeObject | undefined): Promise<void> {
    if (!now) return this.store.remove(key);
    const published = publishedOf(now);
    if (!published || published.digest === (before && publishedOf(before))?.digest) return;
    if (before) this.replacedAt.set(key, performance.now());
    // Every replica fetches the artifact at once, so that it can serve it, or become leader, while the remote is down.
    if (!this.coordinator.isLeader) {
      await this.artifacts.locate(now).catch((error: unknown) => log.warn({ source: key }, messageOf(error)));
    }
    await this.store.collectGarbage(key, publishedOf(this.cache.get(key) ?? now)?.file, true);
  }

  private async sweep(): Promise<void> {
    // While sources cannot be listed, absence from the cache does not mean that one was deleted.
    if (await this.cache.ready().then(() => false, Boolean)) return;
    for (const [key, time] of this.replacedAt) if (performance.now() - time > GRACE_MS) this.replacedAt.delete(key);
    for (const key of await this.store.keys()) {
      const source = this.cache.get(key);
      if (source) await this.store.collectGarbage(key, publishedOf(source)?.file, this.replacedAt.has(key));
      else await this.store.remove(key);
    }
  }
}
