import { holdOf } from '../api/v1alpha1/held-deletions.js';
import type { ClusterStatus, OwnerStatus } from '../api/v1alpha1/status.js';
import type { Registration, Registry } from '../clusters/registry.js';
import { rowOf } from '../core/status/aggregate.js';
import { type BrakeLimits, trips, tripsAcross } from '../core/prune/brake.js';
import { isPlaced } from '../core/placement/placement.js';
import { memberHealthOf } from '../core/rollout/rows.js';
import { stageOf } from '../core/rollout/stages.js';
import { type MemberFacts, type MemberState, memberStateOf } from '../core/status/member-state.js';
import { basisOf, type DesiredState, type ResolvedOwner } from '../desired/desired-state.js';
import { leavingTally, peersOf } from '../desired/peers.js';
import type { LaneState, LaneReports } from './lane-reports.js';
import { duplicateOf } from './member-reconciler.js';

/** Less than the shortest deletion timeout, so no count is older than the change that it is asked about. */
const RECOUNT_MS = 500;

/** What the leader remembers of one owner between passes. */
export interface OwnerProgress {
  uid: string;
  /** The owner is older than this leader's term, so earlier leaders may have placed it anywhere. */
  inherited: boolean;
  /** The stamp that an inherited owner had when it was first resolved. */
  inheritedStamp?: string;
  /** Members that may hold a copy. */
  involved: Set<string>;
  /**
   * Members whose lane may have delivered at some time. A lane works from its own watch, and a write that is cut
   * short is never reported, so a deletion needs an answer from each of these, or an order on record.
   */
  everPlaced: Set<string>;
  /** Members whose lane has swept, holds copies, and has yet to report on them, as while it reads a stored chart. */
  unreported?: Set<string>;
  /** The last generation that this leader has seen. */
  generation: number;
  /** By member: since when its copies are to be removed, by `Date.now()`. */
  leavingSince: Map<string, number>;
  /** Members whose deletion order is on record. */
  owed: Set<string>;
  /** Members whose answer is expected, and since when. `shown`: status has been written without them. */
  awaited?: { members: Set<string>; since: number; askedAt: number; shown: boolean };
  /** The last status in full, where the CRD keeps only part of it. */
  written?: OwnerStatus;
}

export function progressOf(resolved: ResolvedOwner, inherited: boolean): OwnerProgress {
  const involved = new Set(resolved.status?.clusters?.map(({ name }) => name));
  const { uid, generation } = resolved.owner;
  const everPlaced = new Set(involved);
  return { uid, inherited, involved, everPlaced, generation, leavingSince: new Map(), owed: new Set() };
}

/** The member may hold a copy that the leader has not heard of. */
export function isUnchecked(progress: OwnerProgress, member: string, lane: LaneState): boolean {
  return progress.everPlaced.has(member) || (progress.inherited && !lane.swept);
}

/** Gathers, for one owner, how each member stands. */
export class StatusCollector {
  /** One change makes many owners overdue at once, and they share one count of their member. */
  private readonly counted = new WeakMap<Registration, { at: number; trips: boolean }>();

  constructor(
    private readonly desired: DesiredState,
    private readonly registry: Registry,
    private readonly reports: LaneReports,
    private readonly deletionTimeoutMs: number,
    private readonly brake: BrakeLimits | undefined,
  ) {}

  of(resolved: ResolvedOwner, progress: OwnerProgress): Map<string, MemberState> {
    const { owner } = resolved;
    const previous = new Map((progress.written ?? resolved.status)?.clusters?.map((row) => [row.name, row]));
    if (progress.inherited && resolved.loaded) progress.inheritedStamp ??= resolved.stamp;
    const states = new Map<string, MemberState>();
    let braked: boolean | undefined;
    const isBraked = (): boolean => (braked ??= this.isBraked(resolved));
    for (const registration of this.registry.all()) {
      const { name } = registration.member;
      const state = this.onMember(resolved, progress, registration, previous.get(name), isBraked);
      if (state.row || state.owed || state.awaited) states.set(name, state);
      // The deletion timeout starts with the approval.
      const isHeld = state.row?.reason === 'DeletionHeld';
      if (isHeld || (!state.leaving && !state.owed)) progress.leavingSince.delete(name);
      else if (!progress.leavingSince.has(name)) progress.leavingSince.set(name, Date.now());
    }
    for (const name of owner.deleting ? [] : owner.placement.names) {
      if (this.registry.get(name)) continue;
      const finding = owner.problem ?? { reason: 'UnknownCluster', message: `There is no MemberCluster named ${name}` };
      states.set(name, { row: rowOf(name, finding) });
    }
    return states;
  }

