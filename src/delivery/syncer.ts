import { groupKindOf, type KubeObject } from '../api/kubernetes.js';
import { confinementOf } from '../core/adapters/adapt.js';
import { feedbackOf, successOf, worstOf } from '../core/status/assessment.js';
import { capped } from '../core/status/conditions.js';
import { MAX_MESSAGE_BYTES } from '../core/model/limits.js';
import { describe, type Finding, isFinding, type DeletionOrder, orderOf } from '../core/model/model.js';
import { planPrune, type PrunePlan } from '../core/prune/prune.js';
import type { RecordedKind } from '../core/model/record.js';
import { redact, secretValuesOf } from '../core/secrets/redact.js';
import type { Rendered } from '../core/render/render.js';
import type { SyncResult } from '../core/status/reports.js';
import { CHART_PENDING } from '../core/source/templates.js';
import type { ResolvedOwner } from '../desired/desired-state.js';
import { brakeFacts, recallBrake } from './prune/brake.js';
import type { SyncProblem, Requeue, Pass } from './context.js';
import { type CopyCache, type LiveCopy, objectOf } from './cache/copy-cache.js';
import { checkHealth } from './health.js';
import { mayBeUsedUnseen } from './prune/handover.js';
import { saveInventory } from './apply/inventory.js';
import { cycleOf, type Delivery } from './apply/owner-applier.js';
import { problemOf } from './problems.js';
import { deliverRelease, forgetRelease } from './charts/release-applier.js';
import { remove } from './prune/pruner.js';
import { restartConsumers } from './restart/restarter.js';

/** `kubectl delete -f` deletes in the order of the file, so a dependent's deletion can come a moment later. */
const DEPENDENT_WAIT_MS = 2000;

export interface Outcome {
  /** Absent when the pass had nothing to say: the answer was to hold. */
  report?: Omit<SyncResult, 'owner' | 'basis'>;
  pace?: Requeue;
  changed?: boolean;
  repairs?: number;
}

function paceOf(obstacles: readonly SyncProblem[]): Requeue | undefined {
  const times = obstacles.flatMap(({ requeue }) => (typeof requeue === 'number' ? requeue : []));
  const earliest = times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined;
  return (
    (['soon', 'poll', 'slowly'] as const).find((pace) => obstacles.some((each) => each.requeue === pace)) ?? earliest
  );
}

/** Every message leaves the lane through here. */
function published({ reason, message, quotesNothing }: Finding, objects: readonly KubeObject[]): Finding {
  // No name is made from a secret, though a secret may well hold a name.
  const subjects = objects.values().map(({ kind, metadata }) => `${describe(kind, metadata)}: `);
  const own = quotesNothing ? message : (subjects.find((subject) => message.startsWith(subject)) ?? '');
  const rest = redact(message.slice(own.length), secretValuesOf(objects));
  return { reason, message: capped(own + rest, MAX_MESSAGE_BYTES) };
}

function stoppedBy(obstacles: readonly SyncProblem[], objects: readonly KubeObject[] = []): Outcome {
  const finding = worstOf(obstacles);
  return { report: { finding: finding && published(finding, objects) }, pace: paceOf(obstacles) };
}

/** A living owner speaks for itself. Orders on record speak for those that are gone. */
function ordersOf({ hub, member, key, entry }: Pass): DeletionOrder[] {
  const recorded = [...hub.records.ordersFor(member.memory.clusterId, key), ...member.memory.ordersFor(key)];
  if (!entry) return recorded;
  return [orderOf(entry.owner, member.name), ...recorded.filter(({ uid }) => uid !== entry.owner.uid)];
}

function plan(pass: Pass, rendered: Rendered | undefined): PrunePlan<LiveCopy> {
  const { member, key, entry, registration } = pass;
  const unselectable = !registration.member.registered && entry?.owner.deleting === false;
  const pruning = planPrune({ copies: member.copies.of(key), rendered, orders: ordersOf(pass), unselectable });
  if (pruning.strays.length > 0)
    member.memory.strays.set(
      key,
      pruning.strays.map((copy) => copy.key),
    );
  else member.memory.strays.delete(key);
  return pruning;
}

