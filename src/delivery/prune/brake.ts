import { type Hold, holdOf, holdText } from '../../api/v1alpha1/held-deletions.js';
import type { ClusterStatus } from '../../api/v1alpha1/status.js';
import {
  applyBrake,
  type BrakeLimits,
  carriedOver,
  type PendingDeletions,
  deliveredTo,
  needsApproval,
  isJoined,
  type TrackedHold,
  tripsAcross,
} from '../../core/prune/brake.js';
import { type Copy, orderOf } from '../../core/model/model.js';
import { isPlaced } from '../../core/placement/placement.js';
import { planPrune } from '../../core/prune/prune.js';
import type { SyncResult } from '../../core/status/reports.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import { approvalsOf, peersOf } from '../../desired/peers.js';
import type { SyncProblem, Pass } from '../context.js';
import { Heirs } from './handover.js';

const NOTHING = { wanted: [], unserved: [], inPlace: [] };
/** How long a deletion waits for an owner that is being read, and how often that is looked at. */
const READ_PATIENCE_MS = 60_000;
const RECOUNT_MS = 100;
const COUNTING: SyncProblem = {
  reason: 'Deleting',
  message: 'Waiting for other objects to be read, as they count towards the deletion brake',
  requeue: 'soon',
};

type Decision = TrackedHold | 'wait' | undefined;

function statusOn({ member }: Pass, entry: ResolvedOwner): ClusterStatus | undefined {
  return entry.status?.clusters?.find(({ name }) => name === member.name);
}

/** It ends when the member is back, or an owner that stays rolled back would have no brake. */
function isRollingBack(pass: Pass, entry: ResolvedOwner): boolean {
  if (!entry.returning) return false;
  const { revision, reason } = statusOn(pass, entry) ?? {};
  return revision !== entry.revision || (reason !== 'RolledBack' && reason !== 'DeletionHeld');
}

/** Deleting an owner, draining a member and rolling back are deliberate. */
function isExempt(pass: Pass, entry: ResolvedOwner): boolean {
  const { hub, registration } = pass;
  return !hub.settings.brake || entry.owner.deleting || registration.member.drain || isRollingBack(pass, entry);
}

function ticketOf(pass: Pass, entry: ResolvedOwner): TrackedHold | undefined {
  const { tickets, ended } = pass.member.memory.brake;
  const { key } = entry.owner;
  if (tickets.has(key) || pass.member.memory.rebuilt) return tickets.get(key);
  const hold = holdOf(statusOn(pass, entry) ?? {});
  if (!hold) ended.delete(key);
  return hold && hold.since > (ended.get(key) ?? '') ? { hold } : undefined;
}

function keep({ member }: Pass, key: string, ticket: TrackedHold | undefined): void {
  if (member.memory.brake.set(key, ticket)) member.onHolds();
  for (const owner of member.memory.brake.takeFreed()) member.wake(owner);
}

/** How many copies the owner had here before the change. Their replacements may be there already. */
function deliveredBefore(pass: Pass, entry: ResolvedOwner, toDelete: number): number {
  const now = pass.member.copies.countOf(entry.owner.key);
  const status = statusOn(pass, entry);
  return Math.max(toDelete, Math.min(now, (status && deliveredTo(status, now)) || now));
}

function caseOf(pass: Pass, entry: ResolvedOwner, toDelete: readonly Copy[]): PendingDeletions {
  return {
    toDelete: toDelete.map(({ uid }) => uid),
    added: pass.member.copies.countOf(entry.owner.key) - deliveredBefore(pass, entry, toDelete.length),
    revision: entry.revision,
    approvals: approvalsOf(entry, pass.registration),
    tracked: ticketOf(pass, entry),
    tripsAcross: false,
    late: pass.member.memory.brake.late.has(entry.owner.key),
  };
}

