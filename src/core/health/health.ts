import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';
import type { HealthCheckSpec } from '../../api/v1alpha1/propagation.js';
import { Budget, evaluate, ExpressionError } from '../cel/expression.js';
import { byConventions } from '../known-kinds/health.js';
import { knownKindOf } from '../known-kinds/known-kinds.js';
import {
  conditionOf,
  HEALTHY,
  isOfEarlierGeneration,
  lagsBehind,
  notObserved,
  progressing,
  unhealthy,
  withCurrentConditions,
  type Health,
} from './observed.js';
import { redact, secretValuesOf } from '../secrets/redact.js';
import { blanked, mayHoldSecrets } from '../secrets/secret-fields.js';

export type { Health };

/** The health of a member's object, for its current generation only. Messages do not name the object. */
export function healthOf(object: KubeObject, checks: readonly HealthCheckSpec[], budget = new Budget()): Health {
  const health = judged(object, checks, budget);
  if (health.state === 'Healthy' || !mayHoldSecrets(object)) return health;
  // A controller's message may quote what it failed on.
  return { ...health, message: redact(health.message, secretValuesOf([object])) };
}

function judged(object: KubeObject, checks: readonly HealthCheckSpec[], budget: Budget): Health {
  if (object.metadata.deletionTimestamp) return progressing('it is being deleted');
  const known = knownKindOf(object);
  const lags = known.staleConditions ? isOfEarlierGeneration(object.status, object) : lagsBehind(object);
  if (lags && !known.statusHolds?.(object)) return notObserved(object);
  const current = withCurrentConditions(object);
  const groupKind = groupKindOf(object);
  const check = checks.find((candidate) => groupKindOf(candidate) === groupKind);
  if (check) return byCheck(blanked(current), check, budget);
  return (known.health ?? byConventions)(current);
}

function byCheck(object: KubeObject, check: HealthCheckSpec, budget: Budget): Health {
  const ownWords = conditionOf(object, 'Ready') ?? object.status;
  const failed = check.failed ? answer(check.failed, object, budget) : false;
  if (failed === true) return unhealthy('its health check reports a failure', ownWords);
  // Controllers set a failure field only on failure, so its absence leaves the answer to `healthy`.
  if (failed !== false && failed.kind !== 'missing') return broken('failed', failed);

  const healthy = answer(check.healthy, object, budget);
  if (healthy === true) return HEALTHY;
  if (healthy === false) return progressing('its health check does not pass yet', ownWords);
  if (healthy.kind === 'missing') return progressing(`its health check does not pass yet: ${healthy.message}`);
  return broken('healthy', healthy);
}

function answer(expression: string, object: KubeObject, budget: Budget): boolean | ExpressionError {
  try {
    const result = evaluate(expression, { object }, budget);
    if (typeof result === 'boolean') return result;
    return new ExpressionError(result === null ? 'missing' : 'evaluation', 'the result is neither true nor false');
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
}

function broken(field: 'healthy' | 'failed', error: ExpressionError): Health {
  return unhealthy(`the "${field}" expression of its health check is broken: ${error.message}`);
}
