import type { Wanted } from '../../core/model/model.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';

interface Carrier {
  /** By key: the shared copies of its last render, if that succeeded. */
  wanted: Map<string, Wanted>;
  /** The copies that it has handed over at this stamp. */
  handedOver?: { stamp: string; keys: Set<string> };
}

/** The owners that carry shared copies to one member, or may have done so. */
export class Carriers {
  private readonly byOwner = new Map<string, Carrier>();

  keys(): string[] {
    return [...this.byOwner.keys()];
  }

  follow(ownerKey: string, resolved: ResolvedOwner | undefined): void {
    if (!resolved) this.byOwner.delete(ownerKey);
    else if (resolved.owner.withReferences && !this.byOwner.has(ownerKey))
      this.byOwner.set(ownerKey, { wanted: new Map() });
  }

  rendered(ownerKey: string, wanted: readonly Wanted[]): void {
    const shared = wanted.filter((each) => each.shared);
    const carrier = this.byOwner.get(ownerKey);
    if (carrier || shared.length > 0)
      this.byOwner.set(ownerKey, { ...carrier, wanted: new Map(shared.map((each) => [each.key, each])) });
  }

  wantedBy(ownerKey: string, copyKey: string): Wanted | undefined {
    return this.byOwner.get(ownerKey)?.wanted.get(copyKey);
  }

  handOver({ owner, stamp }: ResolvedOwner, copyKey: string): void {
    const carrier = this.byOwner.get(owner.key);
    if (!carrier) return;
    if (carrier.handedOver?.stamp !== stamp) carrier.handedOver = { stamp, keys: new Set() };
    carrier.handedOver.keys.add(copyKey);
  }

  hasHandedOver({ owner, stamp }: ResolvedOwner, copyKey: string): boolean {
    const handedOver = this.byOwner.get(owner.key)?.handedOver;
    return handedOver?.stamp === stamp && handedOver.keys.has(copyKey);
  }
}
