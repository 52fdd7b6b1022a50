import type { KubeObject } from '../../api/kubernetes.js';
import { RESTART_DUE_ANNOTATION, RESTART_FIELD_MANAGER } from '../../api/marks.js';
import { healthFindings } from '../../core/status/assessment.js';
import { dataDiffers } from '../../core/drift/drift.js';
import { describe, type RestartMarks, type Wanted } from '../../core/model/model.js';
import {
  type Change,
  consumableOf,
  consumedBy,
  workloadIdOf,
  isConsumable,
  restartPatch,
} from '../../core/restart/restart.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import { ignoring, isStale } from '../../kube/errors.js';
import { log } from '../../telemetry/log.js';
import { allEnded } from '../all-ended.js';
import type { Workload } from './consumers.js';
import type { SyncProblem, Pass } from '../context.js';
import { type LiveCopy, objectOf } from '../cache/copy-cache.js';
import type { Delivery } from '../apply/owner-applier.js';
import { problemOf } from '../problems.js';

/** A workload's controller writes its status all the time, so a patch often meets a newer version. */
const ATTEMPTS = 5;

/** By the present spec, so that a rollback restarts too. One user of a shared copy asks for all. */
export function restartsConsumersOf({ hub, member, key }: Pass, wanted: Wanted): boolean {
  const asks = (owner: string): boolean => hub.desired.get(owner)?.owner.restartConsumers === true;
  const shares = (other: string): boolean =>
    wanted.shared !== undefined || member.wants.carriers.wantedBy(other, wanted.key) !== undefined;
  const asked = asks(key) || member.wants.ownersOf(wanted.key).some((other) => asks(other) && shares(other));
  return asked && isConsumable(wanted.object);
}

function consumerOf({ hub }: Pass, workload: KubeObject): string {
  return hub.digestKey.hash(workloadIdOf(workload), 10);
}

function explained(what: string, error: unknown): SyncProblem {
  const obstacle = problemOf(error);
  return { ...obstacle, message: `${what}: ${obstacle.message}`, requeue: obstacle.requeue ?? 'slowly' };
}

export interface Write {
  content: KubeObject;
  live: LiveCopy | undefined;
  /** The marks of a copy that is gone, as when it is being recreated, or that an edit has stripped of them. */
  remembered: RestartMarks | undefined;
  /** It is neither a repair nor an adoption. */
  isUpdate: boolean;
}

/**
 * The marks to write together with the data. They name the consumers to restart, so a crash after the write loses no
 * restart. If those cannot be known, the data is not written.
 */
export async function restartMarksFor(pass: Pass, write: Write): Promise<RestartMarks | SyncProblem> {
  const { hub, member } = pass;
  const { content, live, remembered, isUpdate } = write;
  const before = live?.marks?.restart ?? remembered;
  const data = hub.digestKey.hash([content.data ?? {}, content.binaryData ?? {}], 20);
  const differs = before?.data !== data && (live ? dataDiffers(content, objectOf(live)) : before !== undefined);
  if (!isUpdate || !differs) return { ...before, data };

  const consumable = consumableOf({ kind: content.kind, name: content.metadata.name });
  let workloads: Workload[];
  try {
    workloads = await member.consumers.list(content.metadata.namespace);
  } catch (error) {
    return explained('is not updated, as restartConsumers cannot list the workloads', error);
  }
  const due = workloads.flatMap(({ object }) => (consumedBy(object).has(consumable) ? consumerOf(pass, object) : []));
  if (due.length > hub.settings.maxConsumers) {
    const message = `is not updated, as its ${due.length} consumers are over the limit of ${hub.settings.maxConsumers} (FLEETCAST_MAX_CONSUMERS)`;
    return { reason: 'NotAllowed', message, requeue: 'slowly' };
  }
  return due.length > 0 ? { data, change: crypto.randomUUID().replaceAll('-', '').slice(0, 12), due } : { data };
}

