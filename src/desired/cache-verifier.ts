import { Injectable } from '@nestjs/common';
import type { Lookup } from '../api/references.js';
import { ClusterRecords } from '../clusters/records.js';
import { type Registration, Registry } from '../clusters/registry.js';
import { isSameJson } from '../core/model/json.js';
import { lookupIn, queryOf } from '../core/references/materials.js';
import { copyKeyOf } from '../core/model/model.js';
import { targetOf } from '../core/rollout/stages.js';
import { providersOf } from '../core/render/templates.js';
import { Hub } from '../kube/hub.js';
import { DesiredState, type ResolvedOwner } from './desired-state.js';
import { OwnerCache, type StoredOwner } from './owner-cache.js';

function versionOf(stored: StoredOwner | undefined, member: string): unknown {
  if (!stored) return undefined;
  const { owner, contentHash, status } = stored;
  const target = targetOf(status?.rollout, member).revision;
  return [owner.uid, owner.generation, owner.deleting, owner.suspend, owner.placement, contentHash, target];
}

function keysOf(lookup: Lookup): unknown {
  return lookup.state === 'found' ? lookup.objects.map(copyKeyOf) : lookup.state;
}

/** Checks the caches against the hub's API server, for the moments when acting on old knowledge would do harm. */
@Injectable()
export class CacheVerifier {
  private running: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly desired: DesiredState,
    private readonly owners: OwnerCache,
    private readonly registry: Registry,
    private readonly records: ClusterRecords,
  ) {}

  /** Resolves once every cache is as new as the hub is now. Callers that arrive together share one pass. */
  catchUp(): Promise<void> {
    this.next ??= this.running.then(async () => {
      this.next = undefined;
      const pass = Promise.all([this.desired.refresh(), this.records.refresh()]);
      this.running = pass.then(
        () => undefined,
        () => undefined,
      );
      await pass;
    });
    return this.next;
  }

  /** Whether the hub still says what `entry` (or its absence) and `registration` say. */
  async confirms(key: string, entry: ResolvedOwner | undefined, registration: Registration): Promise<boolean> {
    const { name } = registration.member;
    const sameOwner = async (ownerKey: string, known: StoredOwner | undefined): Promise<boolean> =>
      isSameJson(versionOf(await this.owners.read(ownerKey), name), versionOf(known, name));
    const living = entry && !entry.owner.deleting ? entry : undefined;
    const checks = await Promise.all([
      sameOwner(key, entry),
      this.registry.read(name).then((fresh) => fresh?.stamp === registration.stamp),
      ...(living ? providersOf(living.owner) : []).map((provider) => sameOwner(provider, this.desired.get(provider))),
      ...(living?.owner.references ?? []).map(async (reference) => {
        // A revision from history does not follow the hub.
        if (!living || living.pinned || !reference.selector) return true;
        return isSameJson(
          keysOf(await this.hub.references.read(queryOf(reference))),
          keysOf(lookupIn(living.materials, reference)),
        );
      }),
    ]);
    // Read last: a CRD is marked as terminating before any of its objects is.
    return checks.every(Boolean) && !(entry?.owner.deleting && (await this.owners.isUninstalling(entry.kind)));
  }
}
