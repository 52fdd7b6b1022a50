import type { ApprovalRequest } from '../api/rest.js';
import type { Client } from './client.js';
import { badge, button, type Child, failure, fill, h } from './dom.js';
import { RANK } from './table.js';

const MAX_ENTRIES = 200;

/** The content of the side panel. */
export interface PanelView {
  elements: HTMLElement[];
  /** Called at once and after each poll. It shows its own failures. */
  refresh(): Promise<void>;
}

interface PanelItem {
  title: string;
  state: string;
  reason?: string;
  message?: string;
  open(): void;
}

export function heading(kind: string, name: string): HTMLElement {
  return h('hgroup', {}, h('p', { class: 'muted' }, kind), h('h2', {}, name));
}

export function cause(state: string, title: string, message: string | undefined): HTMLElement {
  return h('div', { class: 'cause', 'data-state': state }, h('b', {}, title), message && h('p', {}, message));
}

export async function postAction(client: Client, path: string, outcome: Element, body?: object): Promise<void> {
  fill(outcome, await client.call<{ message: string }>(path, 'POST', body).then(({ message }) => message, failure));
}

/** A list to click through, failures first. */
export function entryList(entries: readonly PanelItem[]): Child[] {
  const sorted = entries.toSorted((a, b) => (RANK[a.state] ?? 0) - (RANK[b.state] ?? 0));
  const items = sorted.slice(0, MAX_ENTRIES).map((entry) => {
    const { title, state, reason, message } = entry;
    const link = button(title, () => entry.open(), { class: 'link' });
    const detail = state !== 'Succeeded' && message && h('p', {}, message);
    return h('li', {}, h('header', {}, link, badge(state, reason ?? state)), detail);
  });
  const more = entries.length - items.length;
  return [h('ul', { class: 'entries' }, ...items), more > 0 && h('p', { class: 'muted' }, `And ${more} more.`)];
}

/** The button that approves what waits on an owner or a member. It is there only for a user who may. */
export class Approval {
  private readonly button = button('Approve', () => void this.approve(), { class: 'primary' });
  private readonly outcome = h('p', { role: 'status', class: 'muted' });
  readonly element = h('section', { hidden: '' }, h('div', { class: 'actions' }, this.button), this.outcome);
  private seen: ApprovalRequest | undefined;

  constructor(
    private readonly client: Client,
    private readonly path: string,
  ) {}

  /** `seen` goes with the request, so that a revision that the user has not been shown is refused. */
  show(mayApprove: boolean, seen?: ApprovalRequest): void {
    this.seen = seen;
    this.button.disabled = !mayApprove;
    this.element.hidden = !mayApprove && this.outcome.textContent === '';
  }

  private approve(): Promise<void> {
    return postAction(this.client, `${this.path}/approve`, this.outcome, this.seen);
  }
}
