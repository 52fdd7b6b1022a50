import type { KubeObject } from '../../api/kubernetes.js';
import { FIELD_MANAGER } from '../../api/marks.js';
import {
  conditionOf,
  fieldAt,
  HEALTHY,
  isTrue,
  notObserved,
  numberAt,
  progressing,
  unhealthy,
  type Health,
} from '../health/observed.js';
import type { HealthRule } from './health.js';

/** A workload's controller always sets `observedGeneration`, so a status without it is not current. */
export function workload(rule: HealthRule): HealthRule {
  return (object) => (fieldAt(object, 'status.observedGeneration') === undefined ? notObserved(object) : rule(object));
}

function shortfall(object: KubeObject, field: string, wanted: number, what: string): string | undefined {
  const count = numberAt(object, `status.${field}`);
  return count < wanted ? `${count} of ${wanted} ${what}` : undefined;
}

function surplus(object: KubeObject, wanted: number): string | undefined {
  const count = numberAt(object, 'status.replicas');
  return count > wanted ? `${count} replicas are left where ${wanted} are wanted` : undefined;
}

function updatesOnDelete(object: KubeObject): boolean {
  return fieldAt(object, 'spec.updateStrategy.type') === 'OnDelete';
}

/** Our entry in `managedFields`. A workload that is only restarted has none. */
function lastApply(object: KubeObject): unknown {
  return object.metadata.managedFields?.find(
    ({ manager, operation }) => manager === FIELD_MANAGER && operation === 'Apply',
  );
}

/** Milliseconds from our last write to the Deployment's last progress, by the member's clock. NaN if unknown. */
function progressSinceApply(object: KubeObject): number {
  const timeAt = (value: unknown, path: string): number => Date.parse(String(fieldAt(value, path)));
  return timeAt(conditionOf(object, 'Progressing'), 'lastUpdateTime') - timeAt(lastApply(object), 'time');
}

function hasOldReplicas(object: KubeObject): boolean {
  return numberAt(object, 'status.replicas') > numberAt(object, 'status.updatedReplicas');
}

/** A Deployment that has rolled out, and that someone else scales. A busy autoscaler may never let every replica be ready. */
function isAutoscaledAndAvailable(object: KubeObject): boolean {
  const applied = lastApply(object);
  return (
    applied !== undefined &&
    fieldAt(applied, 'fieldsV1.f:spec.f:replicas') === undefined &&
    conditionOf(object, 'Progressing')?.reason === 'NewReplicaSetAvailable' &&
    !hasOldReplicas(object) &&
    isTrue(object, 'Available') &&
    numberAt(object, 'status.availableReplicas') > 0
  );
}

/** Whether the only change not yet observed is an autoscaler's, which must not restart a soak. */
export function isOnlyScaled(object: KubeObject): boolean {
  const observedReplicas =
    numberAt(object, 'status.availableReplicas') + numberAt(object, 'status.unavailableReplicas');
  return (
    object.metadata.generation === numberAt(object, 'status.observedGeneration') + 1 &&
    numberAt(object, 'spec.replicas', 1) !== observedReplicas &&
    progressSinceApply(object) > 0 &&
    isAutoscaledAndAvailable(object)
  );
}

export function deployment(object: KubeObject): Health {
  const progress = conditionOf(object, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') {
    // After a return to an earlier template, the controller keeps the condition until the failed pods have gone.
    const isLeftOver = hasOldReplicas(object) && progressSinceApply(object) <= 0;
    if (isLeftOver) return progressing('it has not moved since an earlier rollout failed', progress);
    return unhealthy('the rollout failed', progress);
  }
  if (isAutoscaledAndAvailable(object)) return HEALTHY;
  const wanted = numberAt(object, 'spec.replicas', 1);
  const gap =
    shortfall(object, 'updatedReplicas', wanted, 'replicas are updated') ??
    surplus(object, wanted) ??
    shortfall(object, 'availableReplicas', wanted, 'replicas are available');
  if (!gap) return HEALTHY;
  if (fieldAt(object, 'spec.paused') === true) return progressing(`${gap}: the rollout is paused`);
  return progressing(gap, isTrue(object, 'ReplicaFailure') ? conditionOf(object, 'ReplicaFailure') : undefined);
}

export function statefulSet(object: KubeObject): Health {
  const wanted = numberAt(object, 'spec.replicas', 1);
  const held = updatesOnDelete(object) ? wanted : numberAt(object, 'spec.updateStrategy.rollingUpdate.partition');
  const waitsBeforeAvailable = numberAt(object, 'spec.minReadySeconds') > 0;
  const gap =
    shortfall(object, 'updatedReplicas', wanted - held, 'replicas are updated') ??
    surplus(object, wanted) ??
    shortfall(object, 'readyReplicas', wanted, 'replicas are ready') ??
    shortfall(object, 'availableReplicas', waitsBeforeAvailable ? wanted : 0, 'replicas are available');
  if (gap) return progressing(gap);
  // While pods are held back, the current revision stays the old one.
  const isSettled = fieldAt(object, 'status.currentRevision') === fieldAt(object, 'status.updateRevision');
  return isSettled || held > 0 || updatesOnDelete(object)
    ? HEALTHY
    : progressing('its new revision is not current yet');
}

/** Also for a ReplicationController. A refusal of its pods by a quota or a webhook may be temporary. */
export function replicaSet(object: KubeObject): Health {
  if (isTrue(object, 'ReplicaFailure'))
    return progressing('it cannot create or delete a pod', conditionOf(object, 'ReplicaFailure'));
  const wanted = numberAt(object, 'spec.replicas', 1);
  const gap = surplus(object, wanted) ?? shortfall(object, 'availableReplicas', wanted, 'replicas are available');
  return gap ? progressing(gap) : HEALTHY;
}

export function daemonSet(object: KubeObject): Health {
  const wanted = numberAt(object, 'status.desiredNumberScheduled');
  const gap =
    shortfall(object, 'updatedNumberScheduled', updatesOnDelete(object) ? 0 : wanted, 'pods are updated') ??
    shortfall(object, 'numberAvailable', wanted, 'pods are available');
  return gap ? progressing(gap) : HEALTHY;
}
