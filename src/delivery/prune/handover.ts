import { keysUsedBy, mayCarry } from '../../core/references/carry.js';
import { knownKindOf } from '../../core/known-kinds/known-kinds.js';
import type { DeletionOrder } from '../../core/model/model.js';
import { pruneActionOf } from '../../core/prune/prune.js';
import type { RecordedKind } from '../../core/model/record.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import type { MemberSide, Pass } from '../context.js';
import { type LiveCopy, objectOf } from '../cache/copy-cache.js';

function hasOriginal({ marks }: LiveCopy): boolean {
  return (marks?.origin ?? marks?.source) !== undefined;
}

/** While a kind that has references cannot be listed, it is not known that no other owner uses a carried copy. */
export function mayBeUsedUnseen(
  { member, key }: Pass,
  blind: readonly { kind: RecordedKind }[],
  copy: LiveCopy,
): boolean {
  if (!hasOriginal(copy) || !blind.some(({ kind }) => knownKindOf(kind).references)) return false;
  return member.wants.carriers.keys().some((other) => other !== key);
}

function keysUsedOn({ copies }: MemberSide, ownerKey: string): Set<string> {
  const users = copies.of(ownerKey).filter((copy) => knownKindOf(copy).references && !copy.terminating);
  return new Set(users.flatMap((copy) => keysUsedBy(objectOf(copy))));
}

/**
 * Another user of the copy that a rollout keeps on a revision which is not at hand: history is still being read, as
 * after a restart, or lacks it. Its content is not known, so only leaving the copy as it is keeps to its stages.
 */
export function unreadUserOf({ hub, member, key, registration }: Pass, copy: LiveCopy): string | undefined {
  return member.wants.carriers.keys().find((other) => {
    const entry = other === key ? undefined : hub.desired.viewFor(other, registration);
    if (!entry?.pinned || entry.loaded || member.copies.countOf(other) === 0 || !mayCarry(entry.owner, copy))
      return false;
    return entry.owner.carriesByName
      ? member.wants.ownersOf(copy.key).includes(other)
      : keysUsedOn(member, other).has(copy.key);
  });
}

/** Finds who takes over a copy that one owner lets go of. One serves one removal. */
export class Heirs {
  private usersByKey: Map<string, ResolvedOwner[]> | undefined;

  constructor(private readonly pass: Pass) {}

  /** Another owner that wants the copy. */
  wanting(copy: LiveCopy): ResolvedOwner | undefined {
    const { hub, member, key } = this.pass;
    const heir = member.wants.ownersOf(copy.key).find((other) => other !== key);
    return heir === undefined ? undefined : hub.desired.get(heir);
  }

  /**
   * Another owner that carries references, and has an object on the member that refers to the copy. Its render may be
   * failing or be ahead of the member, and no memory outlives a restart, so the member's own objects are asked.
   */
  using(copy: LiveCopy): ResolvedOwner | undefined {
    const { member } = this.pass;
    if (!hasOriginal(copy)) return undefined;
    this.usersByKey ??= this.findUsers();
    // Two owners that no longer want it would otherwise hand it back and forth.
    return this.usersByKey
      .get(copy.key)
      ?.find((user) => mayCarry(user.owner, copy) && !member.wants.carriers.hasPassedOn(user, copy.key));
  }

  isLeftToDelete(copy: LiveCopy, order: DeletionOrder): boolean {
    return pruneActionOf(copy, order, (this.wanting(copy) ?? this.using(copy)) !== undefined) === 'delete';
  }

  private findUsers(): Map<string, ResolvedOwner[]> {
    const { hub, member, key, registration } = this.pass;
    const users = new Map<string, ResolvedOwner[]>();
    for (const other of member.wants.carriers.keys().sort()) {
      const entry = other === key ? undefined : hub.desired.viewFor(other, registration);
      if (!entry || entry.owner.deleting || hub.desired.actionFor(entry, registration).kind === 'absent') continue;
      for (const used of keysUsedOn(member, other)) users.set(used, [...(users.get(used) ?? []), entry]);
    }
    return users;
  }
}