/** What another owner's own sync would delete here. */
function doomedOf(pass: Pass, entry: ResolvedOwner): Copy[] {
  const { hub, member, registration } = pass;
  const { key } = entry.owner;
  const copies = member.copies.of(key).filter((copy) => member.wants.isDropped(key, copy.key));
  if (copies.length === 0 || isExempt(pass, entry)) return [];
  const answer = hub.desired.actionFor(entry, registration).kind;
  if (answer === 'hold') return [];
  const { remove } = planPrune({
    copies,
    rendered: answer === 'deliver' ? NOTHING : undefined,
    orders: [orderOf(entry.owner, member.name)],
    unselectable: !registration.member.registered,
  });
  const heirs = new Heirs({ ...pass, key, entry });
  return remove.flatMap(({ copy, order }) => (!copy.terminating && heirs.isLeftToDelete(copy, order) ? copy : []));
}

/** Its source, references or chart are being read, so it may be about to lose copies by the same change. */
function isUnread({ hub, member, registration }: Pass, entry: ResolvedOwner): boolean {
  if (performance.now() - entry.changedAt > READ_PATIENCE_MS) return false;
  const answer = hub.desired.actionFor(entry, registration);
  return answer.kind === 'hold' ? !answer.finding : member.wants.isUnrendered(entry.owner.key);
}

/** The other owners that would lose copies here, and those of which that is not known yet. */
function others(pass: Pass): { cases: [string, PendingDeletions][]; unread: ResolvedOwner[] } {
  const { copies, wants, memory } = pass.member;
  const suspects = (memory.brake.suspects ??= new Set(copies.ownerKeys()));
  const cases: [string, PendingDeletions][] = [];
  const unread: ResolvedOwner[] = [];
  for (const key of suspects) {
    if (key === pass.key) continue;
    const entry = copies.countOf(key) > 0 ? pass.hub.desired.viewFor(key, pass.registration) : undefined;
    const toDelete = entry ? doomedOf(pass, entry) : [];
    if (entry && toDelete.length > 0) cases.push([key, caseOf(pass, entry, toDelete)]);
    else if (entry && isUnread(pass, entry)) unread.push(entry);
    else if (!entry || copies.of(key).every((copy) => wants.ownersOf(copy.key).includes(key))) suspects.delete(key);
  }
  return { cases, unread };
}

function tripsOwnerCount(pass: Pass, entry: ResolvedOwner, toDelete: number, limits: BrakeLimits): boolean {
  const { hub, member, registration } = pass;
  const leaving = !isPlaced(entry.owner, registration.member);
  const count = {
    toDelete,
    delivered: deliveredBefore(pass, entry, toDelete),
    leaving,
    revised: !leaving && statusOn(pass, entry)?.revision !== entry.revision,
  };
  const peers = peersOf(entry, hub.registry).filter((peer) => peer.entry.name !== member.name);
  return tripsAcross(count, peers, entry.revision, limits);
}

/** Counts over the member, and settles every owner in the count. */
function countMember(pass: Pass, own: PendingDeletions, limits: BrakeLimits): Decision {
  const { member, key } = pass;
  const { brake } = member.memory;
  const now = Date.now();
  const { cases: rest, unread } = others(pass);
  const cases: [string, PendingDeletions][] = [[key, own], ...rest];
  const known = cases.map(([, each]) => each);
  const tickets = applyBrake(known, member.copies.size, limits, now);
  if (!tickets[0] && unread.length > 0) {
    const atWorst = unread.map((entry) => caseOf(pass, entry, member.copies.of(entry.owner.key)));
    if (applyBrake([...known, ...atWorst], member.copies.size, limits, now)[0]) {
      brake.recountAt = performance.now() + RECOUNT_MS;
      return 'wait';
    }
  }
  if (needsApproval(tickets[0])) for (const { owner } of unread) brake.late.add(owner.key);
  for (const [index, [owner, each]] of cases.entries()) {
    const ticket = tickets[index];
    if (ticket) brake.passed.delete(owner);
    else brake.passed.set(owner, new Set(each.toDelete));
    keep(pass, owner, ticket);
    // Its last sync may be over, and only its own can report the hold.
    const isSame = ticket?.hold.since === each.tracked?.hold.since && ticket?.hold.scope === each.tracked?.hold.scope;
    if (owner !== key && !isSame) member.wake(owner);
  }
  return tickets[0];
}

