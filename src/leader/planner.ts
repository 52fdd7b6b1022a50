import type { Registration, Registry } from '../clusters/registry.js';
import type { Settings } from '../config/settings.js';
import type { Coordinator } from '../coordination/coordinator.js';
import { isSameJson } from '../core/model/json.js';
import { isPlaced } from '../core/placement/placement.js';
import type { MemberReport, Message, SyncResult } from '../core/status/reports.js';
import type { DesiredState } from '../desired/desired-state.js';
import type { History } from '../desired/history.js';
import { hasCode } from '../kube/errors.js';
import { log, messageOf } from '../telemetry/log.js';
import { HistoryWriter } from './history-writer.js';
import { LaneReports } from './lane-reports.js';
import { duplicateOf, MemberReconciler } from './member-reconciler.js';
import { OwnerReconciler, type OwnerReconcilerParts } from './owner-reconciler.js';
import { Rollouts } from './rollouts.js';
import { isUnchecked, StatusCollector, type OwnerProgress, progressOf } from './status-collector.js';
import { WorkQueue } from '../workqueue/work-queue.js';

export interface PlannerParts extends Omit<OwnerReconcilerParts, 'reports' | 'collector' | 'rollouts'> {
  settings: Settings;
  coordinator: Coordinator;
  desired: DesiredState;
  history: History;
  registry: Registry;
}

const BACKGROUND = { background: true };
const BACKOFF = { baseMs: 50, capMs: 5000 };
const GATHER_MS = 200;
const GATHER_MS_PER_MEMBER = 10;

/** One stretch of leadership: it plans jobs, and routes what the lanes report to the status writers. */
export class Planner {
  readonly reports: LaneReports;

  private readonly progressByOwner = new Map<string, OwnerProgress>();
  private readonly ownerWork: WorkQueue;
  private readonly memberWork: WorkQueue;
  private readonly silenceTimer: NodeJS.Timeout;

  constructor(private readonly parts: PlannerParts) {
    const { hub, settings, coordinator, desired, registry } = parts;
    const reports = (this.reports = new LaneReports(settings.unreachableMs));
    const collector = new StatusCollector(desired, registry, reports, settings.deletionTimeoutMs, settings.brake);
    const historyWriter = new HistoryWriter(parts.history);
    const rollouts = new Rollouts(hub, collector, historyWriter);
    const owners = new OwnerReconciler({ ...parts, reports, collector, rollouts });
    const members = new MemberReconciler(hub, registry, reports);
    const onError =
      (field: string) =>
      (key: string, error: unknown): void => {
        // A conflict only means that the watch is about to bring a newer object.
        if (!hasCode(error, 409)) log.warn({ [field]: key }, `Cannot write to the hub: ${redactedCause(error)}`);
      };
    this.ownerWork = new WorkQueue({
      concurrency: 16,
      onError: onError('owner'),
      backoff: BACKOFF,
      reconcile: async (key): Promise<number | undefined> => {
        const [entry, track] = [desired.get(key), this.progressByOwner.get(key)];
        // Its finalizer may have been taken off by hand.
        if (!entry && coordinator.isLeader) await rollouts.forget(key);
        return entry && track && coordinator.isLeader ? owners.reconcile(entry, track) : undefined;
      },
    });
    this.memberWork = new WorkQueue({
      concurrency: 1,
      onError: onError('cluster'),
      backoff: BACKOFF,
      reconcile: async (name): Promise<number | undefined> => (coordinator.isLeader ? members.reconcile(name) : undefined),
    });
    this.silenceTimer = setInterval(() => this.checkSilence(), 1000);
    // The lanes compare their members by themselves when they report again, so nothing is planned here.
    for (const resolved of desired.all()) this.progressByOwner.set(resolved.owner.key, progressOf(resolved, true));
    this.reviewOwners();
    historyWriter
      .sweep(desired)
      .catch((error: unknown) => log.warn(`Cannot clear up history: ${redactedCause(error)}`));
  }

  stop(): void {
    clearInterval(this.silenceTimer);
    this.ownerWork.stop();
    this.memberWork.stop();
  }

