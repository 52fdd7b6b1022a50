import type { Matrix } from '../api/rest.js';
import type { Client } from './client.js';
import { button, byId, fill, fillIfChanged, h } from './dom.js';
import { FilterBar } from './filter-bar.js';
import { Grid, type Selection } from './grid.js';
import { MemberPanel } from './member-panel.js';
import { OwnerPanel } from './owner-panel.js';
import type { PanelView } from './panel-parts.js';
import { SourcesPanel } from './sources-panel.js';
import { keyOf, tableOf } from './table.js';

const MAX_ALERTS = 3;

/** Everything that a signed-in user sees. */
export class FleetView {
  private readonly gridElement = byId('grid', HTMLElement);
  private readonly panelElement = byId('panel', HTMLElement);
  private readonly grid = new Grid(this.gridElement, (selection) => this.open(selection));
  private readonly filterBar = new FilterBar(() => {
    this.render();
    this.grid.rewind();
  });
  private readonly sources: SourcesPanel;
  private matrix: Matrix | undefined;
  private panel: PanelView | undefined;

  constructor(private readonly client: Client) {
    this.sources = new SourcesPanel(client, () => this.show(this.sources));
    byId('fleet', HTMLElement).hidden = false;
    this.gridElement.focus();
    addEventListener('keydown', (event) => {
      if (event.key === 'Escape' && this.panel) this.close();
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      byId('search', HTMLInputElement).select();
    });
  }

  async poll(): Promise<void> {
    const panels = [...new Set([this.sources, this.panel])];
    const [matrix] = await Promise.all([this.client.matrix(), ...panels.map(async (panel) => panel?.refresh())]);
    if (!matrix) return;
    this.matrix = matrix;
    this.render();
  }

  private render(): void {
    if (!this.matrix) return;
    const table = tableOf(this.matrix, this.filterBar.filters);
    this.filterBar.show(this.matrix, table);
    this.showAlerts(this.matrix);
    this.grid.show(table);
    const why =
      this.matrix.owners.length > 0 ? 'No object matches the filters.' : 'There is no object that you may read.';
    fill(byId('empty', HTMLElement), table.rows.length === 0 && why);
  }

  private showAlerts({ clusters }: Matrix): void {
    const down = clusters.filter(({ ready }) => ready === false);
    const items = down.slice(0, MAX_ALERTS).map(({ name, reason, message }) => {
      const link = button(name, () => this.open({ member: name }), { class: 'link' });
      return h('li', {}, link, h('b', {}, reason), h('span', {}, message));
    });
    const more = down.length > items.length && h('li', {}, `And ${down.length - items.length} more.`);
    fillIfChanged(byId('alerts', HTMLElement), ...items, more);
  }

  private open({ owner, member }: Selection): void {
    if (owner) this.show(new OwnerPanel(this.client, owner, member, (selection) => this.open(selection)));
    else if (member) this.show(new MemberPanel(this.client, member, (key) => this.openByKey(key, member)));
  }

  private show(panel: PanelView): void {
    this.panel = panel;
    const close = button('×', () => this.close(), { class: 'quiet close', 'aria-label': 'Close' });
    fill(this.panelElement, close, ...this.panel.elements);
    this.panelElement.hidden = false;
    this.panelElement.focus();
    void this.panel.refresh();
  }

  private openByKey(key: string, member: string): void {
    this.open({ owner: this.matrix?.owners.find((owner) => keyOf(owner) === key), member });
  }

  private close(): void {
    this.panel = undefined;
    this.panelElement.hidden = true;
    this.gridElement.focus();
  }
}