function decide(pass: Pass, entry: ResolvedOwner, toDelete: readonly Copy[]): Decision {
  const { brake: limits } = pass.hub.settings;
  const { brake } = pass.member.memory;
  const own = caseOf(pass, entry, toDelete);
  const now = Date.now();
  const carried = carriedOver(own, now);
  if (!limits || (carried && !isJoined(carried))) return carried;

  own.tripsAcross = tripsOwnerCount(pass, entry, toDelete.length, limits);
  const isCounted = carried ? brake.hasFirm() : own.toDelete.every((uid) => brake.passed.get(pass.key)?.has(uid));
  if (isCounted) return own.tripsAcross ? applyBrake([own], pass.member.copies.size, limits, now)[0] : carried;
  return !own.tripsAcross && performance.now() < brake.recountAt ? 'wait' : countMember(pass, own, limits);
}

function obstacleOf({ member, registration }: Pass, { owner }: ResolvedOwner, hold: Hold): SyncProblem {
  const target = `${owner.kind.toLowerCase()}/${owner.name}${owner.namespace ? ` -n ${owner.namespace}` : ''}`;
  const forAll = registration.metadata ? `, or "fleetcast approve member/${member.name}" for all on this member` : '';
  return {
    reason: 'DeletionHeld',
    message: `${holdText(hold)}. Undo it, or run "fleetcast approve ${target}"${forAll}`,
  };
}

/** Call with all that the pass would delete, once the wants are settled. With an answer, it may delete none of them. */
export function brakeOn(pass: Pass, toDelete: readonly Copy[]): SyncProblem | undefined {
  const { entry, key } = pass;
  if (!entry || toDelete.length === 0 || isExempt(pass, entry)) return void liftBrake(pass);
  const { uncounted, late } = pass.member.memory.brake;
  const ticket = decide(pass, entry, toDelete);
  if (ticket === 'wait') {
    uncounted.set(key, toDelete.length);
    return COUNTING;
  }
  uncounted.delete(key);
  late.delete(key);
  keep(pass, key, ticket);
  return ticket && !ticket.hold.approved ? obstacleOf(pass, entry, ticket.hold) : undefined;
}

/** Nothing of the owner is left to delete here. */
export function liftBrake(pass: Pass): void {
  const { passed, uncounted, late } = pass.member.memory.brake;
  for (const each of [passed, uncounted, late]) each.delete(pass.key);
  keep(pass, pass.key, undefined);
}

/** Call before a sync. After a restart, a hold must count also if the sync does not get as far as pruning. */
export function recallBrake(pass: Pass): void {
  const { entry, key, memory, member } = pass;
  if (!entry || isExempt(pass, entry)) liftBrake(pass);
  else if (!memory.result) keep(pass, key, ticketOf(pass, entry));
  if (!entry) member.memory.brake.ended.delete(key);
}

/** What status must say for other lanes to count, and for this one to go on after a restart. */
export function brakeFacts(pass: Pass, applied: boolean | undefined): Pick<SyncResult, 'copies' | 'heldDeletions'> {
  const { entry, key, member } = pass;
  const { tickets, passed, uncounted } = member.memory.brake;
  const hold = tickets.get(key)?.hold;
  const toDelete = hold?.copies ?? uncounted.get(key) ?? passed.get(key)?.size;
  const copies = entry && toDelete ? deliveredBefore(pass, entry, toDelete) : member.copies.countOf(key);
  const isImplied = copies === 1 || (copies === 0 && !applied);
  return { ...(!isImplied && { copies }), ...(hold && { heldDeletions: hold }) };
}
