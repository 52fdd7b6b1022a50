import { Injectable } from '@nestjs/common';
import { NAMESPACE } from '../api/kinds.js';
import type { Labels } from '../api/kubernetes.js';
import { FINALIZER } from '../api/marks.js';
import { type Registration, Registry } from '../clusters/registry.js';
import { isSameJson } from '../core/model/json.js';
import { plainHash } from '../core/model/marks.js';
import { isLoaded, type Materials, NO_MATERIALS } from '../core/references/materials.js';
import type { Member, Owner } from '../core/model/model.js';
import { type DesiredAction, desiredActionOf } from '../core/placement/placement.js';
import { renderedFrom } from '../core/render/revision.js';
import { revisionsInUse, targetOf } from '../core/rollout/stages.js';
import { providersOf } from '../core/render/templates.js';
import { Hub } from '../kube/hub.js';
import { Informer } from '../kube/informer.js';
import { SourceContents } from '../sources/render/contents.js';
import { ChartRenders } from '../charts/chart-renders.js';
import { DigestKey } from '../coordination/digest-key.js';
import { EventEmitter } from '../telemetry/events.js';
import { History } from './history.js';
import { MaterialsFeed } from './materials-feed.js';
import { OwnerCache, type StoredOwner } from './owner-cache.js';
import { viewOf } from './view.js';

/** An owner with everything that it is rendered from, as of one moment. */
export interface ResolvedOwner extends StoredOwner {
  materials: Materials;
  revision: string;
  /** Every reference has been read, so `revision` is final. */
  loaded: boolean;
  hasFinalizer: boolean;
  /** Changes with anything on the owner's side that a sync works from. */
  stamp: string;
  /** When the stamp last changed, by `performance.now()`. */
  changedAt: number;
  /** In a member's view: a rollout keeps the member from the owner's current revision. */
  pinned?: boolean;
  /** In a member's view: it is on its way back from a revision that failed. */
  returning?: boolean;
}

/** A result counts only while the basis that it was found on is the current one. */
export function basisOf(entry: ResolvedOwner, registration: Registration): string {
  return `${entry.stamp}.${registration.stamp}`;
}

/**
 * Says what each member should hold. It runs on every replica. `change` means that an answer may differ (for `members`
 * alone, if given), or that the owner is gone; `touch` is any other edit of the hub object, such as its status.
 */
