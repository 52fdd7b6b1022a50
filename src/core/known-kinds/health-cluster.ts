import type { KubeObject } from '../../api/kubernetes.js';
import { conditionOf, fieldAt, HEALTHY, isTrue, progressing, unhealthy, type Health } from '../health/observed.js';

/** `autoscaling/v1` has no field for conditions, and serves them here as JSON. */
const AUTOSCALER_CONDITIONS = 'autoscaling.alpha.kubernetes.io/conditions';

/** Other reasons for inactive scaling are normal: new pods have no metrics yet, and a target may be scaled to zero. */
const BAD_SELECTOR = new Set<unknown>(['InvalidSelector', 'AmbiguousSelector']);

export function apiService(object: KubeObject): Health {
  if (isTrue(object, 'Available')) return HEALTHY;
  return progressing('it is not available', conditionOf(object, 'Available'));
}

export function certificateSigningRequest(object: KubeObject): Health {
  if (isTrue(object, 'Denied')) return unhealthy('it was denied', conditionOf(object, 'Denied'));
  if (isTrue(object, 'Failed')) return unhealthy('its signer failed', conditionOf(object, 'Failed'));
  if (fieldAt(object, 'status.certificate')) return HEALTHY;
  return progressing(isTrue(object, 'Approved') ? 'its certificate is not issued yet' : 'it is not approved yet');
}

export function flowSchema(object: KubeObject): Health {
  if (!isTrue(object, 'Dangling')) return HEALTHY;
  return progressing('its priority level does not exist', conditionOf(object, 'Dangling'));
}

export function horizontalPodAutoscaler(object: KubeObject): Health {
  const autoscaler = withAnnotatedConditions(object);
  const able = conditionOf(autoscaler, 'AbleToScale');
  if (able?.status === 'False') return progressing('it cannot scale its target', able);
  const active = conditionOf(autoscaler, 'ScalingActive');
  const isLost = active?.status === 'False' && BAD_SELECTOR.has(active.reason);
  return isLost ? progressing('it cannot select its pods', active) : HEALTHY;
}

function withAnnotatedConditions(autoscaler: KubeObject): KubeObject {
  const text = autoscaler.metadata.annotations?.[AUTOSCALER_CONDITIONS];
  if (autoscaler.apiVersion !== 'autoscaling/v1' || !text) return autoscaler;
  try {
    return { ...autoscaler, status: { conditions: JSON.parse(text) as unknown } };
  } catch {
    return autoscaler;
  }
}

/** A budget that allows no disruption is doing its job, unless its controller could not count the pods. */
export function podDisruptionBudget(object: KubeObject): Health {
  const allowed = conditionOf(object, 'DisruptionAllowed');
  return allowed?.reason === 'SyncFailed' ? progressing('it blocks every eviction', allowed) : HEALTHY;
}
