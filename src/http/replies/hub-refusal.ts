import { isObject } from '../../core/model/json.js';
import { redact } from '../../core/secrets/redact.js';
import { hasCode } from '../../kube/errors.js';
import { Problem } from './problem.js';

const SECRET_FIELDS = ['data', 'stringData'];

/** Whatever stands under `data` or `stringData`. An object that the hub refuses may be too broken to be read by kind. */
function possibleSecrets(value: unknown, inside: boolean): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => possibleSecrets(item, inside));
  if (!isObject(value)) return inside && (typeof value === 'string' || typeof value === 'number') ? [`${value}`] : [];
  return Object.entries(value).flatMap(([key, child]) => possibleSecrets(child, inside || SECRET_FIELDS.includes(key)));
}

/** For a write in the caller's name: passes the hub's refusal on, without the Secret values of these objects. */
export function hubRefusal(error: unknown, objects: readonly unknown[]): unknown {
  if (!hasCode(error, 400, 401, 403, 404, 405, 409, 413, 422)) return error;
  const status = [401, 403, 409, 413].includes(error.code) ? error.code : 422;
  return new Problem(status, `The hub refuses it: ${redact(error.message, possibleSecrets(objects, false))}`);
}