/** Strikes the owner's orders from the record, once nothing that they cover is left. */
async function settleOrders({ hub, member, key, entry }: Pass): Promise<void> {
  const { clusterId } = member.memory;
  for (const order of hub.records.ordersFor(clusterId, key)) {
    // An owner older than the order means that this replica's watch is behind.
    if (entry?.owner.uid === order.uid && entry.owner.generation < order.generation) continue;
    if (entry?.owner.uid !== order.uid) member.memory.rememberOrder(order);
    await hub.records.settle(clusterId, order);
  }
}

/** A copy stays until what replaces it is there. With fan-out, each namespace is judged on its own. */
function holdsPruning({ owner }: ResolvedOwner, { objects, obstacles }: Delivery): (copy: LiveCopy) => boolean {
  const undelivered = objects.filter(({ obstacle }) => obstacle && obstacle.reason !== 'Drifted');
  const namespaces = new Set(undelivered.map(({ wanted }) => wanted.object.metadata.namespace));
  return (copy) => obstacles.length > 0 || (owner.fanOut ? namespaces.has(copy.namespace) : namespaces.size > 0);
}

/** Watches the kinds on record. Returns those that cannot be listed and could hide a copy of this owner. */
async function blindSpots({ hub, member, key }: Pass): ReturnType<CopyCache['watchRecorded']> {
  const blind = await member.copies.watchRecorded(hub.records.kinds(member.memory.clusterId));
  const confinedTo = confinementOf(key);
  return blind.filter((spot) => !confinedTo || (spot.kind.namespace ?? confinedTo) === confinedTo);
}

async function syncPresent(pass: Pass, entry: ResolvedOwner): Promise<Outcome> {
  const { member, memory } = pass;
  const { owner } = entry;
  member.memory.forgetOrder(owner.key, owner.uid);
  const namespacesVersion = owner.fanOut?.selector && member.wants.namespacesVersion;
  const rendered = await member.wants.render(entry, pass.registration);
  if (rendered === CHART_PENDING) return {};
  if (isFinding(rendered)) return stoppedBy([rendered]);

  const blind = await blindSpots(pass);
  // The sync action trusts no cache, and repairs also what is otherwise only reported.
  const asked = memory.result !== undefined && memory.syncRequest !== entry.syncRequest;
  if (asked) {
    pass.beginWork();
    await member.copies.refresh();
  }
  const delivery = await deliverRelease(asked ? { ...pass, forced: true } : pass, entry, rendered);
  memory.syncRequest = entry.syncRequest;
  const consumers = await restartConsumers(pass, entry, delivery);
  const wantedKeys = new Set(rendered.wanted.map(({ key }) => key));
  for (const key of memory.copies.keys()) if (!wantedKeys.has(key)) memory.copies.delete(key);
  const unsaved = await saveInventory(pass, wantedKeys, delivery.objects);
  const faults = delivery.objects.flatMap(({ fault }) => fault ?? []);
  memory.contested = faults.filter(({ reason }) => reason === 'Contested').length;
  const pruning = plan(pass, rendered);
  const awaitsReplacement = holdsPruning(entry, delivery);
  const isHeld = (copy: LiveCopy): boolean => awaitsReplacement(copy) || mayBeUsedUnseen(pass, blind, copy);
  const leftovers = await remove(pass, pruning.remove, { isHeld, namespacesVersion });

  const undelivered = [...delivery.objects.flatMap(({ obstacle }) => obstacle ?? []), ...delivery.obstacles];
  if (undelivered.length + leftovers.length + blind.length === 0) await settleOrders(pass);
  const live = owner.templateNoun ? [] : delivery.objects.flatMap(({ copy }) => (copy ? objectOf(copy) : []));
  const feedback = feedbackOf(owner, live);
  const health = await checkHealth(pass, owner, live);
  const obstacles = [...undelivered, ...faults, ...leftovers, ...unsaved, ...feedback.faults, ...health, ...consumers];
  const problem = stoppedBy(
    obstacles,
    [...rendered.wanted, ...(rendered.hooks ?? [])].map(({ object }) => object),
  );
  const finding = problem.report?.finding ?? successOf(owner, rendered.wanted.length + rendered.inPlace.length);
  return {
    report: { finding, applied: undelivered.length === 0, feedback: feedback.values },
    pace: problem.pace,
    changed: delivery.objects.some(({ step }) => step === 'change'),
    repairs: delivery.objects.filter(({ step }) => step === 'repair').length,
  };
}

