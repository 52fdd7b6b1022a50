import { groupKindOf } from '../../api/kubernetes.js';
import { isSameJson } from '../model/json.js';
import { type Copy, describe, type Finding, type Owner, type Wanted } from '../model/model.js';

/** An owner that carries a copy. `pinned`: a rollout keeps the member from that owner's current revision. */
export interface SharingOwner {
  owner: string;
  wanted: Wanted;
  pinned?: boolean;
}

function precedence({ pinned, wanted: { shared } }: SharingOwner): number[] {
  const version = shared?.version ?? 0;
  return [Number(!pinned), pinned ? version : -version, Number(shared?.usersLabel === undefined)];
}

/**
 * The content that all who carry a copy write, or they would undo each other. The oldest that a rollout holds it at
 * comes first, so that no user takes it past another's stages, and among equals the one that has labels for its users.
 */
export function agreedAmong(own: SharingOwner, others: readonly SharingOwner[]): Wanted | Finding {
  const precedes = (a: SharingOwner, b: SharingOwner): boolean =>
    (precedence(a)
      .map((each, index) => each - (precedence(b)[index] ?? 0))
      .find(Boolean) ?? 0) < 0;
  const first = others
    .filter(({ wanted }) => wanted.shared?.origin === own.wanted.shared?.origin)
    .reduce((best, other) => (precedes(other, best) ? other : best), own);
  const contentOf = ({ wanted }: SharingOwner): object => ({ ...wanted.object, metadata: undefined });
  if (!first.pinned || isSameJson(contentOf(first), contentOf(own))) return first.wanted;
  const { kind, metadata } = own.wanted.object;
  const { reason, message } = keptByRolloutOf(first.owner);
  return { reason, message: `${describe(kind, metadata)}: ${message}` };
}

export function keptByRolloutOf(owner: string): Finding {
  return { reason: 'WaitingForDependency', message: `waiting for the rollout of ${owner}, which also carries it` };
}

/** Whether this hub object can be among the owner's `resources`, under its own name. */
export function mayDeliver({ references }: Owner, original: string): boolean {
  return references.some((reference) => {
    const { carried, namespace, name, targetName = name } = reference;
    const prefix = `${groupKindOf(reference)}/${namespace}/`;
    return !carried && targetName === name && (name ? original === prefix + name : original.startsWith(prefix));
  });
}

/** What an owner that carries a copy reports while another, which delivers it itself, has other content there. */
export function lentWithOtherContent({ marks }: Copy): Finding {
  const message = `is delivered by ${marks?.owner}; waiting for its content to be that of the hub's object`;
  return { reason: 'WaitingForDependency', message };
}
