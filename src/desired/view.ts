import type { Member } from '../core/model/model.js';
import { isPlaced } from '../core/placement/placement.js';
import { targetOf } from '../core/rollout/stages.js';
import type { ResolvedOwner } from './desired-state.js';
import type { History } from './history.js';

/** An owner as one member is to hold it: the entry itself, unless a rollout keeps the member on another revision. */
export function viewOf(entry: ResolvedOwner, member: Member, history: History): ResolvedOwner {
  const { owner, status } = entry;
  if (!owner.rollout || owner.problem || !isPlaced(owner, member)) return entry;
  const { revision, rolledBack: returning } = targetOf(status?.rollout, member.name);
  if (revision === entry.revision && entry.loaded) return entry;
  const { past, fault } = revision === undefined ? {} : history.get(entry, revision);
  if (revision === undefined || !past) {
    const message = `${fault}; the copies are left as they are`;
    const problem = fault === undefined ? undefined : ({ reason: 'RenderFailed', message } as const);
    return { ...entry, owner: { ...owner, problem }, stamp: `${entry.stamp}@`, loaded: false, pinned: true };
  }
  const { uid, generation, suspend, placement, rollout } = owner;
  // Orphan is a wish to keep copies, which must hold on every member at once.
  const policy = { ...past.owner.policy, deletion: owner.policy.deletion };
  return {
    ...entry,
    owner: { ...past.owner, uid, generation, suspend, placement, rollout, policy },
    materials: past.materials,
    revision,
    stamp: `${entry.stamp}@${revision}`,
    loaded: true,
    pinned: true,
    returning,
  };
}