function dependentWait(pass: Pass, { owner }: ResolvedOwner): SyncProblem | undefined {
  const { hub, member, memory } = pass;
  if (!owner.deleting) return undefined;
  memory.deletingSince ??= performance.now();
  const recent = performance.now() - memory.deletingSince < DEPENDENT_WAIT_MS;
  const isInTheWay = ({ owner: other }: ResolvedOwner): boolean =>
    (other.deleting || recent) &&
    member.copies.of(other.key).length > (member.memory.strays.get(other.key)?.length ?? 0);
  const dependent = hub.desired.dependentsOf(owner.key).find(isInTheWay);
  if (!dependent || cycleOf(pass, owner.key)) return undefined;
  return { reason: 'Deleting', message: `Waiting for ${dependent.owner.key} to be removed first`, requeue: 'soon' };
}

async function syncAbsent(pass: Pass): Promise<Outcome> {
  const { member, key, entry, memory } = pass;
  member.wants.withdraw(key);
  const blind = await blindSpots(pass);
  if (member.inDoubt && memory.copies.size > 0) {
    pass.beginWork();
    member.inDoubt = false;
    await member.copies.refresh().catch((error: unknown) => {
      member.inDoubt = true;
      throw error;
    });
  }
  memory.copies.clear();
  memory.contested = 0;
  // First, or a member that is placed again meanwhile would take our own deletions for someone else's.
  const unsaved = ordersOf(pass).length > 0 ? await saveInventory(pass, [], []) : [];
  if (unsaved.length > 0) return stoppedBy(unsaved);
  const pruning = plan(pass, undefined);
  const waiting = entry && pruning.remove.length > 0 ? dependentWait(pass, entry) : undefined;
  const obstacles = waiting
    ? [waiting]
    : await remove(pass, pruning.remove, { isHeld: (copy) => mayBeUsedUnseen(pass, blind, copy) });
  const manifests = entry?.owner.manifests ?? [];
  const kinds = new Set([...manifests, ...(entry?.owner.references ?? [])].map(groupKindOf));
  // Where it is only possible that a copy hides, the order goes on record at once instead.
  const isLikely = (kind: RecordedKind): boolean =>
    kinds.has(groupKindOf(kind)) && (!kind.namespace || kind.namespace === entry?.owner.confinedTo);
  for (const { kind, error } of blind.filter((each) => isLikely(each.kind))) {
    const obstacle = problemOf(error);
    obstacles.push({ ...obstacle, message: `Copies of ${kind.kind} cannot be listed: ${obstacle.message}` });
  }
  if (obstacles.length > 0) return stoppedBy(obstacles, manifests);
  // An owner that is merely absent may be on its way back from a backup.
  if (entry) await forgetRelease(pass);
  if (entry?.owner.deleting) member.memory.rememberOrder(orderOf(entry.owner, member.name));
  if (blind.length === 0) await settleOrders(pass);
  return { report: { unsure: blind.length > 0 || undefined } };
}

async function follow(pass: Pass): Promise<Outcome> {
  const { hub, entry, registration } = pass;
  if (registration.member.suspend) return {};
  const answer = entry ? hub.desired.actionFor(entry, registration).kind : 'absent';
  if (answer === 'hold') return {};
  try {
    return await (entry && answer === 'deliver' ? syncPresent(pass, entry) : syncAbsent(pass));
  } catch (error) {
    const obstacle = problemOf(error);
    return stoppedBy([{ ...obstacle, requeue: obstacle.requeue ?? 'slowly' }], entry?.owner.manifests);
  }
}

/** Asks what the member should hold of one owner, and makes it so. */
export async function sync(pass: Pass): Promise<Outcome> {
  recallBrake(pass);
  const outcome = await follow(pass);
  if (outcome.report?.finding) Object.assign(outcome.report, brakeFacts(pass, outcome.report.applied));
  return outcome;
}
