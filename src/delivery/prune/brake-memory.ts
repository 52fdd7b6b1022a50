import { type MemberHolds, waitingAmong } from '../../api/v1alpha1/held-deletions.js';
import { type Approvals, needsApproval, isJoined, isReleased, type TrackedHold } from '../../core/prune/brake.js';

/** What a lane remembers of the deletion brake. Status has the holds too, so a restart loses none. */
export class BrakeMemory {
  readonly tickets = new Map<string, TrackedHold>();
  /** By owner: the UIDs that a count has let pass, so that one change is not counted again for each of its owners. */
  readonly passed = new Map<string, ReadonlySet<string>>();
  /** By owner: the time of a hold that has ended, and that status may still show. */
  readonly ended = new Map<string, string>();
  /** By owner: how many deletions wait for a count, which is not tried before `recountAt`. */
  readonly uncounted = new Map<string, number>();
  recountAt = 0;
  /** Owners that were still being read when the brake tripped. */
  readonly late = new Set<string>();
  /** The owners that a count has to look at, so that it does not cost as much as the member holds. At first, all. */
  suspects: Set<string> | undefined;

  private firm = 0;
  private hadFirm = false;

  waiting(): MemberHolds | undefined {
    return waitingAmong(Array.from(this.tickets.values(), ({ hold }) => hold));
  }

  hasFirm(): boolean {
    return this.firm > 0;
  }

  /** Returns whether it is a new hold. */
  set(key: string, ticket: TrackedHold | undefined): boolean {
    const before = this.tickets.get(key);
    this.firm += Number(needsApproval(ticket)) - Number(needsApproval(before));
    this.hadFirm ||= this.hasFirm();
    if (ticket) this.tickets.set(key, ticket);
    else if (before) {
      this.tickets.delete(key);
      this.ended.set(key, before.hold.since);
    }
    return ticket !== undefined && ticket.hold.since !== before?.hold.since;
  }

  /** Once, when the last firm hold has ended: the owners that had joined it. */
  takeFreed(): string[] {
    if (!this.hadFirm || this.hasFirm()) return [];
    this.hadFirm = false;
    return [...this.tickets].flatMap(([key, ticket]) => (isJoined(ticket) ? key : []));
  }

  /** Returns whether these approvals release a hold that was waiting. */
  release(key: string, approvals: Approvals): boolean {
    const ticket = this.tickets.get(key);
    if (!ticket || ticket.hold.approved || !isReleased(ticket.hold, approvals)) return false;
    this.set(key, { ...ticket, hold: { ...ticket.hold, approved: true } });
    return true;
  }
}
