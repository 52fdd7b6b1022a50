import type { OwnerDiff } from '../api/inspection.js';
import type { Action, PlacementDetail } from '../api/rest.js';
import type { ClusterStatus } from '../api/v1alpha1/status.js';
import { type Client, pathOf } from './client.js';
import { diffView } from './diff-view.js';
import { badge, button, type Child, facts, failure, fill, fillIfChanged, h } from './dom.js';
import type { Selection } from './grid.js';
import { Approval, cause, entryList, heading, type PanelView, postAction } from './panel-parts.js';
import type { Owner } from './table.js';

/** One owner: on one member with its diff, or on all of them. */
export class OwnerPanel implements PanelView {
  readonly elements: HTMLElement[];
  private readonly path: string;
  private readonly approval: Approval;
  private readonly status = h('section');
  private readonly stages = h('section');
  private readonly members = h('section');
  private readonly diff = h('div');
  private readonly outcome = h('p', { role: 'status', class: 'muted' });
  private readonly sync = button('Sync', () => void this.act('sync'), { class: 'primary', disabled: '' });
  private readonly pause = button('Suspend', () => void this.act(this.suspended ? 'resume' : 'suspend'), {
    disabled: '',
  });
  private suspended = false;
  /** The status entry that the displayed diff was read for. */
  private compared = '';
  private comparisons = 0;

  constructor(
    private readonly client: Client,
    private readonly owner: Owner,
    private readonly member: string | undefined,
    private readonly open: (selection: Selection) => void,
  ) {
    const { kind, plural, namespace, name } = owner;
    this.path = pathOf(...(namespace ? ['namespaces', namespace] : []), plural, name);
    this.approval = new Approval(client, this.path);
    this.elements = [
      heading(kind, namespace ? `${namespace} / ${name}` : name),
      this.status,
      this.approval.element,
      h('section', {}, h('div', { class: 'actions' }, this.sync, this.pause), this.outcome),
      this.stages,
      this.members,
    ];
  }

  async refresh(): Promise<void> {
    try {
      this.show(await this.client.call<PlacementDetail>(this.path));
    } catch (error) {
      fillIfChanged(this.status, failure(error));
    }
  }

  private show(placement: PlacementDetail): void {
    this.suspended = placement.suspended;
    this.pause.textContent = placement.suspended ? 'Resume' : 'Suspend';
    this.sync.disabled = this.pause.disabled = !placement.mayAct;
    if (!placement.mayAct) fillIfChanged(this.outcome, 'Actions need the right to patch this object.');

    this.approval.show(placement.mayApprove, { revision: placement.revision ?? '' });
    this.stages.hidden = !placement.rollout;
    fillIfChanged(this.stages, ...stagesView(placement));

    const entry = placement.clusters.find(({ name }) => name === this.member);
    fillIfChanged(this.status, ...(entry ? entryView(entry) : overallView(placement)));
    if (entry) return this.showDiff(entry, placement.revision);
    this.compared = '';
    const entries = placement.clusters.map(({ name, ...rest }) => ({
      ...rest,
      title: name,
      open: (): void => this.open({ owner: this.owner, member: name }),
    }));
    fillIfChanged(this.members, h('h3', {}, 'Members'), ...entryList(entries));
  }

  /** A diff reads the member, so it is repeated only when the status changes or the user asks. */
  private showDiff(entry: ClusterStatus, revision: string | undefined): void {
    const basis = JSON.stringify([entry, revision]);
    if (basis === this.compared) return;
    if (this.compared === '') {
      const again = button('Compare again', () => void this.compare(entry.name), { class: 'link' });
      fill(this.diff, h('p', { class: 'muted' }, 'Comparing…'));
      const title = h('h3', {}, `Live on ${entry.name} (−) against wanted (+)`);
      fill(this.members, h('header', {}, title, again), this.diff);
    }
    this.compared = basis;
    void this.compare(entry.name);
  }

  private async compare(cluster: string): Promise<void> {
    const sequence = ++this.comparisons;
    const path = `${this.path}/diff?${new URLSearchParams({ cluster }).toString()}`;
    const view = await this.client.call<OwnerDiff>(path).then(
      ({ members }) => diffView(members[0]),
      (error: unknown) => [failure(error)],
    );
    if (sequence === this.comparisons) fill(this.diff, ...view);
  }

  private async act(action: Action): Promise<void> {
    await postAction(this.client, `${this.path}/${action}`, this.outcome);
    await this.refresh();
  }
}

function entryView({ name, state, reason, message, revision, lastUpdateTime, feedback }: ClusterStatus): Child[] {
  return [
    cause(state, `${reason ?? state} on ${name}`, message),
    facts({
      Since: new Date(lastUpdateTime).toLocaleString(),
      'Revision there': revision && h('code', {}, revision),
      Feedback: feedback && h('code', {}, JSON.stringify(feedback)),
    }),
  ];
}

function overallView({ state, conditions, summary, revision, generation }: PlacementDetail): Child[] {
  return [
    cause(state, state, conditions.find(({ type }) => type === 'Ready')?.message),
    facts({
      Succeeded: `${summary.succeeded} of ${summary.total}`,
      Generation: String(generation),
      Revision: revision && h('code', {}, revision),
    }),
  ];
}

const TONES: Record<string, string> = {
  Passed: 'Succeeded',
  Complete: 'Succeeded',
  Failed: 'Failed',
  Halted: 'Failed',
  RolledBack: 'Failed',
};

/** The stages of an owner's rollout, in order. */
function stagesView({ rollout, clusters }: PlacementDetail): Child[] {
  if (!rollout) return [];
  const stages = rollout.stages.map(({ name, state, members }) => {
    const updated = clusters.filter(({ stage, revision }) => stage === name && revision === rollout.revision).length;
    const waitingFor = rollout.stage === name ? rollout.waitingFor : undefined;
    const label = waitingFor ? `Waiting for ${waitingFor.toLowerCase()}` : state;
    const count = state === 'Skipped' ? 'It selects no member' : `${updated} of ${members} updated`;
    return h('li', {}, h('header', {}, h('b', {}, name), badge(TONES[state] ?? 'Pending', label)), h('p', {}, count));
  });
  return [
    h('header', {}, h('h3', {}, 'Rollout'), badge(TONES[rollout.phase] ?? 'Pending', rollout.phase)),
    h('p', { class: 'muted' }, rollout.message),
    h('ul', { class: 'entries', 'aria-label': 'Stages' }, ...stages),
  ];
}
