import type { RolloutSpec, RolloutStatus } from '../api/v1alpha1/rollout.js';
import { isSameJson } from '../core/model/json.js';
import { plainHash } from '../core/model/marks.js';
import { eventsIn, assignmentsIn } from '../core/rollout/changes.js';
import { decideRollout } from '../core/rollout/decide.js';
import type { Decision } from '../core/rollout/input.js';
import { underRollout } from '../core/rollout/rows.js';
import type { MemberState } from '../core/status/member-state.js';
import type { ResolvedOwner } from '../desired/desired-state.js';
import { hasCode } from '../kube/errors.js';
import type { Hub } from '../kube/hub.js';
import { StoreError } from '../kube/secret-store.js';
import { log } from '../telemetry/log.js';
import { warn } from './events.js';
import type { HistoryWriter } from './history-writer.js';
import type { OwnerProgress } from './owner-progress.js';
import type { StatusCollector } from './status-collector.js';

const STORE_AGAIN_MS = 10_000;

export interface RolloutStep {
  states: Map<string, MemberState>;
  rollout?: RolloutStatus;
  /** Lanes act on this status, so its write waits for nothing. */
  urgent?: boolean;
  wakeAt?: number;
}

/** Gathers the facts for `decideRollout`, and carries out what follows from its answer. */
export class Rollouts {
  constructor(
    private readonly hub: Hub,
    private readonly collector: StatusCollector,
    private readonly historyWriter: HistoryWriter,
  ) {}

  /** How each member stands once the owner's rollout, if it has one, has taken its next step. */
  async step(resolved: ResolvedOwner, progress: OwnerProgress): Promise<RolloutStep> {
    const { owner, status } = resolved;
    const spec = owner.rollout;
    // A spec that cannot be read says nothing about the rollout, and must not make it forget where members are.
    if (!spec || owner.deleting || owner.problem) {
      const rollout = owner.problem || owner.deleting ? status?.rollout : undefined;
      return { states: this.collector.update(resolved, progress), rollout };
    }
    const unstored = resolved.loaded ? await this.store(resolved) : undefined;
    const before = this.collector.update(resolved, progress);
    const { status: rollout, wakeAt } = resolved.loaded
      ? this.decide(resolved, spec, before, unstored)
      : { status: status?.rollout, wakeAt: undefined };
    const urgent = !isSameJson(assignmentsIn(rollout), assignmentsIn(status?.rollout));
    // What a lane said of a member's last revision is no news of its next.
    const states = urgent ? this.collector.update({ ...resolved, status: { ...status, rollout } }, progress) : before;
    for (const [name, state] of states) {
      if (rollout && state.part) states.set(name, underRollout(state, rollout, state.part.stage));
    }
    return { states, rollout, urgent, wakeAt: unstored === undefined ? wakeAt : Date.now() + STORE_AGAIN_MS };
  }

  /** Call once `rollout` is in the owner's status. */
  async settle({ kind, metadata, owner, status }: ResolvedOwner, rollout: RolloutStatus | undefined): Promise<void> {
    const before = status?.rollout;
    for (const [reason, message] of rollout ? eventsIn(rollout, before) : []) {
      log.warn({ owner: owner.key, reason }, message);
      await warn(this.hub, kind, metadata, reason, message);
    }
    await this.historyWriter.keepOnly(owner.key, rollout?.history.map(({ revision }) => revision) ?? []);
  }

  /** For an owner whose finalizer is about to be released. */
  forget(ownerKey: string): Promise<void> {
    return this.historyWriter.keepOnly(ownerKey, []);
  }

  private decide(
    resolved: ResolvedOwner,
    spec: RolloutSpec,
    states: Map<string, MemberState>,
    unstored?: string,
  ): Decision {
    const { owner, status, revision, syncRequest, rolling } = resolved;
    const having = status?.rollout ? [] : (status?.clusters ?? []).filter((row) => row.revision === revision);
    return decideRollout({
      spec,
      current: { revision, generation: owner.generation, source: resolved.materials.source?.revision?.slice(0, 300) },
      members: [...states].flatMap(([name, { part }]) => (part ? { name, ...part } : [])),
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
  private async store(resolved: ResolvedOwner): Promise<string | undefined> {
    try {
      await this.historyWriter.store(resolved);
      return undefined;
    } catch (error) {
      if (error instanceof StoreError) return error.message;
      // The API server's own words could quote the Secret.
      if (hasCode(error, 400, 403, 404, 413, 422)) return `the hub answered ${error.code} to a write of its Secret`;
      throw error;
    }
  }
}
