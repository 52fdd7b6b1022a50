import { LAST_STAGE, type RolloutSpec, type RolloutStatus, type StageSpec } from '../../api/v1alpha1/rollout.js';
import type { Member } from '../model/model.js';
import { chooses, choiceOf } from '../placement/placement.js';

export function stageOf({ stages = [] }: RolloutSpec, member: Member): string {
  return stages.find((stage) => chooses(choiceOf(stage), member))?.name ?? LAST_STAGE;
}

/** A percentage rounds down, but lets at least one member change. */
export function slotsOf({ maxConcurrent = Infinity }: StageSpec, members: number): number {
  return typeof maxConcurrent === 'string'
    ? Math.max(1, Math.floor((parseInt(maxConcurrent) * members) / 100))
    : maxConcurrent;
}

/** The revision that a member should have. With none, the member is left as it is. */
export interface TargetRevision {
  revision?: string;
  rolledBack?: boolean;
}

const indexes = new WeakMap<RolloutStatus, Map<string, TargetRevision>>();

export function targetOf(status: RolloutStatus | undefined, member: string): TargetRevision {
  if (!status) return {};
  // Indexed, as the leader asks for every member in each reconcile.
  if (!indexes.has(status)) indexes.set(status, new Map(status.assignments.map((each) => [each.name, each])));
  const { revision = status.stableRevision, rolledBack } = indexes.get(status)?.get(member) ?? {};
  return { revision, rolledBack };
}

/** The revisions that some member holds, or may be sent back to. */
export function revisionsInUse(status: Pick<RolloutStatus, 'stableRevision' | 'assignments'> | undefined): Set<string> {
  const revisions = [status?.stableRevision, ...(status?.assignments ?? []).map(({ revision }) => revision)];
  return new Set(revisions.filter((revision) => revision !== undefined));
}
