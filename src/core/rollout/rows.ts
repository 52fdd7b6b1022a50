import type { RolloutStatus } from '../../api/v1alpha1/rollout.js';
import { STATE_OF_REASON } from '../../api/v1alpha1/status.js';
import { type Row, rowOf } from '../status/aggregate.js';
import type { Finding } from '../model/model.js';
import type { Evidence, Standing } from '../status/member-state.js';
import type { Verdict } from './input.js';
import { targetOf } from './stages.js';

/** Only what a lane has just found counts, never what an earlier leader wrote. */
export function verdictOf({ answer, reachability, result, previous }: Evidence): Verdict {
  const held = answer.kind === 'hold' ? answer.finding : undefined;
  // To a new leader, a member that was unreachable is so until it answers.
  const stillAway = previous?.reason === 'Unreachable' && reachability?.state !== 'reachable';
  if (held?.reason === 'Suspended' || reachability?.state === 'unreachable' || stillAway) return { state: 'away' };
  const finding = held ?? result?.finding;
  if (!finding) return { state: 'unheard' };
  const state = STATE_OF_REASON[finding.reason];
  if (state === 'Succeeded') return { state: 'healthy' };
  if (state === 'Failed') return { state: 'failed', finding };
  if (finding.reason === 'WaitingForDependency' || finding.reason === 'DeletionHeld') return { state: 'blocked' };
  // A member that is about to be called unreachable is passed over, and must not run out of time first.
  return reachability?.state === 'failing' ? { state: 'unheard' } : { state: 'pending', finding };
}

function shown(row: Row, finding: Finding): Row {
  return { ...row, ...rowOf(row.name, finding, row.revision, row.feedback) };
}

/** Puts a member's line in the light of the rollout. Success at an older revision is not success. */
export function underRollout(standing: Standing, rollout: RolloutStatus, stage: string): Standing {
  if (!standing.row) return standing;
  const row = { ...standing.row, stage };
  const { revision, rolledBack } = targetOf(rollout, row.name);
  const { failure, phase, message } = rollout;
  if (revision === rollout.revision) {
    const timedOut = phase === 'Halted' && failure?.cluster === row.name && row.reason === 'Progressing';
    return { ...standing, row: timedOut && !standing.awaited ? shown(row, { reason: 'Unhealthy', message }) : row };
  }
  const uneventful = ['Applied', 'Progressing', 'WaitingForStage', 'RolledBack'].includes(row.reason ?? '');
  if (!uneventful) return { ...standing, row };
  if (rolledBack && (row.revision !== revision || standing.awaited)) {
    const returning = { reason: 'Progressing', message: `Returning to revision ${revision}` } as const;
    return { ...standing, row: shown(row, returning) };
  }
  // Its line does not depend on its lane, so no status write waits for that.
  if (rolledBack) return { row: shown(row, { reason: 'RolledBack', message }) };
  // The wait for health changes with every member, and must not rewrite every line each time.
  const turn = rollout.waitingFor === 'Health' ? `Waiting for its turn in stage ${stage}` : message;
  return { row: shown(row, { reason: 'WaitingForStage', message: turn }) };
}
