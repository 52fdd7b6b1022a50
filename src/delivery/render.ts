import { NAMESPACE } from '../api/kinds.js';
import { groupKindOf, type Labels } from '../api/kubernetes.js';
import type { Registration } from '../clusters/registry.js';
import { isSameJson } from '../core/model/json.js';
import { type Finding, isFinding, type Owner } from '../core/model/model.js';
import { isAllowed, isPlaced } from '../core/placement/placement.js';
import { type KindSource, type Rendered, renderDiscovering } from '../core/render/render.js';
import { CHART_PENDING } from '../core/source/templates.js';
import { needsMemberNamespaces } from '../core/render/templates.js';
import type { DesiredState, ResolvedOwner } from '../desired/desired-state.js';
import type { KubeClient } from '../kube/client.js';
import type { Discovery } from '../kube/discovery.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { Informer } from '../kube/informer.js';
import { Carriers } from './cache/carriers.js';
import type { MemberCharts } from './charts/member-charts.js';

/** How long a chart is waited for: by its own sync, which takes one of the lane's places, and before a removal. */
const CHART_PATIENCE_MS = { sync: 300, settle: 5000 };

export interface WantsOptions {
  charts: MemberCharts;
  client: KubeClient;
  discovery: Discovery;
  desired: DesiredState;
  registration(): Registration | undefined;
  hasCopies(ownerKey: string): boolean;
  /** The member's namespaces changed in a way that may matter to this owner. */
  onNamespaces(ownerKey: string): void;
  /** Another owner began or ceased to want a copy that this one wants. */
  onNeighbour(ownerKey: string): void;
  /** What the owner wants may have changed. */
  onWants(ownerKey: string): void;
}

interface MemberNamespace {
  name: string;
  labels: Labels;
  terminating: boolean;
}

/** The keys of carried objects, which are known even when a render fails. */
function carriedKeys({ references }: Owner): string[] {
  return references.filter(({ carried }) => carried).map((ref) => `${groupKindOf(ref)}/${ref.namespace}/${ref.name}`);
}

/** An object of a kind that is not served has no key yet, and could be any copy. */
function keptBesidesWanted({ unserved, inPlace, hooks = [], spared = [] }: Rendered): Set<string> | 'all' {
  return unserved.length > 0 ? 'all' : new Set([...[...inPlace, ...hooks].map(({ key }) => key), ...spared]);
}

/** Renders owners for one member, and knows which owners want each copy there. */
export class Wants {
  /** Counts changes of the member's namespaces, so that a plan can tell that it is out of date. */
  namespacesVersion = 0;
  readonly carriers = new Carriers();

