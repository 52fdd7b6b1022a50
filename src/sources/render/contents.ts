import { Injectable } from '@nestjs/common';
import type { KubeObject } from '../../api/kubernetes.js';
import { FLUX_SOURCE_API } from '../../api/v1alpha1/source-reference.js';
import { holdsChart } from '../../api/v1alpha1/sources.js';
import { Settings } from '../../config/settings.js';
import { describe } from '../../core/model/model.js';
import { artifactOf, type SourceMaterial } from '../../core/source/material.js';
import { backoffMs } from '../../workqueue/backoff.js';
import { log, messageOf } from '../../telemetry/log.js';
import { Artifacts } from '../artifacts.js';
import { SourceFailure } from '../failure.js';
import { restAfter, SharedWork } from './shared-work.js';

/** A passing fault, such as an artifact that is being fetched again after a restart, should not show as a failure. */
const FAILURES_TO_REPORT = 4;
const SLOW_MS = 10_000;

export interface Holding {
  readonly content: SourceMaterial;
  close(): void;
}

interface Slot {
  source: KubeObject;
  path: string;
  content: SourceMaterial;
  listeners: Set<() => void>;
  retry?: NodeJS.Timeout;
}

/** `permanent`: reading the same artifact again would give the same. */
interface Outcome {
  content: SourceMaterial;
  permanent: boolean;
}

function artifactKeyOf(source: KubeObject): string {
  const { revision, digest } = artifactOf(source) ?? {};
  return JSON.stringify([source.metadata.uid, revision, digest]);
}

/** What the artifacts in use hold. Owners with the same source and path share one value. */
@Injectable()
export class SourceContents {
  private readonly slots = new Map<string, Slot>();
  private readonly downloads = new SharedWork();

  constructor(
    private readonly artifacts: Artifacts,
    private readonly settings: Settings,
  ) {}

  /** Reads the source's current artifact, and tries again for as long as it is held. */
  hold(source: KubeObject, path: string, onChange: () => void): Holding {
    const key = artifactKeyOf(source) + path;
    const known = this.slots.get(key);
    const slot: Slot = known ?? { source, path, content: { state: 'loading' }, listeners: new Set() };
    const listener = (): void => onChange();
    // Its address may have changed.
    slot.source = source;
    slot.listeners.add(listener);
    this.slots.set(key, slot);
    if (!known) void this.fill(slot, 0);
    return {
      get content(): SourceMaterial {
        return slot.content;
      },
      close: (): void => {
        if (!slot.listeners.delete(listener) || slot.listeners.size > 0) return;
        clearTimeout(slot.retry);
        this.slots.delete(key);
      },
    };
  }

  async read(source: KubeObject, path: string): Promise<SourceMaterial> {
    const known = this.slots.get(artifactKeyOf(source) + path)?.content;
    return known && known.state !== 'loading' ? known : (await this.load(source, path)).content;
  }

  private async fill(slot: Slot, failures: number): Promise<void> {
    const started = performance.now();
    const { content, permanent } = await this.load(slot.source, slot.path);
    const tookMs = performance.now() - started;
    if (slot.listeners.size === 0) return;
    if (!permanent)
      slot.retry = setTimeout(
        () => void this.fill(slot, failures + 1),
        Math.max(backoffMs(failures, 250, 30_000), restAfter(tookMs)),
      );
    if (!permanent && failures < FAILURES_TO_REPORT && tookMs < SLOW_MS) return;
    // Status shows only what the leader finds, and this replica may be the only one that fails.
    if (!permanent && content.state === 'failed' && slot.content.state === 'loading') log.warn(content.finding.message);
    slot.content = content;
    for (const listener of [...slot.listeners]) listener();
  }

  private async load(source: KubeObject, path: string): Promise<Outcome> {
    const named = `${describe(source.kind, source.metadata)} at ${artifactOf(source)?.revision}`;
    const { readArtifact, isPermanent } = await import('./thread.js');
    let archive: Buffer | undefined;
    try {
      archive = await this.download(source);
      return { content: await readArtifact(archive, holdsChart(source), path), permanent: true };
    } catch (error) {
      const finding = archive
        ? ({ reason: 'RenderFailed', message: `${named}: ${messageOf(error)}` } as const)
        : ({
            reason: 'ReferenceNotFound',
            message: `The artifact of ${named} cannot be read: ${messageOf(error)}`,
          } as const);
      return {
        content: { state: 'failed', finding },
        permanent: isPermanent(error) || (error instanceof SourceFailure && error.permanent),
      };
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
