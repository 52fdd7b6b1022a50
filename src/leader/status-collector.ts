import { holdOf } from '../api/v1alpha1/held-deletions.js';
import type { ClusterStatus, OwnerStatus } from '../api/v1alpha1/status.js';
import type { Registration, Registry } from '../clusters/registry.js';
import { rowOf } from '../core/status/aggregate.js';
import { type BrakeLimits, trips, tripsAcross } from '../core/brake/brake.js';
import { isPlaced } from '../core/placement/placement.js';
import { verdictOf } from '../core/rollout/rows.js';
import { stageOf } from '../core/rollout/stages.js';
import { type Evidence, type Standing, standingOf } from '../core/status/member-state.js';
import { basisOf, type DesiredState, type Entry } from '../desired/desired-state.js';
import { leavingTally, peersOf } from '../desired/peers.js';
import type { LaneNews, Ledger } from './lane-reports.js';
import { duplicateOf } from './member-reconciler.js';

/** Less than the shortest deletion timeout, so no count is older than the change that it is asked about. */
const RECOUNT_MS = 500;

/** What the leader remembers of one owner between passes. */
export interface Track {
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

export function trackOf(entry: Entry, inherited: boolean): Track {
  const involved = new Set(entry.status?.clusters?.map(({ name }) => name));
  const { uid, generation } = entry.owner;
  const everPlaced = new Set(involved);
  return { uid, inherited, involved, everPlaced, generation, leavingSince: new Map(), owed: new Set() };
}

/** The member may hold a copy that the leader has not heard of. */
export function isUnchecked(track: Track, member: string, lane: LaneNews): boolean {
  return track.everPlaced.has(member) || (track.inherited && !lane.swept);
}

/** Gathers, for one owner, how each member stands. */
export class Survey {
  /** One change makes many owners overdue at once, and they share one count of their member. */
  private readonly counted = new WeakMap<Registration, { at: number; trips: boolean }>();

  constructor(
    private readonly desired: DesiredState,
    private readonly registry: Registry,
    private readonly ledger: Ledger,
    private readonly deletionTimeoutMs: number,
    private readonly brake: BrakeLimits | undefined,
  ) {}

  of(entry: Entry, track: Track): Map<string, Standing> {
    const { owner } = entry;
    const previous = new Map((track.written ?? entry.status)?.clusters?.map((row) => [row.name, row]));
    if (track.inherited && entry.resolved) track.inheritedStamp ??= entry.stamp;
    const standings = new Map<string, Standing>();
    let braked: boolean | undefined;
    const isBraked = (): boolean => (braked ??= this.isBraked(entry));
    for (const registration of this.registry.all()) {
      const { name } = registration.member;
      const standing = this.onMember(entry, track, registration, previous.get(name), isBraked);
      if (standing.row || standing.owed || standing.awaited) standings.set(name, standing);
      // The deletion timeout starts with the approval.
      const isHeld = standing.row?.reason === 'DeletionHeld';
      if (isHeld || (!standing.leaving && !standing.owed)) track.leavingSince.delete(name);
      else if (!track.leavingSince.has(name)) track.leavingSince.set(name, Date.now());
    }
    for (const name of owner.deleting ? [] : owner.placement.names) {
      if (this.registry.get(name)) continue;
      const finding = owner.problem ?? { reason: 'UnknownCluster', message: `There is no MemberCluster named ${name}` };
      standings.set(name, { row: rowOf(name, finding) });
    }
    return standings;
  }

  /** Milliseconds until the removal from a member is overdue. */
  timeLeft(entry: Entry, track: Track, member: string): number {
    // The timestamp is cut to whole seconds.
    const deletedAt = entry.metadata.deletionTimestamp ? Date.parse(entry.metadata.deletionTimestamp) + 1000 : Infinity;
    return Math.min(deletedAt, track.leavingSince.get(member) ?? Date.now()) + this.deletionTimeoutMs - Date.now();
  }

  /** Whether a member that the owner is leaving would meet the brake, could it be reached. */
  private isBraked(entry: Entry): boolean {
    if (!this.brake || entry.owner.policy.deletion === 'Orphan') return false;
    const none = { doomed: 0, delivered: 0, leaving: false, revised: false };
    return tripsAcross(none, peersOf(entry, this.registry), entry.revision, this.brake);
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
    entry: Entry,
    track: Track,
    registration: Registration,
    previous: ClusterStatus | undefined,
    isBraked: () => boolean,
  ): Standing {
    const { owner } = entry;
    const { name } = registration.member;
    const lane = this.ledger.lane(name);
    const placed = isPlaced(owner, registration.member);
    const view = this.desired.viewOf(entry, registration);
    const latest = this.ledger.resultsOf(owner.key).get(name);
    const result = latest?.basis === basisOf(view, registration) ? latest : undefined;
    if (placed || result?.heldDeletions) track.owed.delete(name);
    if (track.owed.has(name)) return {};
    if (result && !result.finding) track.involved.delete(name);
    else if (placed || latest?.finding) track.involved.add(name);
    if (track.involved.has(name)) track.everPlaced.add(name);

    // A member that has never answered under this registration has been given nothing.
    const report = this.ledger.reportOf(registration);
    const connecting = !report || report.state === 'connecting';
    const identified = connecting || (this.ledger.clusterIdOf(registration) ?? report.clusterId) !== undefined;
    const { observedGeneration = owner.generation, revision = entry.revision } = entry.status ?? {};
    const isDeliberate = owner.deleting || registration.member.drain;
    const hold = result ? result.heldDeletions : previous && holdOf(previous);
    const waitsForApproval = (): boolean =>
      !isDeliberate && (hold ? !hold.approved : isBraked() || this.isBrakedOn(registration));
    const evidence: Evidence = {
      member: name,
      answer: this.desired.answer(view, registration),
      placed,
      deleting: owner.deleting,
      involved: identified && track.involved.has(name),
      unchecked: identified && isUnchecked(track, name, lane),
      duplicateOf: duplicateOf(registration, this.registry, this.ledger),
      reachability: report,
      result,
      revision: view.revision,
      previous,
      previousHolds:
        (!lane.swept || (track.unreported?.has(name) === true && !latest)) &&
        track.inheritedStamp === entry.stamp &&
        observedGeneration === owner.generation &&
        revision === entry.revision,
      overdue: !placed && this.timeLeft(entry, track, name) <= 0 && !waitsForApproval(),
    };
    const standing = standingOf(evidence);
    // Other lanes count by these, so they stay while the member is away or has not answered yet.
    const { copies, heldDeletions } = result ?? previous ?? {};
    if (standing.row && copies !== undefined) standing.row.copies = copies;
    if (standing.row && heldDeletions && !isDeliberate) standing.row.heldDeletions = heldDeletions;
    if (!owner.rollout || !placed || evidence.duplicateOf !== undefined) return standing;
    return { ...standing, part: { stage: stageOf(owner.rollout, registration.member), verdict: verdictOf(evidence) } };
  }
}
