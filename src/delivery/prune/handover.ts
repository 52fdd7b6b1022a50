import { knownKindOf } from '../../core/known-kinds/known-kinds.js';
import type { DeletionOrder } from '../../core/model/model.js';
import { pruneActionOf } from '../../core/prune/prune.js';
import { keysUsedBy, mayCarry } from '../../core/references/carry.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import type { MemberView, OwnerView } from '../../desired/view.js';
import { type CopyCache, type LiveCopy, objectOf, type UnlistableKind } from '../cache/copy-cache.js';
import type { WantedIndex } from '../cache/wanted-index.js';

function hasOriginal({ marks }: LiveCopy): boolean {
  return (marks?.origin ?? marks?.source) !== undefined;
}

/** Finds the other owners that use one owner's copies. It remembers what it finds, so one serves one decision. */
export class Handover {
  private usersByKey: Map<string, OwnerView[]> | undefined;

  constructor(
    private readonly key: string,
    private readonly owners: MemberView,
    private readonly copies: CopyCache,
    private readonly wanted: WantedIndex,
  ) {}

  /** Another owner that wants the copy. */
  wanting(copy: LiveCopy): ResolvedOwner | undefined {
    return this.owners.latest(this.wanted.ownersOf(copy.key).find((other) => other !== this.key) ?? '');
  }

  /** Who takes the copy over when this owner lets go of it. */
  nextOwnerOf(copy: LiveCopy): ResolvedOwner | undefined {
    return this.wanting(copy) ?? this.using(copy);
  }

  isLeftToDelete(copy: LiveCopy, order: DeletionOrder): boolean {
    return pruneActionOf(copy, order, this.nextOwnerOf(copy) !== undefined) === 'delete';
  }

  /** While a kind that has references cannot be listed, it is not known that no other owner uses a carried copy. */
  mayBeUsedUnseen(copy: LiveCopy, unlistable: readonly UnlistableKind[]): boolean {
    const isHidden = hasOriginal(copy) && unlistable.some(({ kind }) => knownKindOf(kind).references);
    return isHidden && this.otherCarriers().length > 0;
  }

  /**
   * Another user of the copy that a rollout keeps on a revision which is not at hand: history is still being read, as
   * after a restart, or lacks it. Its content is not known, so only leaving the copy as it is keeps to its stages.
   */
  unreadUserOf(copy: LiveCopy): string | undefined {
    return this.otherCarriers().find((other) => {
      const view = this.owners.get(other);
      if (!view?.pinned || view.loaded || this.copies.countOf(other) === 0 || !mayCarry(view.owner, copy)) return false;
      return view.owner.carriesByName
        ? this.wanted.ownersOf(copy.key).includes(other)
        : this.keysUsedBy(other).has(copy.key);
    });
  }

  /**
   * Another owner that carries references, and has an object on the member that refers to the copy. Its render may be
   * failing or be ahead of the member, and no memory outlives a restart, so the member's own objects are asked.
   */
  private using(copy: LiveCopy): OwnerView | undefined {
    if (!hasOriginal(copy)) return undefined;
    this.usersByKey ??= this.findUsers();
    // Two owners that no longer want it would otherwise hand it back and forth.
    return this.usersByKey
      .get(copy.key)
      ?.find((user) => mayCarry(user.owner, copy) && !this.wanted.carriers.hasHandedOver(user, copy.key));
  }

  private findUsers(): Map<string, OwnerView[]> {
    const users = new Map<string, OwnerView[]>();
    for (const other of this.otherCarriers().sort()) {
      const view = this.owners.get(other);
      if (!view || view.owner.deleting || view.action.kind === 'absent') continue;
      for (const used of this.keysUsedBy(other)) users.set(used, [...(users.get(used) ?? []), view]);
    }
    return users;
  }

  private otherCarriers(): string[] {
    return this.wanted.carriers.keys().filter((other) => other !== this.key);
  }

  private keysUsedBy(ownerKey: string): Set<string> {
    const users = this.copies.of(ownerKey).filter((copy) => knownKindOf(copy).references && !copy.terminating);
    return new Set(users.flatMap((copy) => keysUsedBy(objectOf(copy))));
  }
}
