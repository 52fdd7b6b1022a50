import type { Resource } from '../../api/kinds.js';
import { LEFT_BY_ANNOTATION } from '../../api/marks.js';
import { isInEveryNamespace } from '../../core/apply/made-by-kubernetes.js';
import { mayCarry } from '../../core/references/carry.js';
import { leftByFor, type MarkSet, marksFor, withPullSecretsMark } from '../../core/model/marks.js';
import { describe, type DeletionOrder } from '../../core/model/model.js';
import { type PruneAction, pruneActionOf } from '../../core/prune/prune.js';
import { inWaves, waveOf } from '../../core/apply/waves.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import { isStale } from '../../kube/errors.js';
import { log } from '../../telemetry/log.js';
import { allEnded } from '../all-ended.js';
import { brakeOn, liftBrake } from './brake.js';
import type { SyncProblem, Pass } from '../context.js';
import { type LiveCopy, objectOf } from '../cache/copy-cache.js';
import { CopyWriter } from '../apply/copy-writer.js';
import { Gate } from './gate.js';
import { Heirs } from './handover.js';
import { problemOf, withoutLiveValues } from '../problems.js';

export interface Removal {
  copy: LiveCopy;
  order: DeletionOrder;
}

export interface RemoveOptions {
  /** Copies that may be handed over, but not let go of or deleted yet. */
  isHeld(copy: LiveCopy): boolean;
  namespacesVersion?: number;
}

const DONE: Record<PruneAction, string> = {
  handOver: 'Handed over',
  orphan: 'Orphaned',
  keep: 'Kept',
  delete: 'Deleted',
};

function marksAfter(pass: Pass, fate: PruneAction, { copy, order }: Removal, heir: ResolvedOwner | undefined): MarkSet {
  const { hubId } = pass.hub.settings;
  if (heir) {
    const carried = pass.member.wants.carriers.wantedBy(heir.owner.key, copy.key);
    const lent = heir.owner.withReferences && mayCarry(heir.owner, copy) ? copy.marks?.source : undefined;
    const origin = carried?.shared?.origin ?? copy.marks?.origin ?? lent;
    // A shared copy already has the heir's content, and without its digest would pass for one that was replaced.
    const digest = origin === undefined ? undefined : copy.marks?.digest;
    const marks = marksFor({ hub: hubId, cluster: pass.member.name, owner: heir.owner }, copy.key, digest, origin);
    return withPullSecretsMark(marks, copy.marks?.pullSecrets);
  }
  return {
    labels: {},
    annotations: fate === 'keep' ? { [LEFT_BY_ANNOTATION]: leftByFor(copy, hubId, order.owner) } : {},
  };
}

function deleting(copy: LiveCopy): SyncProblem {
  return { reason: 'Deleting', message: `${describe(copy.kind, copy)}: waiting for the member to finish deleting it` };
}

async function removeOne(
  pass: Pass,
  gate: Gate,
  resource: Resource,
  removal: Removal,
  heirs: Heirs,
): Promise<SyncProblem | undefined> {
  const { member } = pass;
  const { copy, order } = removal;
  const heir = heirs.wanting(copy) ?? heirs.using(copy);
  // Without its finalizer, an heir could be deleted and leave the copy behind.
  if (heir && !heir.hasFinalizer) return { ...deleting(copy), requeue: 'soon' };
  const fate = pruneActionOf(copy, order, heir !== undefined);
  if (fate === 'delete' && isInEveryNamespace(copy)) {
    await new CopyWriter(pass, resource).withdrawFrom(copy);
    return void log.info({ owner: pass.key, cluster: member.name, object: copy.key }, 'Removed our fields');
  }
  if (fate === 'delete') return (await gate.delete(resource, copy)) && deleting(copy);
  await new CopyWriter(pass, resource).remark(copy, marksAfter(pass, fate, removal, heir));
  log.info({ owner: pass.key, cluster: member.name, object: copy.key, heir: heir?.owner.key }, DONE[fate]);
  if (heir && pass.entry) member.wants.carriers.passOn(pass.entry, copy.key);
  for (const other of heir ? new Set([heir.owner.key, ...member.wants.ownersOf(copy.key)]) : []) member.wake(other);
  return undefined;
}

