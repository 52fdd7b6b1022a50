import type { Resource } from '../api/kinds.js';
import { groupKindOf, type KubeObject } from '../api/kubernetes.js';
import { redact, secretValuesOf } from '../core/secrets/redact.js';
import { classify, isByPolicy } from '../core/apply/refusal.js';
import { mayHoldSecrets } from '../core/secrets/secret-fields.js';
import type { KubeClient } from '../kube/client.js';
import { ApiError, ConnectionError } from '../kube/errors.js';
import { type Obstacle, Superseded, WorkNeeded } from './context.js';

/** What a failed request to a member means for status. The message is not yet redacted. */
export function obstacleOf(error: unknown, kind = { apiVersion: '', kind: '' }): Obstacle {
  if (error instanceof WorkNeeded || error instanceof Superseded) throw error;
  if (error instanceof ConnectionError) {
    return { reason: 'Progressing', message: `will be tried again: ${error.message}`, pace: 'soon' };
  }
  if (!(error instanceof ApiError)) throw error;
  const { reason, message, retry } = classify(error.refusal, groupKindOf(kind));
  return { reason, message, pace: retry === 'never' ? undefined : retry };
}

/**
 * An admission policy sees the member's Secret as well as the one that was sent, and may quote either. The cache
 * holds no values, so they are read in order to be hidden.
 */
export async function withoutLiveValues(
  obstacle: Obstacle,
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
): Promise<Obstacle> {
  if (!mayHoldSecrets(object) || !isByPolicy(obstacle.message)) return obstacle;
  try {
    const live = await client.get(resource, object.metadata);
    return { ...obstacle, message: redact(obstacle.message, secretValuesOf(live ? [object, live] : [object])) };
  } catch {
    const message = "the member's admission control refused it, in words that could not be checked for secret values";
    return { ...obstacle, message };
  }
}