  /** Milliseconds until the removal from a member is overdue. */
  timeLeft(resolved: ResolvedOwner, progress: OwnerProgress, member: string): number {
    // The timestamp is cut to whole seconds.
    const deletedAt = resolved.metadata.deletionTimestamp
      ? Date.parse(resolved.metadata.deletionTimestamp) + 1000
      : Infinity;
    return Math.min(deletedAt, progress.leavingSince.get(member) ?? Date.now()) + this.deletionTimeoutMs - Date.now();
  }

  /** Whether a member that the owner is leaving would meet the brake, could it be reached. */
  private isBraked(resolved: ResolvedOwner): boolean {
    if (!this.brake || resolved.owner.policy.deletion === 'Orphan') return false;
    const none = { toDelete: 0, delivered: 0, leaving: false, revised: false };
    return tripsAcross(none, peersOf(resolved, this.registry), resolved.revision, this.brake);
  }

  private isBrakedOn(registration: Registration): boolean {
    if (!this.brake) return false;
    const known = this.counted.get(registration);
    if (known && performance.now() - known.at < RECOUNT_MS) return known.trips;
    const fresh = { trips: trips(leavingTally(this.desired.all(), registration), this.brake), at: performance.now() };
    this.counted.set(registration, fresh);
    return fresh.trips;
  }

  private onMember(
    resolved: ResolvedOwner,
    progress: OwnerProgress,
    registration: Registration,
    previous: ClusterStatus | undefined,
    isBraked: () => boolean,
  ): MemberState {
    const { owner } = resolved;
    const { name } = registration.member;
    const lane = this.reports.lane(name);
    const placed = isPlaced(owner, registration.member);
    const view = this.desired.viewOf(resolved, registration);
    const latest = this.reports.resultsOf(owner.key).get(name);
    const result = latest?.basis === basisOf(view, registration) ? latest : undefined;
    if (placed || result?.heldDeletions) progress.owed.delete(name);
    if (progress.owed.has(name)) return {};
    if (result && !result.finding) progress.involved.delete(name);
    else if (placed || latest?.finding) progress.involved.add(name);
    if (progress.involved.has(name)) progress.everPlaced.add(name);

    // A member that has never answered under this registration has been given nothing.
    const report = this.reports.reportOf(registration);
    const connecting = !report || report.state === 'connecting';
    const identified = connecting || (this.reports.clusterIdOf(registration) ?? report.clusterId) !== undefined;
    const { observedGeneration = owner.generation, revision = resolved.revision } = resolved.status ?? {};
    const isDeliberate = owner.deleting || registration.member.drain;
    const hold = result ? result.heldDeletions : previous && holdOf(previous);
    const waitsForApproval = (): boolean =>
      !isDeliberate && (hold ? !hold.approved : isBraked() || this.isBrakedOn(registration));
    const facts: MemberFacts = {
      member: name,
      action: this.desired.actionFor(view, registration),
      placed,
      deleting: owner.deleting,
      involved: identified && progress.involved.has(name),
      unchecked: identified && isUnchecked(progress, name, lane),
      duplicateOf: duplicateOf(registration, this.registry, this.reports),
      reachability: report,
      result,
      revision: view.revision,
      previous,
      previousHolds:
        (!lane.swept || (progress.unreported?.has(name) === true && !latest)) &&
        progress.inheritedStamp === resolved.stamp &&
        observedGeneration === owner.generation &&
        revision === resolved.revision,
      overdue: !placed && this.timeLeft(resolved, progress, name) <= 0 && !waitsForApproval(),
    };
    const state = memberStateOf(facts);
    // Other lanes count by these, so they stay while the member is away or has not answered yet.
    const { copies, heldDeletions } = result ?? previous ?? {};
    if (state.row && copies !== undefined) state.row.copies = copies;
    if (state.row && heldDeletions && !isDeliberate) state.row.heldDeletions = heldDeletions;
    if (!owner.rollout || !placed || facts.duplicateOf !== undefined) return state;
    return { ...state, part: { stage: stageOf(owner.rollout, registration.member), health: memberHealthOf(facts) } };
  }
}
