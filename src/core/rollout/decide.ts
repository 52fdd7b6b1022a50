import { timestampOf } from '../../api/kubernetes.js';
import { type Assignment, parseUndo, type PastRevision, type RolloutStatus } from '../../api/v1alpha1/rollout.js';
import { capped } from '../status/conditions.js';
import { REVISIONS_KEPT } from '../model/limits.js';
import { plainHash } from '../model/marks.js';
import { Advance } from './advance.js';
import type { Decision, RolloutInput, RolloutMember } from './input.js';
import { revisionsInUse } from './stages.js';
import { targetOf } from '../placement/placement.js';

const NOT_WAITING = { waitingFor: undefined, soakUntil: undefined };

function withOutcome(status: RolloutStatus, outcome: PastRevision['outcome']): PastRevision[] {
  return status.history.map((past) => (past.revision === status.revision ? { ...past, outcome } : past));
}

function completed(status: RolloutStatus): RolloutStatus {
  return {
    ...status,
    ...NOT_WAITING,
    phase: 'Complete',
    stage: undefined,
    failure: undefined,
    message: `Revision ${status.revision} is rolled out`,
    stableRevision: status.revision,
    stages: status.stages.map((stage) => (stage.state === 'Skipped' ? stage : { ...stage, state: 'Passed' })),
    assignments: [],
    history: withOutcome(status, 'Succeeded'),
  };
}

/** Whether every member was healthy at the revision, and only the last stage's soak was left. */
function reachedAll({ revision, waitingFor, stage, stages, assignments }: RolloutStatus): boolean {
  const others = stages.filter(({ name }) => name !== stage);
  const members = stages.reduce((sum, each) => sum + each.members, 0);
  return (
    waitingFor === 'Soak' &&
    others.every(({ state }) => state === 'Passed' || state === 'Skipped') &&
    assignments.filter((each) => each.revision === revision && each.healthySince).length === members
  );
}

/** A rollout from its first stage. Members keep the revisions that they have. */
function started({ current, previous, delivered, attempt, now }: RolloutInput): RolloutStatus {
  const { revision } = current;
  const continues = previous && revision !== previous.stableRevision && revision !== previous.revision;
  const last = continues && reachedAll(previous) ? completed(previous) : previous;
  const earlier = last?.phase === 'Progressing' ? withOutcome(last, 'Superseded') : (last?.history ?? []);
  return {
    revision,
    phase: 'Progressing',
    message: '',
    stableRevision: last?.stableRevision,
    stages: [],
    assignments: (last?.assignments ?? Array.from(delivered?.keys() ?? [], (name) => ({ name, revision })))
      .filter((each) => each.revision !== last?.stableRevision)
      .map(({ name, revision: held }) => ({ name, revision: held })),
    history: [
      { ...current, time: timestampOf(now), outcome: 'Progressing' },
      ...earlier.filter((past) => past.revision !== revision),
    ],
    attempt,
    undone: last?.undone,
  };
}

function sentBack(name: string, revision: string): Assignment {
  return { name, revision, rolledBack: true };
}

function failed(
  status: RolloutStatus,
  failure: NonNullable<RolloutStatus['failure']>,
  input: RolloutInput,
): RolloutStatus {
  const { revision, stableRevision } = status;
  const stage = input.members.find(({ name }) => name === failure.cluster)?.stage;
  const wantsBack = input.spec.onFailure === 'Rollback';
  const back = wantsBack ? stableRevision : undefined;
  const phase = back === undefined ? 'Halted' : 'RolledBack';
  const halted = wantsBack ? 'Halted, with no earlier revision to return to' : 'Halted';
  const outcome = back === undefined ? halted : `Rolled back to ${back}`;
  return {
    ...status,
    ...NOT_WAITING,
    phase,
    stage,
    failure,
    message: capped(`${outcome}: revision ${revision} failed on ${failure.cluster}: ${failure.message}`),
    stages: status.stages.map((each) => (each.name === stage ? { ...each, state: 'Failed' } : each)),
    assignments: status.assignments.map(({ name, revision: held }) =>
      held === revision && back !== undefined ? sentBack(name, back) : { name, revision: held },
    ),
    history: withOutcome(status, phase),
  };
}