  private readonly keysByOwner = new Map<string, string[]>();
  private readonly ownersByKey = new Map<string, string[]>();
  /** Owners that changed since they were last rendered, with a count of the changes. */
  private readonly outdated = new Map<string, number>();
  /** By owner: the copies that its last render keeps without wanting them. */
  private readonly alsoKept = new Map<string, ReadonlySet<string> | 'all'>();
  private readonly awaitingChart = new Set<string>();
  private readonly followingNamespaces = new Set<string>();
  private namespaces: Informer<MemberNamespace> | undefined;
  private settling: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: WantsOptions) {}

  stop(): void {
    this.namespaces?.stop();
    this.options.charts.stop();
  }

  invalidate(ownerKey: string): void {
    this.options.onWants(ownerKey);
    this.carriers.follow(ownerKey, this.options.desired.get(ownerKey));
    if (this.candidate(ownerKey)) this.outdated.set(ownerKey, (this.outdated.get(ownerKey) ?? 0) + 1);
    else this.standDown(ownerKey);
  }

  /** For an owner that wants nothing here. */
  withdraw(ownerKey: string): void {
    this.outdated.delete(ownerKey);
    this.alsoKept.delete(ownerKey);
    this.awaitingChart.delete(ownerKey);
    this.followingNamespaces.delete(ownerKey);
    this.options.charts.forget(ownerKey);
    this.carriers.rendered(ownerKey, []);
    this.index(ownerKey, []);
  }

  /** As last rendered. Call `settle` first where it must be complete. */
  ownersOf(copyKey: string): readonly string[] {
    return this.ownersByKey.get(copyKey) ?? [];
  }

  /** Whether the owner's last render wants the copy, or at least does not give it up. */
  keeps(ownerKey: string, copyKey: string): boolean {
    const kept = this.alsoKept.get(ownerKey);
    return this.ownersOf(copyKey).includes(ownerKey) || kept === 'all' || (kept?.has(copyKey) ?? false);
  }

  /** Whether the owner is known to be done with a copy that nobody else wants. */
  isDropped(ownerKey: string, copyKey: string): boolean {
    if (this.ownersByKey.has(copyKey) || this.outdated.has(ownerKey)) return false;
    const kept = this.alsoKept.get(ownerKey);
    return kept !== 'all' && !kept?.has(copyKey);
  }

  /** Whether what the owner wants now is still to be found out. */
  isUnrendered(ownerKey: string): boolean {
    return this.outdated.has(ownerKey) || this.awaitingChart.has(ownerKey);
  }

  /** Renders every owner that changed, also those whose own job has not run yet. */
  settle(): Promise<void> {
    const settled = this.settling.then(async () => {
      for (const key of [...this.outdated.keys()]) {
        if (!this.outdated.has(key)) continue;
        const candidate = this.candidate(key);
        if (candidate) await this.render(...candidate, this.kindsThatAnswer(), 'settle');
        else this.standDown(key);
      }
    });
    this.settling = settled.catch(() => undefined);
    return settled;
  }

  async refreshNamespaces(): Promise<void> {
    await this.namespaces?.refresh();
  }

  async render(
    entry: ResolvedOwner,
    registration: Registration,
    kinds: KindSource = this.options.discovery,
    purpose: keyof typeof CHART_PATIENCE_MS = 'sync',
  ): Promise<Rendered | Finding> {
    const { key } = entry.owner;
    const changes = this.outdated.get(key);
    const own = await this.renderWithDiscovery(entry, registration, kinds, CHART_PATIENCE_MS[purpose]);
    if (own === CHART_PENDING && purpose === 'sync') return own;
    const ahead = entry.pinned ? await this.keysAhead(entry, registration) : [];
    const outcome = isFinding(own) || ahead.length === 0 ? own : { ...own, spared: [...(own.spared ?? []), ...ahead] };
    // A failed render gives up nothing.
    const keys = isFinding(outcome)
      ? [...new Set([...(this.keysByOwner.get(key) ?? []), ...carriedKeys(entry.owner)])]
      : [...outcome.wanted.map((wanted) => wanted.key), ...ahead];
    const current =
      this.options.desired.viewFor(key, registration)?.stamp === entry.stamp && this.outdated.get(key) === changes;
    if (current) {
      this.outdated.delete(key);
      if (own === CHART_PENDING) this.awaitingChart.add(key);
      else this.awaitingChart.delete(key);
      this.carriers.rendered(key, isFinding(outcome) ? [] : outcome.wanted);
      const kept = isFinding(outcome) ? 'all' : keptBesidesWanted(outcome);
      if (kept === 'all' || kept.size > 0) this.alsoKept.set(key, kept);
      else this.alsoKept.delete(key);
      this.index(key, keys);
    }
    return outcome;
  }

  /** What a member that waits for its stage is about to want. Another owner must hand that over, and not delete it. */
  private async keysAhead(view: ResolvedOwner, registration: Registration): Promise<string[]> {
    const current = this.options.desired.get(view.owner.key);
    // A lane keeps one chart for each owner.
    const hasChart = [view, current].some((entry) => entry?.materials.source?.state === 'chart');
    if (!current || !view.loaded || view.returning || hasChart) return [];
    const outcome = await this.renderWithDiscovery(current, registration, this.kindsThatAnswer(), 0);
    return isFinding(outcome) ? [] : outcome.wanted.map(({ key }) => key);
  }

  /** An owner that is held can inherit nothing, but its copies stay, and so must what it carried along for them. */
  private standDown(ownerKey: string): void {
    const registration = this.options.registration();
    const entry = registration && this.options.desired.viewFor(ownerKey, registration);
    const held = entry && registration && this.options.desired.actionFor(entry, registration).kind === 'hold';
    if (!held || entry.owner.deleting || !this.options.hasCopies(ownerKey)) return this.withdraw(ownerKey);
    this.outdated.delete(ownerKey);
    this.index(ownerKey, carriedKeys(entry.owner));
  }

  /** An API group that is down is its users' problem, and must not stop another owner's removal. */
  private kindsThatAnswer(): KindSource {
    const { discovery } = this.options;
    return {
      peek: (apiVersion, kind) => discovery.peek(apiVersion, kind),
      resolve: (apiVersion, kind) => discovery.resolve(apiVersion, kind).catch(ignoring(403, 500, 502, 503, 504)),
    };
  }

  /** What to render from, if the owner may want anything here. */
  private candidate(ownerKey: string): [ResolvedOwner, Registration] | undefined {
    const { desired } = this.options;
    const registration = this.options.registration();
    const entry = registration && desired.viewFor(ownerKey, registration);
    if (!entry || !registration || entry.owner.problem || !isPlaced(entry.owner, registration.member)) return undefined;
    const labels = desired.hubNamespaceLabels(entry.owner) ?? {};
    return isAllowed(entry.owner, registration.member, labels) ? [entry, registration] : undefined;
  }

  private async renderWithDiscovery(
    entry: ResolvedOwner,
    { member }: Registration,
    kinds: KindSource,
    patienceMs: number,
  ): Promise<Rendered | Finding> {
    const { desired, charts } = this.options;
    const { owner, materials } = entry;
    const chart = owner.source && (await charts.renderFor(entry, member, patienceMs));
    if (chart && isFinding(chart)) return chart;
    const memberNamespaces = await this.namespacesFor(owner);
    if (isFinding(memberNamespaces)) return memberNamespaces;
    const isPlacedHere = (key: string): boolean =>
      [desired.get(key)].some((other) => other && isPlaced(other.owner, member));
    return renderDiscovering({ owner, member, materials, chart, memberNamespaces, isPlacedHere }, kinds);
  }

  private async namespacesFor(owner: Owner): Promise<Map<string, Labels> | Finding> {
    if (!needsMemberNamespaces(owner)) return new Map();
    this.followingNamespaces.add(owner.key);
    this.namespaces ??= new Informer(this.options.client, NAMESPACE, {
      metadataOnly: true,
      keep: ({ metadata: { name, labels = {}, deletionTimestamp } }) => ({
        name,
        labels,
        terminating: Boolean(deletionTimestamp),
      }),
      onChange: (now, before) => void (isSameJson(now, before) || this.namespacesChanged()),
      onHealth: () => this.namespacesChanged(),
    });
    try {
      await this.namespaces.ready();
    } catch (error) {
      if (hasCode(error, 403))
        return { reason: 'Rejected', message: `Cannot list the member's namespaces: ${error.message}` };
      throw error;
    }
    const living = this.namespaces.values().filter(({ terminating }) => !terminating);
    return new Map(living.map(({ name, labels }) => [name, labels]));
  }

  private namespacesChanged(): void {
    this.namespacesVersion++;
    for (const key of this.followingNamespaces) {
      this.invalidate(key);
      this.options.onNamespaces(key);
    }
  }

  private index(ownerKey: string, keys: string[]): void {
    this.options.onWants(ownerKey);
    const before = new Set(this.keysByOwner.get(ownerKey));
    // Both lists are stored as copies, since an array that was built by spreading keeps room to grow.
    if (keys.length > 0) this.keysByOwner.set(ownerKey, keys.slice());
    else this.keysByOwner.delete(ownerKey);
    for (const key of before.symmetricDifference(new Set(keys))) {
      const others = this.ownersOf(key).filter((other) => other !== ownerKey);
      const owners = before.has(key) ? others : [...others, ownerKey].toSorted();
      if (owners.length > 0) this.ownersByKey.set(key, owners);
      else this.ownersByKey.delete(key);
      for (const other of others) this.options.onNeighbour(other);
    }
  }
}
