import type { RolloutSpec, RolloutStatus } from '../api/v1alpha1/rollout.js';
import { isSameJson } from '../core/model/json.js';
import { plainHash } from '../core/model/marks.js';
import { newsIn, ordersIn } from '../core/rollout/changes.js';
import { decideRollout } from '../core/rollout/decide.js';
import type { Decision } from '../core/rollout/input.js';
import { underRollout } from '../core/rollout/rows.js';
import type { Standing } from '../core/status/member-state.js';
import type { Entry } from '../desired/desired-state.js';
import { hasCode } from '../kube/errors.js';
import type { Hub } from '../kube/hub.js';
import { StoreError } from '../kube/secret-store.js';
import { log } from '../telemetry/log.js';
import { warn } from './events.js';
import type { HistoryWriter } from './history-writer.js';
import type { Survey, Track } from './status-collector.js';

const STORE_AGAIN_MS = 10_000;

export interface Surveyed {
  standings: Map<string, Standing>;
  rollout?: RolloutStatus;
  /** Lanes act on this status, so its write waits for nothing. */
  urgent?: boolean;
  wakeAt?: number;
}

/** Gathers the facts for `decideRollout`, and carries out what follows from its answer. */
export class Rollouts {
  constructor(
    private readonly hub: Hub,
    private readonly survey: Survey,
    private readonly historyWriter: HistoryWriter,
  ) {}

  /** How each member stands once the owner's rollout, if it has one, has taken its next step. */
  async step(entry: Entry, track: Track): Promise<Surveyed> {
    const { owner, status } = entry;
    const spec = owner.rollout;
    // A spec that cannot be read says nothing about the rollout, and must not make it forget where members are.
    if (!spec || owner.deleting || owner.problem) {
      const rollout = owner.problem || owner.deleting ? status?.rollout : undefined;
      return { standings: this.survey.of(entry, track), rollout };
    }
    const unstored = entry.resolved ? await this.store(entry) : undefined;
    const before = this.survey.of(entry, track);
    const { status: rollout, wakeAt } = entry.resolved
      ? this.decide(entry, spec, before, unstored)
      : { status: status?.rollout, wakeAt: undefined };
    const urgent = !isSameJson(ordersIn(rollout), ordersIn(status?.rollout));
    // What a lane said of a member's last revision is no news of its next.
    const standings = urgent ? this.survey.of({ ...entry, status: { ...status, rollout } }, track) : before;
    for (const [name, standing] of standings) {
      if (rollout && standing.part) standings.set(name, underRollout(standing, rollout, standing.part.stage));
    }
    return { standings, rollout, urgent, wakeAt: unstored === undefined ? wakeAt : Date.now() + STORE_AGAIN_MS };
  }

  /** Call once `rollout` is in the owner's status. */
  async settle({ kind, metadata, owner, status }: Entry, rollout: RolloutStatus | undefined): Promise<void> {
    const before = status?.rollout;
    for (const [reason, message] of rollout ? newsIn(rollout, before) : []) {
      log.warn({ owner: owner.key, reason }, message);
      await warn(this.hub, kind, metadata, reason, message);
    }
    await this.historyWriter.keepOnly(owner.key, rollout?.history.map(({ revision }) => revision) ?? []);
  }

  /** For an owner that is gone, or whose finalizer is about to be released. */
  forget(ownerKey: string): Promise<void> {
    return this.historyWriter.keepOnly(ownerKey, []);
  }

  private decide(entry: Entry, spec: RolloutSpec, standings: Map<string, Standing>, unstored?: string): Decision {
    const { owner, status, revision, syncRequest, rolling } = entry;
    const having = status?.rollout ? [] : (status?.clusters ?? []).filter((row) => row.revision === revision);
    return decideRollout({
      spec,
      current: { revision, generation: owner.generation, source: entry.materials.source?.revision?.slice(0, 300) },
      members: [...standings].flatMap(([name, { part }]) => (part ? { name, ...part } : [])),
      previous: status?.rollout,
      delivered: new Map(having.map(({ name, state }) => [name, state === 'Succeeded'])),
      unstored,
      attempt: plainHash([spec, syncRequest], 8),
      approval: rolling?.approval,
      undo: rolling?.undo,
      now: Date.now(),
    });
  }

  /** Returns why the revision cannot be stored. Faults that pass by themselves are thrown. */
  private async store(entry: Entry): Promise<string | undefined> {
    try {
      await this.historyWriter.store(entry);
      return undefined;
    } catch (error) {
      if (error instanceof StoreError) return error.message;
      // The API server's own words could quote the Secret.
      if (hasCode(error, 400, 403, 404, 413, 422)) return `the hub answered ${error.code} to a write of its Secret`;
      throw error;
    }
  }
}
