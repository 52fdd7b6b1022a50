import { randomBytes } from 'node:crypto';
import { redact, secretValuesOf } from '../../core/secrets/redact.js';
import type { Rendered } from '../../core/render/render.js';
import { type HookEvent, hooksFor } from '../../core/charts/hooks.js';
import { type HookRun, type Release, withApplied } from '../../core/charts/release.js';
import { storeFailureOf } from '../../charts/chart-renders.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import type { ReleaseKey } from '../../charts/releases.js';
import { type SyncProblem, type Pass, Superseded } from '../context.js';
import { deliver, type Delivery, dependencyWait } from '../apply/owner-applier.js';
import { HookRunner } from './hook-runner.js';

class NotRecorded extends Error {
  constructor(readonly obstacle: SyncProblem) {
    super(obstacle.message);
  }
}

function keyOf({ key, member }: Pass): ReleaseKey {
  return { owner: key, clusterId: member.memory.clusterId };
}

/** A copy that has drifted was written once, and is only reported. */
function isWritten({ objects, obstacles }: Delivery): boolean {
  return obstacles.length === 0 && objects.every(({ obstacle }) => !obstacle || obstacle.reason === 'Drifted');
}

function heldBy(delivery: Delivery, obstacle: SyncProblem | undefined): Delivery {
  return obstacle ? { ...delivery, obstacles: [obstacle, ...delivery.obstacles] } : delivery;
}

/** Delivers one render of a chart: what is not from its templates, the hooks before, the body, the hooks after. */
class ReleaseDelivery {
  constructor(
    private readonly pass: Pass,
    private readonly entry: ResolvedOwner,
    private readonly rendered: Rendered,
    private readonly render: string,
  ) {}

  private get release(): Release | undefined {
    return this.pass.hub.charts.releases.get(keyOf(this.pass));
  }

  async run(): Promise<Delivery> {
    const { pass, entry, rendered, render } = this;
    if (this.release?.applied === render) {
      // A later render was given up before its body was written.
      if (this.release.run && this.release.run.render !== render)
        await this.saveRun(this.release.installing ? this.newRun('post-install') : undefined);
      return this.finish(await deliver(pass, entry, rendered));
    }
    const begun = this.release?.run?.render === render ? this.release.run : undefined;
    const isUpgrade = begun ? begun.event === 'pre-upgrade' : this.release?.applied !== undefined || this.holdsBody();
    const before = isUpgrade ? 'pre-upgrade' : 'pre-install';
    // A run with no hooks still notes, for those that follow, whether this is an install.
    if (rendered.hooks && !(begun?.finished && !begun.failed)) {
      const held = await this.prepare(begun ?? this.newRun(before));
      if (held) return held;
    }
    const delivery = await deliver(pass, entry, rendered);
    if (!isWritten(delivery)) return delivery;
    // A new render must not make an install that it overtakes skip its hooks.
    const installing = (!isUpgrade || this.release?.installing) && this.has('post-install') ? true : undefined;
    const run = installing
      ? this.newRun('post-install')
      : isUpgrade && this.has('post-upgrade')
        ? this.newRun('post-upgrade')
        : undefined;
    const hasRollout = entry.owner.rollout !== undefined;
    await this.record((release) => ({ ...withApplied(release, render, hasRollout), installing, run }));
    return this.finish(delivery);
  }

  private has(event: HookEvent): boolean {
    return hooksFor(this.rendered.hooks ?? [], event).length > 0;
  }

  /** After the record is lost, the copies still tell an upgrade from an install. */
  private holdsBody(): boolean {
    const { member, key } = this.pass;
    const hooks = new Set(this.rendered.hooks?.map((hook) => hook.key));
    return this.rendered.wanted.some(
      (each) => each.chartPart && !hooks.has(each.key) && member.copies.get(each.key)?.marks?.owner === key,
    );
  }

  /** Returns the delivery so far, if the body has to wait. */
  private async prepare(run: HookRun): Promise<Delivery | undefined> {
    const { pass, entry, rendered } = this;
    const wanted = this.has(run.event) ? rendered.wanted.filter(({ chartPart }) => !chartPart) : [];
    const first = await deliver(pass, entry, { ...rendered, wanted, unserved: [] });
    if (!isWritten(first)) return first;
    const obstacle = dependencyWait(pass, entry) ?? (await this.advance(run));
    return obstacle && heldBy(first, obstacle);
  }

  private async finish(delivery: Delivery): Promise<Delivery> {
    const run = this.release?.run;
    if (!run || !isWritten(delivery)) return delivery;
    const obstacle = this.rendered.hooks && (await this.advance(run));
    if (!obstacle) await this.saveRun(undefined);
    return heldBy(delivery, obstacle);
  }

  private async advance(last: HookRun): Promise<SyncProblem | undefined> {
    const isRetried = last.failed && last.failed.syncRequest !== this.entry.syncRequest;
    const run = isRetried ? this.newRun(last.event) : last;
    // On record before any hook is written, so that its objects are known after a restart.
    if (run.id !== this.release?.run?.id) await this.saveRun(run);
    const hooks = hooksFor(this.rendered.hooks ?? [], run.event);
    return new HookRunner(this.pass, this.entry, hooks, run, (next) => this.saveRun(next)).advance();
  }

  private newRun(event: HookEvent): HookRun {
    return { id: randomBytes(8).toString('hex'), render: this.render, event, done: [] };
  }

  private saveRun(run: HookRun | undefined): Promise<void> {
    const { wanted, hooks = [] } = this.rendered;
    // A pod's last words can quote a Secret.
    const hidden = (text: string): string =>
      redact(text, secretValuesOf([...wanted, ...hooks].map(({ object }) => object)));
    const failed = run?.failed && { ...run.failed, message: hidden(run.failed.message) };
    return this.record((release) => ({
      ...release,
      installing: run && (run.event === 'pre-install' || release.installing),
      run: run && { ...run, failed },
    }));
  }

  private async record(change: (release: Release) => Release): Promise<void> {
    const { hub, fence } = this.pass;
    this.pass.beginWork();
    await hub.charts.releases.update(keyOf(this.pass), change, { guard: fence.guard }).catch((error: unknown) => {
      throw error instanceof Superseded ? error : new NotRecorded({ ...storeFailureOf(error), requeue: 'soon' });
    });
  }
}

/** `deliver`, with a chart's hooks around it. They run once for each render. */
export async function deliverRelease(pass: Pass, entry: ResolvedOwner, rendered: Rendered): Promise<Delivery> {
  if (rendered.chart === undefined) {
    const delivery = await deliver(pass, entry, rendered);
    if (!entry.owner.rollout && isWritten(delivery)) await forgetRelease(pass);
    return delivery;
  }
  try {
    return await new ReleaseDelivery(pass, entry, rendered, rendered.chart).run();
  } catch (error) {
    if (error instanceof NotRecorded) return { objects: [], obstacles: [error.obstacle] };
    throw error;
  }
}

/** For an owner that has no chart on this member any more. What cannot be deleted now goes with the owner. */
export async function forgetRelease(pass: Pass): Promise<void> {
  const { releases } = pass.hub.charts;
  if (!releases.get(keyOf(pass))) return;
  pass.beginWork();
  await releases.delete(keyOf(pass)).catch(() => undefined);
}
