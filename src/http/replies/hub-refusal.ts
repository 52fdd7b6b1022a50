import { isObject } from '../../core/model/json.js';
import { redact } from '../../core/secrets/redact.js';
import { hasCode } from '../../kube/errors.js';
import { Problem } from './problem.js';

const SECRET_FIELDS = ['data', 'stringData'];

/** Every value under `data` or `stringData`, in any kind, because a rejected object may be too malformed to adapt. */
function possibleSecrets(value: unknown, inside: boolean): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => possibleSecrets(item, inside));
  if (!isObject(value)) return inside && (typeof value === 'string' || typeof value === 'number') ? [`${value}`] : [];
  return Object.entries(value).flatMap(([key, child]) => possibleSecrets(child, inside || SECRET_FIELDS.includes(key)));
}

/** Passes on the hub's refusal of a write made as the caller, with the Secret values of `objects` redacted. */
export function hubRefusal(error: unknown, objects: readonly unknown[]): unknown {
  if (!hasCode(error, 400, 401, 403, 404, 405, 409, 413, 422)) return error;
  const status = [401, 403, 409, 413].includes(error.code) ? error.code : 422;
  return new Problem(status, `The hub refuses it: ${redact(error.message, possibleSecrets(objects, false))}`);
}