interface Triage {
  /** The removals that can go ahead. */
  due: Removal[];
  /** What the deletion brake says of the others. */
  held: SyncProblem[];
  heirs: Heirs;
}

function triage(pass: Pass, present: readonly Removal[], options: RemoveOptions): Triage {
  const heirs = new Heirs(pass);
  // An order of another UID is that of an owner that was deleted on purpose.
  const toDelete = present
    .filter(({ copy, order }) => order.uid === pass.entry?.owner.uid && heirs.isLeftToDelete(copy, order))
    .map(({ copy }) => copy);
  const held = brakeOn(pass, toDelete);
  const spared = new Set(held && toDelete);
  const due = present.filter(({ copy }) => !spared.has(copy) && (!options.isHeld(copy) || heirs.wanting(copy)));
  return { due, held: held ? [held] : [], heirs };
}

/**
 * Whether a deletion has to wait for copies of a later wave that are still there, as an operator must for the custom
 * resources that it finalizes. With fan-out, each namespace is judged on its own.
 */
function waitsFor({ entry }: Pass, remaining: readonly LiveCopy[], heirs: Heirs): (removal: Removal) => boolean {
  const latest = new Map<string | undefined, number>();
  for (const copy of remaining) latest.set(copy.namespace, Math.max(latest.get(copy.namespace) ?? 0, waveOf(copy)));
  const latestOfAll = Math.max(0, ...latest.values());
  const latestFor = ({ namespace }: LiveCopy): number =>
    entry?.owner.fanOut && namespace ? Math.max(latest.get(namespace) ?? 0, latest.get(undefined) ?? 0) : latestOfAll;
  return ({ copy, order }) => waveOf(copy) < latestFor(copy) && heirs.isLeftToDelete(copy, order);
}

/** Removes copies that are no longer wanted. Returns what stands in the way of each that is still there. */
export async function remove(pass: Pass, removals: readonly Removal[], options: RemoveOptions): Promise<SyncProblem[]> {
  const { member } = pass;
  const obstacles = removals.filter(({ copy }) => copy.terminating).map(({ copy }) => deleting(copy));
  const present = removals.filter(({ copy }) => !copy.terminating);
  if (present.length === 0) {
    liftBrake(pass);
    return obstacles;
  }
  await member.wants.settle();
  const first = triage(pass, present, options);
  const terminating = removals.flatMap(({ copy }) => (copy.terminating ? copy : []));
  if (first.due.every(waitsFor(pass, terminating, first.heirs))) return [...first.held, ...obstacles];
  const gate = await Gate.open(pass, options.namespacesVersion);
  // An heir may have arrived while the hub was asked.
  await member.wants.settle();
  const { due, held, heirs } = triage(pass, present, options);
  obstacles.unshift(...held);
  const remaining = [...terminating];
  for (const wave of inWaves(due, ({ copy }) => copy).reverse()) {
    const isWaiting = waitsFor(pass, remaining, heirs);
    const outcomes = await allEnded(
      wave.map(async (removal): Promise<SyncProblem | undefined> => {
        const { copy } = removal;
        if (isWaiting(removal)) return undefined;
        const resource = member.copies.resourceOf(copy);
        if (!resource) return { ...deleting(copy), requeue: 'soon' };
        try {
          return await removeOne(pass, gate, resource, removal, heirs);
        } catch (error) {
          if (!isStale(error)) {
            const obstacle = await withoutLiveValues(problemOf(error), member.client, resource, objectOf(copy));
            return { ...obstacle, message: `${describe(copy.kind, copy)}: cannot be removed: ${obstacle.message}` };
          }
          member.copies.observe(resource, copy, await member.client.get(resource, copy));
          return { ...deleting(copy), requeue: 'soon' };
        }
      }),
    );
    obstacles.push(...outcomes.filter((outcome) => outcome !== undefined));
    remaining.push(...wave.flatMap(({ copy }, index) => (outcomes[index] ? copy : [])));
  }
  const isLeft = (copy: LiveCopy | undefined): boolean => copy?.marks?.owner === pass.key && !copy.terminating;
  if (!present.some(({ copy }) => isLeft(member.copies.get(copy.key)))) liftBrake(pass);
  return obstacles;
}
