import { LOCAL } from '../api/v1alpha1/member-cluster.js';
import { connectionIdOf, type Registration } from '../clusters/registry.js';
import { isSameJson } from '../core/model/json.js';
import type { MemberReport, SyncResult } from '../core/status/reports.js';

/** Longer than a lane takes to move to another replica and report. */
const MIN_SILENCE_MS = 20_000;

const SILENT = {
  state: 'unreachable',
  reason: 'NoReport',
  message: "No replica reports on this member; check Redis and the replicas' logs",
} as const;

/** A lane that moves to another replica starts its grace time again, but the member has not come back. */
function continuesOutage(before: MemberReport | undefined, now: MemberReport): boolean {
  const undecided = now.state === 'connecting' || now.state === 'failing';
  return undecided && before?.state === 'unreachable' && before.registration === now.registration;
}

interface LaneState {
  report?: MemberReport;
  heardAt: number;
  lastResultAt: number;
  /** The lane has reported every owner that has a copy on the member. */
  swept: boolean;
}

const UNHEARD = { heardAt: 0, lastResultAt: -Infinity, swept: false };

/** What the lanes have told this leader. It starts empty with each election, and the lanes fill it again. */
export class LaneReports {
  /** The cluster id of the hub, as the lane of `local` reported it. */
  hubClusterId: string | undefined;

  private readonly lanes = new Map<string, LaneState>();
  private readonly results = new Map<string, Map<string, SyncResult>>();

  constructor(private readonly unreachableMs: number) {}

  lane(member: string): Readonly<LaneState> {
    return this.lanes.get(member) ?? UNHEARD;
  }

  reportOf(registration: Registration): MemberReport | undefined {
    const { report } = this.lane(registration.member.name);
    return report?.registration === connectionIdOf(registration) ? report : undefined;
  }

  /** The cluster that a registration delivers to. A duplicate, or one that never answered, has none. */
  clusterIdOf(registration: Registration): string | undefined {
    return registration.status.clusterId ?? (registration.member.name === LOCAL ? this.hubClusterId : undefined);
  }

  /** Returns the report that it replaces. */
  takeReport(member: string, report: MemberReport): MemberReport | undefined {
    const lane = this.track(member);
    const before = lane.report;
    lane.report = continuesOutage(before, report) ? before : report;
    if (member === LOCAL) this.hubClusterId = report.clusterId ?? this.hubClusterId;
    lane.heardAt = performance.now();
    // What was true before an outage says nothing about the member that returns.
    if (report.state === 'unreachable' && before?.state !== 'unreachable') this.forgetResults(member);
    return before;
  }

  takeSweep(member: string): void {
    this.track(member).swept = true;
  }

  /** Returns a report that stands in for a lane that has said nothing for too long since the first check. */
  checkSilence(registration: Registration): MemberReport | undefined {
    const lane = this.track(registration.member.name);
    const silent = performance.now() - lane.heardAt > Math.max(MIN_SILENCE_MS, this.unreachableMs);
    if (!silent || lane.report?.state === 'unreachable') return undefined;
    return { ...SILENT, registration: connectionIdOf(registration) };
  }

  /** Returns whether it is news. */
  takeResult(member: string, result: SyncResult): boolean {
    this.track(member).lastResultAt = performance.now();
    const results = this.results.get(result.owner) ?? new Map<string, SyncResult>();
    const known = results.get(member);
    this.results.set(result.owner, results.set(member, result));
    return !isSameJson(known, result);
  }

  resultsOf(ownerKey: string): ReadonlyMap<string, SyncResult> {
    return this.results.get(ownerKey) ?? new Map();
  }

  forgetOwner(ownerKey: string): void {
    this.results.delete(ownerKey);
  }

  forgetMember(member: string): void {
    this.forgetResults(member);
    this.lanes.delete(member);
  }

  private track(member: string): LaneState {
    const lane = this.lanes.get(member) ?? { ...UNHEARD, heardAt: performance.now() };
    this.lanes.set(member, lane);
    return lane;
  }

  private forgetResults(member: string): void {
    for (const results of this.results.values()) results.delete(member);
  }
}