  /** Queues a sync on every member that should hold the owner's copies, or may still hold some. */
  ownerChanged(key: string, members?: ReadonlySet<string>): void {
    const { desired, registry, queues } = this.parts;
    const resolved = desired.get(key);
    if (!resolved) {
      this.progressByOwner.delete(key);
      this.ownerWork.add(key, BACKGROUND);
      return this.reports.forgetOwner(key);
    }
    const known = this.progressByOwner.get(key);
    // One that appears with a status has a past, as after a restore.
    const progress = known?.uid === resolved.owner.uid ? known : progressOf(resolved, resolved.status !== undefined);
    this.progressByOwner.set(key, progress);
    if (progress.awaited?.shown) progress.awaited = undefined;
    // A generation that this replica's watch has missed may have been placed anywhere.
    const missedOne = resolved.owner.generation > progress.generation + 1;
    // An order on record covers only the copies of its own generation and earlier ones.
    if (resolved.owner.deleting && resolved.owner.generation !== progress.generation) progress.owed.clear();
    progress.generation = resolved.owner.generation;
    for (const registration of registry.all()) {
      const { name } = registration.member;
      if (members && !members.has(name)) continue;
      const { kind } = desired.actionFor(desired.viewOf(resolved, registration), registration);
      if (kind === 'deliver') progress.involved.add(name);
      if (missedOne || isPlaced(resolved.owner, registration.member)) progress.everPlaced.add(name);
      const unchecked = resolved.owner.deleting && isUnchecked(progress, name, this.reports.lane(name));
      if (kind !== 'hold' && (progress.involved.has(name) || unchecked) && this.takesJobs(registration))
        queues.add(name, key);
    }
    this.ownerWork.add(key);
  }

  ownerTouched(key: string): void {
    this.ownerWork.add(key, BACKGROUND);
  }

  memberChanged(name: string): void {
    const { desired, registry } = this.parts;
    const changed = registry.get(name)?.member;
    if (!changed) this.reports.forgetMember(name);
    for (const { owner } of desired.all())
      if (changed && isPlaced(owner, changed)) this.progressByOwner.get(owner.key)?.everPlaced.add(name);
    this.memberWork.add(name);
    // A duplicate may now be the only registration of its cluster.
    for (const { member, status } of registry.all())
      if (status.clusterId === undefined) this.memberWork.add(member.name);
    this.reviewOwners();
  }

  memberTouched(name: string): void {
    this.memberWork.add(name);
  }

  receive(message: Message): void {
    if (message.type === 'reportAgain' || !this.parts.registry.get(message.member)) return;
    if (message.type === 'results') for (const result of message.results) this.takeResult(message.member, result);
    if (message.type === 'member') this.takeReport(message.member, message.report);
    if (message.type === 'swept') this.takeSweep(message.member, message.holders);
  }

  /** Jobs for a lane that is not working would pile up, and it compares everything when it starts again. */
  private takesJobs(registration: Registration): boolean {
    const unreachable = this.reports.reportOf(registration)?.state === 'unreachable';
    return !unreachable && duplicateOf(registration, this.parts.registry, this.reports) === undefined;
  }

  private takeSweep(member: string, holders: string[]): void {
    for (const progress of holders.flatMap((key) => this.progressByOwner.get(key) ?? [])) {
      progress.involved.add(member);
      if (!this.reports.lane(member).swept) (progress.unreported ??= new Set()).add(member);
    }
    this.reports.lane(member).swept = true;
    this.reviewOwners();
  }

  private takeResult(member: string, result: SyncResult): void {
    // A lane can be ahead of this replica's watch. Its result for an owner unknown here is asked for again.
    const progress = this.progressByOwner.get(result.owner);
    if (!progress || !this.reports.takeResult(member, result)) return;
    const { awaited, involved } = progress;
    progress.unreported?.delete(member);
    if (result.finding) involved.add(member);
    // A pass costs as much as there are members, so answers are gathered while more are expected.
    if (awaited?.members.delete(member) && awaited.members.size > 0) {
      if (awaited.shown) this.ownerWork.addAfter(result.owner, GATHER_MS + involved.size * GATHER_MS_PER_MEMBER);
      return;
    }
    const wasUnreachable = this.parts.desired
      .get(result.owner)
      ?.status?.clusters?.some(({ name, reason }) => name === member && reason === 'Unreachable');
    this.ownerWork.add(result.owner, { background: wasUnreachable });
  }

  private takeReport(member: string, report: MemberReport): void {
    const hubBefore = this.reports.hubClusterId;
    const before = this.reports.takeReport(member, report);
    if (isSameJson(before, this.reports.lane(member).report)) return;
    this.memberWork.add(member);
    if (hubBefore !== this.reports.hubClusterId)
      for (const other of this.parts.registry.all()) this.memberWork.add(other.member.name);
    if (!isSameJson({ ...before, counts: undefined }, { ...report, counts: undefined })) this.reviewOwners();
  }

  private checkSilence(): void {
    for (const registration of this.parts.registry.all()) {
      const report = this.reports.silenceReport(registration);
      if (report) this.takeReport(registration.member.name, report);
    }
  }

  private reviewOwners(): void {
    for (const key of this.progressByOwner.keys()) this.ownerWork.add(key, BACKGROUND);
  }
}

/** An admission policy's refusal can quote the hub object, and so a MultiClusterSecret's values. */
function redactedCause(error: unknown): string {
  return hasCode(error, 400, 403, 422, 500)
    ? `the API server answered ${error.code} ${error.status.reason ?? ''}`
    : messageOf(error);
}