async function restart(pass: Pass, { resource, object }: Workload, changes: readonly Change[]): Promise<void> {
  const { hub, member, fence } = pass;
  const options = { ...fence, query: { fieldManager: RESTART_FIELD_MANAGER } };
  let current: KubeObject | undefined = object;
  for (let attempt = 1; current && !current.metadata.deletionTimestamp; attempt++) {
    const patch = restartPatch(current, consumerOf(pass, current), changes);
    if (!patch) return member.consumers.observe({ resource, object: current });
    try {
      const restarted = await member.client.merge(resource, object.metadata, patch, options).catch(ignoring(404));
      if (!restarted) return;
      member.consumers.observe({ resource, object: restarted });
      hub.metrics.restarts.inc({ cluster: member.name });
      log.info(
        { owner: pass.key, cluster: member.name, object: describe(resource.kind, object.metadata) },
        'Restarted',
      );
      return;
    } catch (error) {
      if (!isStale(error) || attempt === ATTEMPTS) throw error;
      current = await member.client.get(resource, object.metadata);
    }
  }
}

/** While the list stands, a `kubectl rollout undo` would be answered with a second restart. */
async function strikeDue({ member, fence }: Pass, copy: LiveCopy): Promise<void> {
  const resource = member.copies.resourceOf(copy);
  if (!resource) return;
  const metadata = { resourceVersion: copy.resourceVersion, annotations: { [RESTART_DUE_ANNOTATION]: null } };
  const object = await member.client.merge(resource, copy, { metadata }, fence).catch(ignoring(404, 409));
  member.copies.observe(resource, copy, object ?? (await member.client.get(resource, copy)));
}

async function restartDue(
  pass: Pass,
  namespace: string | undefined,
  copies: readonly LiveCopy[],
): Promise<SyncProblem[]> {
  const changes = copies.map((copy): Change => {
    const { change = '', due = [] } = copy.marks?.restart ?? {};
    return { consumable: consumableOf(copy), id: change, consumers: due };
  });
  const outcomes = await allEnded(
    (await pass.member.consumers.list(namespace)).map((workload) =>
      restart(pass, workload, changes).catch((error: unknown) =>
        explained(`${describe(workload.resource.kind, workload.object.metadata)}: cannot be restarted`, error),
      ),
    ),
  );
  const obstacles = outcomes.filter((outcome) => outcome !== undefined);
  if (obstacles.length === 0) await allEnded(copies.map((copy) => strikeDue(pass, copy)));
  return obstacles;
}

/** Makes the restarts that the delivered copies still owe, and says how the restarted workloads fare. */
export async function restartConsumers(
  pass: Pass,
  { owner }: ResolvedOwner,
  { objects }: Delivery,
): Promise<SyncProblem[]> {
  const { member } = pass;
  const changed = objects.flatMap(({ wanted, copy, obstacle }) => {
    const live = obstacle?.reason === 'Drifted' ? member.copies.get(wanted.key) : copy;
    return live?.marks?.restart?.change && restartsConsumersOf(pass, wanted) ? live : [];
  });
  if (changed.length === 0) return [];
  // An object that is about to be written too would roll the same workloads again.
  const unfinished = objects.filter(
    ({ wanted, obstacle }) => obstacle?.reason === 'Progressing' && isConsumable(wanted.object),
  );
  const waiting = new Set(unfinished.map(({ wanted }) => wanted.object.metadata.namespace));
  const outcomes = await allEnded(
    [...Map.groupBy(changed, ({ namespace }) => namespace)].map(async ([namespace, copies]): Promise<SyncProblem[]> => {
      const due = waiting.has(namespace) ? [] : copies.filter(({ marks }) => marks?.restart?.due);
      if (due.length > 0) pass.beginWork();
      try {
        await member.consumers.watch(namespace);
        return due.length > 0 ? await restartDue(pass, namespace, due) : [];
      } catch (error) {
        return [explained(`restartConsumers in namespace ${namespace}`, error)];
      }
    }),
  );
  const restarted = changed.flatMap(({ marks }) => member.consumers.follow(marks?.restart?.change ?? '', pass.key));
  const distinct = new Map(restarted.map((object) => [describe(object.kind, object.metadata), object]));
  return [...outcomes.flat(), ...healthFindings(owner, [...distinct.values()])];
}