/** Handles a rollback request once. The target must be a revision that has passed all stages. */
function afterUndo(status: RolloutStatus, { undo, members }: RolloutInput): RolloutStatus {
  const undone = undo === undefined ? undefined : plainHash(undo, 8);
  if (undo === undefined || undone === status.undone) return { ...status, undone };
  const { from, to } = parseUndo(undo);
  const proven = status.history.some(({ revision, outcome }) => revision === to && outcome === 'Succeeded');
  if (from !== status.revision || to === from || !proven) return { ...status, undone };
  const moved = new Set(status.assignments.map(({ name }) => name));
  return {
    ...status,
    ...NOT_WAITING,
    undone,
    phase: 'RolledBack',
    message: `Rolled back from ${from} to ${to} on request`,
    stableRevision: to,
    assignments: members
      .filter(({ name }) => moved.has(name) || status.stableRevision !== to)
      .map(({ name }) => sentBack(name, to)),
    history: withOutcome(status, 'RolledBack'),
  };
}

/** Resumes a halted rollout once a refused apply succeeds. One halted by an unhealthy member stays halted. */
function resumed(status: RolloutStatus, { members }: RolloutInput): RolloutStatus {
  if (status.phase !== 'Halted') return status;
  const updated = members.filter(({ name }) => targetOf(status, name).revision === status.revision);
  const recovered = updated.length > 0 && updated.every(({ health }) => health.state === 'healthy');
  // Once every member has the revision, staying halted protects none.
  if (!recovered || (status.failure?.reason === 'Unhealthy' && updated.length < members.length)) return status;
  return {
    ...status,
    phase: 'Progressing',
    failure: undefined,
    stages: status.stages.map((stage) => (stage.state === 'Failed' ? { ...stage, state: 'Progressing' } : stage)),
    history: withOutcome(status, 'Progressing'),
  };
}

function hadSucceeded({ delivered, members, unstored }: RolloutInput): boolean {
  const hasSucceeded = ({ name, health }: RolloutMember): boolean =>
    delivered?.get(name) === true || (delivered?.get(name) === false && health.state === 'away');
  return unstored === undefined && members.some(({ name }) => delivered?.get(name)) && members.every(hasSucceeded);
}

function step(status: RolloutStatus, input: RolloutInput): Decision {
  if (status.phase !== 'Progressing') return { status };
  const advance = new Advance(input, status);
  const failure = advance.failure();
  if (failure) {
    const stages = status.stages.length > 0 ? status.stages : advance.stagesAtStart();
    return { status: failed({ ...status, stages }, failure, input) };
  }
  const next = advance.run();
  // Skip the stages for the stable revision, and for one that has already succeeded on every member.
  const proven = status.revision === status.stableRevision || hadSucceeded(input);
  return proven || !next.status.waitingFor ? { status: completed(next.status) } : next;
}

/** The newest revisions, and any older one that is still needed. */
function trimmed(status: RolloutStatus): PastRevision[] {
  const needed = revisionsInUse(status).add(status.revision);
  let room = REVISIONS_KEPT - status.history.filter(({ revision }) => needed.has(revision)).length;
  return status.history.filter(({ revision }) => needed.has(revision) || room-- > 0);
}

/** Which revision each member is to hold. Given the same facts again it returns the same status, until `wakeAt`. */
export function decideRollout(input: RolloutInput): Decision {
  const { previous, current, attempt, members } = input;
  const stopped = previous?.phase === 'Halted' || previous?.phase === 'RolledBack';
  const continues = previous?.revision === current.revision && !(stopped && previous.attempt !== attempt);
  const begun = continues ? { ...previous, attempt } : started(input);
  const placed = new Set(members.map(({ name }) => name));
  const assignments = begun.assignments.filter(({ name }) => placed.has(name));
  const { status, wakeAt } = step(resumed(afterUndo({ ...begun, assignments }, input), input), input);
  return { status: { ...status, history: trimmed(status) }, wakeAt };
}
