import type { Finding } from '../model/model.js';

export interface Refusal {
  code: number;
  message: string;
  causes: readonly { field?: string; message?: string }[];
}

/** `never`: the same request will always be refused. `slowly`: someone may mend the member. `soon`: a passing fault. */
export type Retry = 'never' | 'slowly' | 'soon';

const IMMUTABLE = new RegExp(
  'is immutable|immutable after creation|may not change once set|cannot change roleRef|' +
    'updates to statefulset spec for fields other than|pod updates may not change fields|' +
    'updates to \\w+ are forbidden|may not be changed in an update',
  'i',
);
const ADMISSION = /admission ?(webhook|policy)/i;
/** A manifest that does not fit its kind's schema is answered with 500. */
const MALFORMED =
  /failed to create typed patch object|failed to convert new object|error decoding|cannot unmarshal|illegal base64/;
/** A server-side apply refuses these in a manifest, or in the live object, though the kind allows them. */
const NOT_FOR_APPLY = /duplicate entries|associative list (with|without) keys/;
const STALE_VERSION = /invalid group\/version/;
/** Refusals that end once a controller has caught up with a new or deleted namespace. */
const TOO_EARLY =
  /error looking up service account \S+\/default:|status unknown for quota|because it is being terminated/;
/** Kinds whose validation nobody on the member can change. */
const FIXED_RULES = new Set(['/Secret', '/ConfigMap']);

/** Whether the words are a webhook's or a policy's, and so can be anything. */
export function isByPolicy(message: string): boolean {
  return ADMISSION.test(message);
}

/** What an API server's refusal of a write means. The message is not yet redacted. */
export function classify({ code, message, causes }: Refusal, groupKind: string): Finding & { retry: Retry } {
  const byPolicy = isByPolicy(message);
  // Every cause must be one, or recreating would delete an object that cannot be put back.
  const immutable = causes.length > 0 && causes.every((cause) => IMMUTABLE.test(cause.message ?? ''));
  if (code === 422 && immutable && !byPolicy) {
    const fields = [...new Set(causes.map(({ field }) => field ?? 'a field'))].join(', ');
    const advice = 'restore the old value, or set spec.policy.immutable to Recreate';
    return { reason: 'Immutable', message: `${fields} is immutable; ${advice}`, retry: 'never' };
  }
  const malformed = MALFORMED.test(message);
  const passes = code >= 500 || code === 429 || code === 401 || code === 409 || TOO_EARLY.test(message);
  if (!malformed && !byPolicy && passes) {
    return { reason: 'Progressing', message: `will be tried again: ${message}`, retry: 'soon' };
  }
  const hopeless = FIXED_RULES.has(groupKind) && !byPolicy && (malformed || code === 422 || code === 413);
  return { reason: 'Rejected', message, retry: hopeless ? 'never' : 'slowly' };
}

/** `manifest`: its form is one that only a server-side apply refuses. `result`: what the apply made of it is invalid. */
export type ApplyFault = 'manifest' | 'result';

/** Whether a three-way merge may succeed where a server-side apply was refused. */
export function applyFaultOf(refusal: Refusal, groupKind: string, dropsUnknownFields: boolean): ApplyFault | undefined {
  const { code, message } = refusal;
  if (isByPolicy(message)) return undefined;
  const isUnknown = dropsUnknownFields && message.includes('field not declared in schema');
  if (NOT_FOR_APPLY.test(message) || STALE_VERSION.test(message) || isUnknown) return 'manifest';
  if (message.includes('duplicate nodePort')) return 'result';
  const isInvalid = code === 422 && !FIXED_RULES.has(groupKind) && classify(refusal, groupKind).reason === 'Rejected';
  return isInvalid ? 'result' : undefined;
}
