import type { HeldCopy } from '../api/inspection.js';
import type { ClusterDetail, Page } from '../api/rest.js';
import { type Client, pathOf } from './client.js';
import { button, facts, failure, fill, fillIfChanged, h } from './dom.js';
import { Approval, cause, entryList, heading, type PanelView } from './panel-parts.js';
import { keyOf } from './table.js';

/** One member: whether it can be reached, and what fails on it. */
export class MemberPanel implements PanelView {
  readonly elements: HTMLElement[];
  private readonly approval: Approval;
  private readonly status = h('section');
  private readonly strays = h('section');
  private readonly owners = h('section');

  constructor(
    private readonly client: Client,
    private readonly name: string,
    private readonly openOwner: (key: string) => void,
  ) {
    this.approval = new Approval(client, pathOf('clusters', name));
    this.elements = [heading('Member', name), this.status, this.approval.element, this.strays, this.owners];
  }

  async refresh(): Promise<void> {
    try {
      this.show(await this.client.call<ClusterDetail>(pathOf('clusters', this.name)));
    } catch (error) {
      fillIfChanged(this.status, failure(error));
    }
  }

  private show(cluster: ClusterDetail): void {
    const { ready, reason, message, labels, summary, strays } = cluster;
    const listStrays = button(`${strays}: list them`, () => void this.showStrays(), { class: 'link' });
    const held = cluster.conditions.find(({ type }) => type === 'DeletionHeld');
    this.approval.show(cluster.mayApprove);
    fillIfChanged(
      this.status,
      cause(ready ? 'Succeeded' : 'Failed', ready ? 'Ready' : (reason ?? 'Not ready'), message),
      held && cause('Pending', held.type, held.message),
      facts({
        Kubernetes: cluster.kubernetesVersion,
        Labels: Object.entries(labels)
          .map((pair) => pair.join('='))
          .join(', '),
        Delivery: cluster.draining ? 'Draining' : cluster.suspended && 'Suspended',
        Lane: cluster.lane.replica ?? 'No replica runs it',
        Succeeded: `${summary.succeeded} of ${summary.total}`,
        Strays: strays > 0 && listStrays,
      }),
    );
    const entries = cluster.placements.map((placement) => {
      const title = keyOf(placement);
      return { ...placement, title, open: (): void => this.openOwner(title) };
    });
    fillIfChanged(this.owners, entries.length > 0 && h('h3', {}, 'Placed here'), ...entryList(entries));
  }

  private async showStrays(): Promise<void> {
    try {
      const page = await this.client.call<Page<HeldCopy>>(pathOf('clusters', this.name, 'strays'));
      const items = page.items.map((copy) => h('li', {}, h('b', {}, keyOf(copy)), h('p', {}, copy.why)));
      const note = page.continue ? 'There are more.' : items.length === 0 && 'None of an owner that you may read.';
      fill(this.strays, h('h3', {}, 'Strays'), h('ul', { class: 'entries' }, ...items), note && h('p', {}, note));
    } catch (error) {
      fill(this.strays, failure(error));
    }
  }
}