@Injectable()
export class DesiredState extends EventEmitter<{
  change: [key: string, members?: ReadonlySet<string>];
  touch: [key: string];
}> {
  private readonly entries = new Map<string, ResolvedOwner>();
  private readonly feeds = new Map<string, MaterialsFeed>();
  /** By owner: those that name it, as a dependency or a provider. */
  private readonly namedBy = new Map<string, Set<string>>();
  private namespaces: Informer<{ name: string; labels: Labels }> | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly cache: OwnerCache,
    private readonly key: DigestKey,
    private readonly registry: Registry,
    private readonly history: History,
    private readonly contents: SourceContents,
    private readonly charts: ChartRenders,
  ) {
    super();
    cache.on('owner', (ownerKey, stored) => this.store(ownerKey, stored));
    cache.on('crd', (kind) => this.announce(({ owner }) => owner.kind === kind));
    history.on('change', (ownerKey) => this.emit('change', ownerKey));
    charts.on('change', (ownerKey) => {
      const entry = this.entries.get(ownerKey);
      if (entry?.owner.withReferences) this.resolve(entry);
    });
    key.on('change', () => this.all().forEach((entry) => this.resolve(entry)));
    // First, so that no lane renders for a changed member before it is known what its objects refer to.
    registry.prependListener('change', () => {
      for (const entry of this.all()) if (entry.owner.withReferences) this.resolve(entry);
    });
  }

  async start(): Promise<void> {
    this.namespaces ??= new Informer(this.hub, NAMESPACE, {
      metadataOnly: true,
      keep: ({ metadata }) => ({ name: metadata.name, labels: metadata.labels ?? {} }),
      onChange: (now, before): void => {
        const matters = this.registry.all().some(({ member }) => member.allowedHubNamespaces);
        if (now && matters && !isSameJson(now, before)) this.announce(({ owner }) => owner.namespace === now.name);
      },
    });
    await Promise.all([this.namespaces.ready(), this.key.start(), this.charts.releases.start()]);
    await this.cache.start();
  }

  stop(): void {
    this.namespaces?.stop();
    this.charts.releases.stop();
    this.cache.stop();
    for (const feed of this.feeds.values()) feed.close();
  }

  /** Afterwards every answer is at least as new as the hub was when this was called. */
  async refresh(): Promise<void> {
    await Promise.all([
      this.cache.refresh(),
      this.registry.refresh(),
      this.namespaces?.refresh(),
      this.charts.releases.refresh(),
    ]);
    await this.hub.references.refresh();
  }

  get(key: string): ResolvedOwner | undefined {
    return this.entries.get(key);
  }

  /** The owner as this member is to hold it. */
  viewOf(entry: ResolvedOwner, { member }: Registration): ResolvedOwner {
    return viewOf(entry, member, this.history);
  }

  viewFor(key: string, registration: Registration): ResolvedOwner | undefined {
    const entry = this.entries.get(key);
    return entry && this.viewOf(entry, registration);
  }

  all(): ResolvedOwner[] {
    return [...this.entries.values()];
  }

  dependentsOf(key: string): ResolvedOwner[] {
    const naming = [...(this.namedBy.get(key) ?? [])].flatMap((other) => this.entries.get(other) ?? []);
    return naming.filter(({ owner }) => owner.dependsOn.includes(key));
  }

  hubNamespaceLabels({ namespace }: Owner): Labels | undefined {
    return namespace === undefined ? {} : this.namespaces?.get({ name: namespace })?.labels;
  }

  actionFor(entry: ResolvedOwner, { member }: Registration): DesiredAction {
    return desiredActionOf(entry.owner, member, {
      hubNamespaceLabels: this.hubNamespaceLabels(entry.owner),
      prepared: entry.loaded && entry.hasFinalizer,
      uninstalling: this.cache.crdOf(entry.kind)?.terminating ?? true,
    });
  }

  private store(key: string, stored: StoredOwner | undefined): void {
    const before = this.entries.get(key);
    // A problem outside the content, as in a placement's selector, keeps the feed closed until it is mended.
    const isSame =
      before && before.contentHash === stored?.contentHash && !before.owner.problem === !stored.owner.problem;
    const replacedFeed = isSame ? undefined : this.feeds.get(key);
    if (!isSame) this.link(key, before?.owner, stored?.owner);
    if (stored) {
      this.resolve(stored);
    } else {
      this.entries.delete(key);
      this.history.release(key, undefined);
      this.emit('change', key);
    }
    // Only after the new feed has been read, so that a watch that both need stays up.
    replacedFeed?.close();
    if (before?.stamp === this.entries.get(key)?.stamp) return;
    for (const other of this.namedBy.get(key) ?? []) {
      const entry = this.entries.get(other);
      if (entry) this.resolve(entry);
    }
  }

  private link(key: string, before: Owner | undefined, now: Owner | undefined): void {
    const named = (owner: Owner | undefined): string[] => (owner ? [...owner.dependsOn, ...providersOf(owner)] : []);
    for (const other of named(before)) {
      if (this.namedBy.get(other)?.delete(key) && this.namedBy.get(other)?.size === 0) this.namedBy.delete(other);
    }
    for (const other of named(now)) this.namedBy.set(other, (this.namedBy.get(other) ?? new Set()).add(key));

    const onChange = (): void => {
      const entry = this.entries.get(key);
      if (entry) this.resolve(entry);
    };
    const parts = { references: this.hub.references, contents: this.contents, charts: this.charts };
    const feed = now && MaterialsFeed.open(now, parts, onChange);
    if (feed) this.feeds.set(key, feed);
    else this.feeds.delete(key);
  }

  private membersFor({ withReferences }: Owner): Member[] {
    return withReferences ? this.registry.all().map(({ member }) => member) : [];
  }

  private resolve(stored: StoredOwner): void {
    const { owner, metadata, contentHash, syncRequest } = stored;
    const before = this.entries.get(owner.key);
    const materials = this.feeds.get(owner.key)?.current(owner, this.membersFor(owner)) ?? NO_MATERIALS;
    const revision = this.key.hash([owner.key, contentHash, renderedFrom(owner, materials)], 8);
    const providers = providersOf(owner).map((key) => this.entries.get(key)?.owner);
    const versions = [owner, ...providers].map(
      (each) => each && [each.uid, each.generation, each.deleting, each.placement],
    );
    const stamp = plainHash([versions, revision, owner.suspend, syncRequest], 12);
    const hasFinalizer = metadata.finalizers?.includes(FINALIZER) ?? false;
    const loaded = isLoaded(materials);
    const changedAt = before?.stamp === stamp ? before.changedAt : performance.now();
    this.entries.set(owner.key, { ...stored, materials, revision, loaded, hasFinalizer, stamp, changedAt });
    if (before?.loaded && before.revision !== revision && revisionsInUse(stored.status?.rollout).has(before.revision))
      this.history.remember(before.revision, before);
    this.history.release(owner.key, stored);
    if (before?.stamp !== stamp || before.hasFinalizer !== hasFinalizer) return void this.emit('change', owner.key);
    const moved = owner.rollout && this.movedMembers(before, stored);
    if (moved?.size) this.emit('change', owner.key, moved);
    else this.emit('touch', owner.key);
  }

  /** The members that a step of the rollout has given another revision. */
  private movedMembers(before: StoredOwner, now: StoredOwner): Set<string> {
    const hasMoved = (name: string): boolean =>
      targetOf(before.status?.rollout, name).revision !== targetOf(now.status?.rollout, name).revision;
    return new Set(this.registry.all().flatMap(({ member }) => (hasMoved(member.name) ? member.name : [])));
  }

  private announce(affects: (entry: ResolvedOwner) => boolean): void {
    for (const entry of this.all()) if (affects(entry)) this.emit('change', entry.owner.key);
  }
}
