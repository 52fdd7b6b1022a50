import type { Matrix } from '../api/rest.js';
import { byId, fillIfChanged, h } from './dom.js';
import { FILTER_NAMES, type Filters, type Table } from './table.js';

/** The filters live in the URL fragment, so that a view can be shared as a link. */
export class FilterBar {
  private readonly form = byId('filters', HTMLFormElement);

  constructor(onChange: () => void) {
    this.form.addEventListener('submit', (event) => event.preventDefault());
    this.form.addEventListener('input', () => {
      const chosen = FILTER_NAMES.map((name) => [name, this.field(name).value]).filter(([, value]) => value);
      history.replaceState(null, '', `#${new URLSearchParams(chosen).toString()}`);
      onChange();
    });
    addEventListener('hashchange', onChange);
  }

  get filters(): Filters {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(FILTER_NAMES.map((name) => [name, given.get(name) ?? ''])) as Filters;
  }

  show({ owners }: Matrix, { counts }: Table): void {
    const { filters } = this;
    const offer = (id: string, all: string, values: (string | undefined)[]): void => {
      const options = [...new Set(values)].sort().map((value) => (value ? h('option', {}, value) : undefined));
      fillIfChanged(byId(id, HTMLSelectElement), h('option', { value: '' }, all), ...options);
    };
    offer('namespaces', 'All namespaces', [filters.namespace, ...owners.map(({ namespace }) => namespace)]);
    offer('kinds', 'All kinds', [filters.kind, ...owners.map(({ kind }) => kind)]);
    for (const name of FILTER_NAMES)
      if (this.field(name).value !== filters[name]) this.field(name).value = filters[name];
    for (const [state, count] of Object.entries(counts)) {
      byId(`count-${state}`, HTMLElement).textContent = count.toLocaleString();
    }
  }

  private field(name: keyof Filters): { value: string } {
    return this.form.elements.namedItem(name) as { value: string };
  }
}
