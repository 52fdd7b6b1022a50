import { deletions, holdOf, type MemberHolds, waitingAmong } from '../../api/v1alpha1/held-deletions.js';
import type { KubeObject } from '../../api/kubernetes.js';
import {
  APPROVE_ANNOTATION,
  APPROVE_DELETIONS_ANNOTATION,
  ROLLBACK_ANNOTATION,
  SUSPEND_ANNOTATION,
  SYNC_ANNOTATION,
} from '../../api/marks.js';
import type { MemberClusterStatus } from '../../api/v1alpha1/member-cluster.js';
import type { Action } from '../../api/rest.js';
import { stageApproval } from '../../api/v1alpha1/rollout.js';
import type { OwnerStatus } from '../../api/v1alpha1/status.js';

/** A merge patch for an action. It never touches the spec, so a GitOps tool does not undo it. */
export function actionPatch(action: Action, requestId: string): object {
  const annotations = {
    sync: { [SYNC_ANNOTATION]: requestId },
    suspend: { [SUSPEND_ANNOTATION]: 'true' },
    resume: { [SUSPEND_ANNOTATION]: null },
  }[action];
  return { metadata: { annotations } };
}

/** A merge patch and what it does, or why there is nothing to do. */
export type Approval = { patch: object; message: string } | { refusal: string };

/** One pending approval. Its value names what is pending now, so it cannot approve anything later. */
interface Grant {
  annotation: string;
  value: string;
  what: string;
}

function deletionGrants(held: MemberHolds | undefined): Grant[] {
  return held ? [{ annotation: APPROVE_DELETIONS_ANNOTATION, value: held.since, what: deletions(held.copies) }] : [];
}

/** While the spec is invalid, status still shows the previous revision's rollout. */
export function currentRollout({ revision, rollout }: OwnerStatus): OwnerStatus['rollout'] {
  return rollout?.revision === revision ? rollout : undefined;
}

function stageGrants(status: OwnerStatus): Grant[] {
  const rollout = currentRollout(status);
  if (rollout?.waitingFor !== 'Approval' || rollout.stage === undefined) return [];
  const { revision, stage } = rollout;
  const what = `revision ${revision} for stage ${stage}`;
  return [{ annotation: APPROVE_ANNOTATION, value: stageApproval(revision, stage), what }];
}

function approvalOf({ metadata }: KubeObject, grants: Grant[]): Approval {
  if (grants.length === 0) return { refusal: 'Nothing waits for approval.' };
  const annotations = Object.fromEntries(grants.map(({ annotation, value }) => [annotation, value]));
  return {
    patch: { metadata: { uid: metadata.uid, annotations } },
    message: `Approved ${grants.map(({ what }) => what).join(' and ')}.`,
  };
}

/** Why status cannot be acted on: it is behind the spec, or past the revision that the user has seen. */
function staleness(
  { metadata: { generation } }: KubeObject,
  status: OwnerStatus,
  revision?: string,
): Approval | undefined {
  // Verrazzano's own CRDs keep neither the generation nor the revision.
  if ((status.observedGeneration ?? generation) !== generation)
    return { refusal: 'The object has changed, and its status does not show that yet. Look again.' };
  if (revision !== undefined && (status.revision ?? revision) !== revision)
    return { refusal: `The revision has moved on: it is now ${status.revision}.` };
  return undefined;
}

/** Approves what an owner's status shows as waiting, provided that it is still at `revision`. */
export function ownerApproval(owner: KubeObject, revision?: string): Approval {
  const status = (owner.status ?? {}) as OwnerStatus;
  const grants = [...stageGrants(status), ...deletionGrants(waitingAmong((status.clusters ?? []).map(holdOf)))];
  return staleness(owner, status, revision) ?? approvalOf(owner, grants);
}

/** Sends an owner's members back to `to`, or else to the last other revision that succeeded everywhere. */
export function ownerRollback(owner: KubeObject, requestId: string, to?: string): Approval {
  const status = (owner.status ?? {}) as OwnerStatus;
  const stale = staleness(owner, status);
  if (stale) return stale;
  if (!status.rollout) return { refusal: 'Only an object with spec.rollout has a history to return to.' };
  if (!currentRollout(status))
    return { refusal: 'Its spec cannot be used, so every member is left as it is. Mend that first.' };
  const { revision, phase, stableRevision, history, assignments } = status.rollout;
  const proven = history
    .filter((past) => past.outcome === 'Succeeded' && past.revision !== revision)
    .map((past) => past.revision);
  const target = to ?? (stableRevision === revision ? proven[0] : stableRevision);
  if (target === undefined) return { refusal: 'No earlier revision has succeeded everywhere.' };
  if (!proven.includes(target))
    return {
      refusal: `History has no earlier revision ${target} that succeeded everywhere. It has: ${proven.join(', ') || 'none'}.`,
    };
  if (phase === 'RolledBack' && target === stableRevision && assignments.every((each) => each.revision === target))
    return { refusal: `It is rolled back to ${target} already.` };
  const annotations = { [ROLLBACK_ANNOTATION]: `${revision}/${target}/${requestId.slice(0, 8)}` };
  return {
    patch: { metadata: { uid: owner.metadata.uid, annotations } },
    message: `Rolling back from ${revision} to ${target}.`,
  };
}

/** Approves the deletions that a MemberCluster's status shows as held. */
export function memberApproval(member: KubeObject): Approval {
  return approvalOf(member, deletionGrants((member.status as MemberClusterStatus | undefined)?.heldDeletions));
}
