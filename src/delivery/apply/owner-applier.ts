import { CRD } from '../../api/kinds.js';
import { isCrd, type KubeObject } from '../../api/kubernetes.js';
import { keysUsedBy } from '../../core/references/carry.js';
import { cycleFrom } from '../../core/placement/dependencies.js';
import { healthOf } from '../../core/health/health.js';
import { describe, type Finding, isFinding, parseOwnerKey, type Wanted } from '../../core/model/model.js';
import { isPlaced } from '../../core/placement/placement.js';
import { isDefinedIn, type Rendered } from '../../core/render/render.js';
import { agreedAmong, type SharingOwner } from '../../core/references/sharing.js';
import { labelValue } from '../../core/render/templates.js';
import { inWaves } from '../../core/apply/waves.js';
import { basisOf, type ResolvedOwner } from '../../desired/desired-state.js';
import { allEnded } from '../all-ended.js';
import type { SyncProblem, Pass } from '../context.js';
import { objectOf } from '../cache/copy-cache.js';
import { type Delivered, ObjectDelivery } from './object-applier.js';

export interface Delivery {
  objects: Delivered[];
  /** What holds up the owner as a whole. */
  obstacles: SyncProblem[];
}

function waitFor(message: string): SyncProblem {
  return { reason: 'WaitingForDependency', message, requeue: 'poll' };
}

export function dependencyWait({ hub, member, registration }: Pass, entry: ResolvedOwner): SyncProblem | undefined {
  // A rollback waits for nothing, and a member that is kept on an earlier revision needs no newer dependency.
  for (const key of entry.returning ? [] : entry.owner.dependsOn) {
    const other = entry.pinned ? hub.desired.viewFor(key, registration) : hub.desired.get(key);
    if (!other) return waitFor(`Waiting for ${key}, which does not exist`);
    if (!isPlaced(other.owner, registration.member))
      return waitFor(`Waiting for ${key}, which is not placed on ${member.name}`);
    const result = member.memory.peek(key)?.result;
    const succeeded = result?.basis === basisOf(other, registration) && result.finding?.reason === 'Applied';
    if (!succeeded) return waitFor(`Waiting for ${key} to succeed on ${member.name}`);
  }
  return undefined;
}

export function cycleOf({ hub }: Pass, key: string): string[] | undefined {
  return cycleFrom(key, (each) => hub.desired.get(each)?.owner.dependsOn ?? []);
}

function agreed({ hub, member, key, registration }: Pass, own: ResolvedOwner, wanted: Wanted): Wanted | Finding {
  if (!wanted.shared) return wanted;
  const others = member.wants.ownersOf(wanted.key).flatMap((owner): SharingOwner[] => {
    const entry = owner === key ? undefined : hub.desired.viewFor(owner, registration);
    const theirs = member.wants.carriers.wantedBy(owner, wanted.key);
    if (!entry || !theirs) return [];
    // Suspending a rollout must not let the content that it holds back through.
    const counts = entry.pinned ? entry.loaded : hub.desired.actionFor(entry, registration).kind === 'deliver';
    return counts ? [{ owner, wanted: theirs, pinned: entry.pinned }] : [];
  });
  return agreedAmong({ owner: key, wanted, pinned: own.pinned }, others);
}

function withUsers({ member }: Pass, wanted: Wanted): Wanted {
  if (!wanted.shared?.usersLabel) return wanted;
  const { metadata } = wanted.object;
  const users = labelValue(member.wants.ownersOf(wanted.key).map((key) => parseOwnerKey(key).name));
  const labels = { ...metadata.labels, [wanted.shared.usersLabel]: users };
  return { ...wanted, object: { ...wanted.object, metadata: { ...metadata, labels } } };
}

/** The users of a shared copy must agree on its content, so a field that one ignores is ignored by all. */
function withSharedPolicy({ hub, member }: Pass, entry: ResolvedOwner, wanted: Wanted): ResolvedOwner {
  if (!wanted.shared) return entry;
  const { owner } = entry;
  const users = [owner, ...member.wants.ownersOf(wanted.key).flatMap((key) => hub.desired.get(key)?.owner ?? [])];
  const ignoreFields = [...new Set(users.flatMap(({ policy }) => policy.ignoreFields ?? []))].sort();
  const ignoreDifferences = users.flatMap(({ policy }) => policy.ignoreDifferences ?? []);
  return { ...entry, owner: { ...owner, policy: { ...owner.policy, ignoreFields, ignoreDifferences } } };
}

