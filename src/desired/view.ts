import type { Registration } from '../clusters/registry.js';
import type { Assignment, DesiredAction } from '../core/placement/placement.js';
import type { ResolvedOwner } from './desired-state.js';
import type { History } from './history.js';

interface AtRevision extends ResolvedOwner {
  /** A rollout keeps the member from the owner's current revision. */
  pinned?: boolean;
  /** The member is on its way back from a revision that failed. */
  rollingBack?: boolean;
}

/** An owner as one member is to hold it. */
export interface OwnerView extends AtRevision {
  placed: boolean;
  /** The member takes owners from this one's namespace. */
  allowed: boolean;
  action: DesiredAction;
  /** What a sync works from. A result counts only while its basis is the current one. */
  basis: string;
}

/** The desired state as one member sees it. */
export interface MemberView {
  name: string;
  registration: Registration;
  get(key: string): OwnerView | undefined;
  /** The owner by its present spec, whichever revision this member is on. */
  latest(key: string): ResolvedOwner | undefined;
  dependentsOf(key: string): ResolvedOwner[];
}

/** The owner itself, unless a rollout keeps the member on another revision. */
export function atAssignedRevision(resolved: ResolvedOwner, assignment: Assignment, history: History): AtRevision {
  const { owner, stamp } = resolved;
  const { placed, revision, rolledBack } = assignment;
  if (!owner.rollout || owner.problem || !placed || (revision === resolved.revision && resolved.loaded))
    return resolved;
  const { past, fault } = revision === undefined ? {} : history.get(resolved, revision);
  if (revision === undefined || !past) {
    const message = `${fault}; the copies are left as they are`;
    const problem = fault === undefined ? undefined : ({ reason: 'RenderFailed', message } as const);
    return { ...resolved, owner: { ...owner, problem }, stamp: `${stamp}@`, loaded: false, pinned: true };
  }
  const { uid, generation, suspend, placement, rollout } = owner;
  // Orphan is a wish to keep copies, which must hold on every member at once.
  const policy = { ...past.owner.policy, deletion: owner.policy.deletion };
  return {
    ...resolved,
    owner: { ...past.owner, uid, generation, suspend, placement, rollout, policy },
    materials: past.materials,
    revision,
    stamp: `${stamp}@${revision}`,
    loaded: true,
    pinned: true,
    rollingBack: rolledBack,
  };
}
