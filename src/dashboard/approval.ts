import type { ApprovalRequest } from '../api/rest.js';
import type { Client } from './client.js';
import { button, h } from './dom.js';
import { postAction } from './panel-parts.js';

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
