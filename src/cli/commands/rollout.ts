import type { RolloutStatus } from '../../api/v1alpha1/rollout.js';
import { currentRollout, ownerRollback } from '../../core/model/actions.js';
import { fieldOf } from '../../core/model/json.js';
import { Failure } from '../command-error.js';
import { follow } from '../watch.js';
import { type Format, note, printData, say, stateText, Table, type Text } from '../output.js';
import type { CliSession } from '../session.js';
import { type Report, reportOf, waitResultOf } from '../status-view.js';
import { findTarget, nameOf, type CommandTarget } from '../targets.js';

async function withRollout(session: CliSession, words: string[]): Promise<CommandTarget> {
  const target = await findTarget(session, words);
  if (fieldOf(target.object.spec, 'rollout') === undefined)
    throw new Failure(`${nameOf(target.object)} has no spec.rollout, so every member gets a change at once.`);
  return target;
}

/** The rollout of the current revision, if status has one, and how far it is. */
function progressOf(report: Report): { rollout?: RolloutStatus; message: string; end?: true | Failure } {
  const { status } = report;
  const verdict = waitResultOf(report);
  const rollout = status && verdict.reason !== 'NotObserved' ? currentRollout(status) : undefined;
  const stopped = new Failure(`The rollout of ${nameOf(report)} has stopped.`);
  if (!rollout) return { message: verdict.message, end: verdict.state === 'Failed' ? stopped : undefined };
  const { phase, message, revision } = rollout;
  if (phase !== 'Complete') return { rollout, message, end: phase === 'Progressing' ? undefined : stopped };
  // A return to the stable revision is complete before its members are back.
  const behind = verdict.members.find((member) => member.reason === 'Progressing' && member.revision !== revision);
  return behind
    ? { rollout, message: `Waiting for ${behind.name} to get revision ${revision}` }
    : { rollout, message, end: true };
}

function stageRows({ status }: Report, rollout: RolloutStatus): Text[][] {
  return rollout.stages.map(({ name, state, members }) => {
    const updated = status?.clusters?.filter((row) => row.stage === name && row.revision === rollout.revision);
    const waitingFor = rollout.stage === name ? rollout.waitingFor : undefined;
    return [name, stateText(state), `${updated?.length ?? 0}/${members}`, waitingFor ?? '-'];
  });
}

export interface RolloutStatusOptions {
  watch?: boolean;
  timeout?: number;
  output?: Format;
}

export async function rolloutStatus(
  session: CliSession,
  words: string[],
  options: RolloutStatusOptions,
): Promise<void> {
  const { watch, timeout, output } = options;
  const target = await withRollout(session, words);
  let shown = '';
  const show = (report: Report): true | Failure | string => {
    const { rollout, message, end } = progressOf(report);
    if (output) printData(output, rollout ?? {});
    else if (rollout && !watch)
      new Table(['STAGE', 'STATE', 'UPDATED', 'WAITING FOR']).print(stageRows(report, rollout));
    if (!output && message !== shown) say(message);
    shown = message;
    return end ?? message;
  };
  if (watch) await follow(session, target, { timeout, goal: 'rolled out', show });
  else show(reportOf(target.object));
}

export async function rolloutHistory(
  session: CliSession,
  words: string[],
  { output }: { output?: Format },
): Promise<void> {
  const { status } = reportOf((await withRollout(session, words)).object);
  const history = status?.rollout?.history ?? [];
  if (output) return printData(output, history);
  if (history.length === 0) return note('No revision has been stored yet.');
  const membersOn = (revision: string): number =>
    status?.clusters?.filter((row) => row.revision === revision).length ?? 0;
  new Table(['REVISION', 'OUTCOME', 'MEMBERS', 'GENERATION', 'STARTED', 'SOURCE']).print(
    history.map(({ revision, outcome, generation, time, source = '-' }) => [
      revision,
      stateText(outcome),
      String(membersOn(revision)),
      String(generation),
      time,
      source,
    ]),
  );
}

export async function undo(
  session: CliSession,
  words: string[],
  { toRevision }: { toRevision?: string },
): Promise<void> {
  const { kind, object } = await withRollout(session, words);
  const request = ownerRollback(object, crypto.randomUUID(), toRevision);
  if ('refusal' in request) throw new Failure(`${nameOf(object)}: ${request.refusal}`);
  await session.hub.merge(kind, object.metadata, request.patch);
  say(`${nameOf(object)}: ${request.message}`);
}
