import type { Page } from '../api/rest.js';
import type { SourceView } from '../api/v1alpha1/sources.js';
import type { Client } from './client.js';
import { badge, byId, facts, failure, fillIfChanged, h } from './dom.js';
import { heading, type PanelView } from './panel-parts.js';
import { keyOf, RANK } from './table.js';

const MAX_SOURCES = 200;
const STATES = { True: 'Succeeded', False: 'Failed', Unknown: 'Pending' };

function entryOf(source: SourceView): HTMLElement {
  const { ready, reason, message, from, revision, lastUpdateTime } = source;
  return h(
    'li',
    {},
    h('header', {}, h('b', {}, keyOf(source)), badge(STATES[ready], ready === 'True' ? 'Ready' : reason)),
    ready !== 'True' && message && h('p', {}, message),
    facts({
      From: from,
      [ready === 'True' ? 'Revision' : 'Last good']: revision,
      Fetched: lastUpdateTime && new Date(lastUpdateTime).toLocaleString(),
    }),
  );
}

/** The sources, failures first, and the button that counts them. The button is hidden while there are none. */
export class SourcesPanel implements PanelView {
  private readonly list = h('section');
  private readonly button = byId('sources', HTMLButtonElement);
  readonly elements = [heading('Git and Helm', 'Sources'), this.list];

  constructor(
    private readonly client: Client,
    open: () => void,
  ) {
    this.button.addEventListener('click', open);
  }

  async refresh(): Promise<void> {
    try {
      const first = await this.page('');
      // Failures may lie beyond the first page.
      const failing = first.continue ? (await this.page('&ready=False')).items : [];
      this.show([...new Map([...first.items, ...failing].map((each) => [keyOf(each), each])).values()], first.continue);
    } catch (error) {
      fillIfChanged(this.list, failure(error));
    }
  }

  private page(filter: string): Promise<Page<SourceView>> {
    return this.client.call(`/sources?limit=${MAX_SOURCES}${filter}`);
  }

  private show(sources: SourceView[], more: string | null): void {
    sources.sort((a, b) => (RANK[STATES[a.ready]] ?? 0) - (RANK[STATES[b.ready]] ?? 0));
    const failing = sources.filter(({ ready }) => ready === 'False').length;
    this.button.hidden = sources.length === 0;
    const count = `Sources ${sources.length}${more ? '+' : ''} `;
    fillIfChanged(this.button, count, failing > 0 && badge('Failed', `${failing} failing`));
    const note = more ? h('p', { class: 'muted' }, '"fleetcast sources -A" lists the rest.') : undefined;
    fillIfChanged(this.list, h('ul', { class: 'entries' }, ...sources.map(entryOf)), note);
  }
}