export function unservedObstacle(object: KubeObject, wanted: readonly Wanted[]): SyncProblem {
  const message = `${describe(object.kind, object.metadata)}: the member does not serve ${object.kind} in ${object.apiVersion}`;
  return isDefinedIn(wanted, object)
    ? { reason: 'Progressing', message: `${message} yet`, requeue: 'soon' }
    : { reason: 'Rejected', message: `${message}; it is delivered once that kind is installed`, requeue: 'poll' };
}

/** A namespace belongs to one project, and a second one must not put its policies there. */
function outsideRefusedNamespaces(wave: readonly Wanted[], earlier: readonly Delivered[]): Wanted[] {
  const refused = earlier.filter(
    ({ wanted, obstacle }) => wanted.object.kind === 'Namespace' && obstacle?.reason === 'Conflict',
  );
  const names = new Set<string | undefined>(refused.map(({ wanted }) => wanted.object.metadata.name));
  return wave.filter(({ object }) => !names.has(object.metadata.namespace));
}

/** The keys of the carried copies that could not be written. One that only has other content for now is not among them. */
function unwrittenReferences(earlier: readonly Delivered[]): Set<string> {
  const failed = earlier.filter(
    ({ wanted, obstacle }) =>
      wanted.shared && obstacle && !['Drifted', 'WaitingForDependency'].includes(obstacle.reason),
  );
  return new Set(failed.map(({ wanted }) => wanted.key));
}

function referenceWait({ object }: Wanted, unwritten: ReadonlySet<string>): SyncProblem | undefined {
  if (unwritten.size === 0 || !keysUsedBy(object).some((key) => unwritten.has(key))) return undefined;
  return { reason: 'Progressing', message: `${describe(object.kind, object.metadata)}: waiting for what it refers to` };
}

/** Writes what is not in step, wave by wave. One object's failure holds up only those that it was carried for. */
export async function deliver(pass: Pass, entry: ResolvedOwner, rendered: Rendered): Promise<Delivery> {
  const { member } = pass;
  const cycle = entry.owner.dependsOn.length > 0 ? cycleOf(pass, pass.key) : undefined;
  if (cycle) {
    return {
      objects: [],
      obstacles: [{ reason: 'RenderFailed', message: `dependsOn has a cycle: ${cycle.join(' -> ')}`, requeue: 'poll' }],
    };
  }
  if (rendered.wanted.some(({ shared }) => shared)) await member.wants.settle();
  const waiting = dependencyWait(pass, entry);
  const objects: Delivered[] = [];
  for (const wave of inWaves(rendered.wanted, ({ object }) => object)) {
    const due = entry.owner.claimsNamespaces ? outsideRefusedNamespaces(wave, objects) : wave;
    const unwritten = unwrittenReferences(objects);
    const delivered = await allEnded(
      due.map(async (wanted): Promise<Delivered> => {
        const resource = member.discovery.peek(wanted.object.apiVersion, wanted.object.kind);
        if (!resource) return { wanted, obstacle: unservedObstacle(wanted.object, rendered.wanted) };
        const content = agreed(pass, entry, wanted);
        if (isFinding(content)) return { wanted, obstacle: { ...content, requeue: 'poll' } };
        return new ObjectDelivery(
          pass,
          withSharedPolicy(pass, entry, wanted),
          resource,
          withUsers(pass, content),
          waiting ?? referenceWait(wanted, unwritten),
        ).run();
      }),
    );
    objects.push(...delivered);
    const starting = delivered.find(
      ({ wanted, copy }) => copy && isCrd(wanted.object) && healthOf(objectOf(copy), []).state === 'Progressing',
    );
    if (starting) {
      const message = `${describe(CRD.kind, starting.wanted.object.metadata)}: waiting to be established`;
      return { objects, obstacles: [{ reason: 'Progressing', message, requeue: 'poll' }] };
    }
  }
  const held = waiting && (rendered.unserved.length > 0 || objects.some(({ obstacle }) => obstacle === waiting));
  if (!held)
    return { objects, obstacles: rendered.unserved.map((object) => unservedObstacle(object, rendered.wanted)) };
  return { objects: objects.filter(({ obstacle }) => obstacle !== waiting), obstacles: [waiting] };
}
