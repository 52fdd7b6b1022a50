import type { Resource } from '../api/kinds.js';
import { groupKindOf, type KubeObject } from '../api/kubernetes.js';
import { redact, secretValuesOf } from '../core/secrets/redact.js';
import { classify, isByPolicy } from '../core/apply/refusal.js';
import { mayHoldSecrets } from '../core/secrets/secret-fields.js';
import type { KubeClient } from '../kube/client.js';
import { ApiError, ConnectionError } from '../kube/errors.js';
import { type SyncProblem, Superseded, WorkNeeded } from './context.js';

/** What a failed request to a member means for status. The message is not yet redacted. */
export function problemOf(error: unknown, kind = { apiVersion: '', kind: '' }): SyncProblem {
  if (error instanceof WorkNeeded || error instanceof Superseded) throw error;
  if (error instanceof ConnectionError) {
    return { reason: 'Progressing', message: `will be tried again: ${error.message}`, requeue: 'soon' };
  }
  if (!(error instanceof ApiError)) throw error;
  const { reason, message, retry } = classify(error.refusal, groupKindOf(kind));
  return { reason, message, requeue: retry === 'never' ? undefined : retry };
}

/**
 * An admission policy sees the member's Secret as well as the one that was sent, and may quote either. The cache
 * holds no values, so they are read in order to be hidden.
 */
export async function withoutLiveValues(
  problem: SyncProblem,
  client: KubeClient,
  resource: Resource,
  object: KubeObject,
): Promise<SyncProblem> {
  if (!mayHoldSecrets(object) || !isByPolicy(problem.message)) return problem;
  try {
    const live = await client.get(resource, object.metadata);
    return { ...problem, message: redact(problem.message, secretValuesOf(live ? [object, live] : [object])) };
  } catch {
    const message = "the member's admission control refused it, in words that could not be checked for secret values";
    return { ...problem, message };
  }
}
