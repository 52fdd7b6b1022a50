import { groupKindOf } from '../api/kubernetes.js';
import { type Finding, isFinding, type Owner } from '../core/model/model.js';
import { type KindSource, type Rendered, renderDiscovering } from '../core/render/render.js';
import { needsMemberNamespaces } from '../core/render/templates.js';
import { CHART_PENDING } from '../core/source/templates.js';
import type { ResolvedOwner } from '../desired/desired-state.js';
import type { MemberView, OwnerView } from '../desired/view.js';
import type { Discovery } from '../kube/discovery.js';
import { ignoring } from '../kube/errors.js';
import { WorkQueue } from '../workqueue/work-queue.js';
import type { CopyCache } from './cache/copy-cache.js';
import type { MemberNamespaces } from './cache/namespaces.js';
import type { WantedIndex } from './cache/wanted-index.js';
import type { MemberCharts } from './charts/member-charts.js';

/** How long a chart is waited for: by its own sync, which takes one of the lane's slots, and for another owner's. */
const CHART_WAIT_MS = { own: 300, other: 5000 };
type Purpose = keyof typeof CHART_WAIT_MS;

/** The keys of carried objects, which are known even when a render fails. */
function carriedKeys({ references }: Owner): string[] {
  return references.filter(({ carried }) => carried).map((ref) => `${groupKindOf(ref)}/${ref.namespace}/${ref.name}`);
}

function mayWantCopies(view: OwnerView | undefined): boolean {
  return view !== undefined && view.placed && view.allowed && !view.owner.problem;
}

/** Renders owners for one member, and keeps the index of wanted copies up to date. */
export class Renderer {
  private readonly queue = new WorkQueue({ reconcile: () => this.renderEachOutdated() });
  /** An API group that is down is its users' problem, and must not stop another owner's removal. */
  private readonly kindsThatAnswer: KindSource = {
    peek: (apiVersion, kind) => this.discovery.peek(apiVersion, kind),
    resolve: (apiVersion, kind) => this.discovery.resolve(apiVersion, kind).catch(ignoring(403, 500, 502, 503, 504)),
  };

  constructor(
    private readonly owners: () => MemberView | undefined,
    private readonly discovery: Discovery,
    private readonly charts: MemberCharts,
    private readonly namespaces: MemberNamespaces,
    private readonly copies: CopyCache,
    private readonly wanted: WantedIndex,
  ) {}

  invalidate(key: string): void {
    const owners = this.owners();
    const view = owners?.get(key);
    this.wanted.carriers.follow(key, owners?.latest(key));
    if (mayWantCopies(view)) this.wanted.invalidate(key);
    else this.skip(key, view);
  }

  /** For an owner that wants nothing here. */
  withdraw(key: string): void {
    this.namespaces.forget(key);
    this.charts.forget(key);
    this.wanted.withdraw(key);
  }

  /** Makes the index complete: renders every owner that changed, also those whose own job has not run yet. */
  async renderOutdated(): Promise<void> {
    if (this.wanted.outdatedOwners().length > 0) await this.queue.run('outdated');
  }

  async render(view: OwnerView, owners: MemberView, purpose: Purpose = 'own'): Promise<Rendered | Finding> {
    const { key } = view.owner;
    const changes = this.wanted.changesOf(key);
    const kinds = purpose === 'own' ? this.discovery : this.kindsThatAnswer;
    const own = await this.renderWith(view, owners, kinds, CHART_WAIT_MS[purpose]);
    if (own === CHART_PENDING && purpose === 'own') return own;
    const ahead = view.pinned ? await this.keysAhead(view, owners) : [];
    const outcome = isFinding(own) || ahead.length === 0 ? own : { ...own, spared: [...(own.spared ?? []), ...ahead] };
    if (owners.get(key)?.stamp === view.stamp && this.wanted.changesOf(key) === changes)
      this.wanted.setRendered(key, outcome, isFinding(outcome) ? carriedKeys(view.owner) : ahead);
    return outcome;
  }

  private async renderEachOutdated(): Promise<void> {
    for (const key of this.wanted.outdatedOwners()) {
      if (this.wanted.changesOf(key) === 0) continue;
      const owners = this.owners();
      const view = owners?.get(key);
      if (owners && view && mayWantCopies(view)) await this.render(view, owners, 'other');
      else this.skip(key, view);
    }
  }

  /** What a member that waits for its stage is about to want. Another owner must hand that over, and not delete it. */
  private async keysAhead(view: OwnerView, owners: MemberView): Promise<string[]> {
    const latest = owners.latest(view.owner.key);
    // A lane keeps one chart for each owner.
    const hasChart = [view, latest].some((each) => each?.materials.source?.state === 'chart');
    if (!latest || !view.loaded || view.rollingBack || hasChart) return [];
    const outcome = await this.renderWith(latest, owners, this.kindsThatAnswer, 0);
    return isFinding(outcome) ? [] : outcome.wanted.map(({ key }) => key);
  }

  /** An owner that is held can take over nothing, but its copies stay, and so must what it carried along for them. */
  private skip(key: string, view: OwnerView | undefined): void {
    if (view?.action.kind !== 'hold' || view.owner.deleting || this.copies.countOf(key) === 0) this.withdraw(key);
    else this.wanted.set(key, carriedKeys(view.owner));
  }

  private async renderWith(
    { owner, materials }: ResolvedOwner,
    owners: MemberView,
    kinds: KindSource,
    chartWaitMs: number,
  ): Promise<Rendered | Finding> {
    const { member } = owners.registration;
    const chart = owner.source && (await this.charts.renderFor({ owner, member, materials }, chartWaitMs));
    if (chart && isFinding(chart)) return chart;
    const memberNamespaces = needsMemberNamespaces(owner) ? await this.namespaces.follow(owner.key) : new Map();
    if (isFinding(memberNamespaces)) return memberNamespaces;
    const isPlacedHere = (key: string): boolean => owners.get(key)?.placed === true;
    return renderDiscovering({ owner, member, materials, chart, memberNamespaces, isPlacedHere }, kinds);
  }
}
