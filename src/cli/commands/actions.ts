import type { Action } from '../../api/rest.js';
import { MEMBER_CLUSTER } from '../../api/kinds.js';
import { actionPatch, memberApproval, ownerApproval } from '../../core/model/actions.js';
import { fieldOf } from '../../core/model/json.js';
import { isSuspended } from '../../core/model/member.js';
import { CommandError, note, say } from '../output.js';
import type { CliSession } from '../session.js';
import { findTarget, nameOf } from '../targets.js';

const DONE: Record<Action, string> = { sync: 'will be synced', suspend: 'suspended', resume: 'resumed' };

export async function act(session: CliSession, action: Action, words: string[]): Promise<void> {
  const { kind, object } = await findTarget(session, words, { orMember: action !== 'sync' });
  const changed = await session.hub.merge(kind, object.metadata, actionPatch(action, crypto.randomUUID()));
  if (action === 'resume' && fieldOf(changed.spec, 'suspend') === true) {
    throw new CommandError(
      `${nameOf(object)} stays suspended, as its spec.suspend is true; change that where it is kept.`,
    );
  }
  say(`${nameOf(object)} ${DONE[action]}`);
  if (action === 'sync' && isSuspended(changed)) note('It is suspended, so nothing happens until it is resumed.');
}

export async function approve(session: CliSession, options: { revision?: string }, words: string[]): Promise<void> {
  const { revision } = options;
  const { kind, object } = await findTarget(session, words, { orMember: true });
  const isMember = kind.kind === MEMBER_CLUSTER.kind;
  if (isMember && revision !== undefined) throw new CommandError('A member has no revision; leave out --revision.');
  const approval = isMember ? memberApproval(object) : ownerApproval(object, revision);
  if ('refusal' in approval) throw new CommandError(`${nameOf(object)}: ${approval.refusal}`);
  await session.hub.merge(kind, object.metadata, approval.patch);
  say(`${nameOf(object)}: ${approval.message}`);
}
