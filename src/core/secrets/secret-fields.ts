import { isSecret, type KubeObject } from '../../api/kubernetes.js';
import { LAST_APPLIED_ANNOTATION } from '../../api/marks.js';
import { fieldOf, isObject, mapValues, replaceAt } from '../model/json.js';
import { knownKindOf } from '../known-kinds/known-kinds.js';

/** kubectl repeats the whole object here, secret fields included. */
const LAST_APPLIED = ['metadata', 'annotations', LAST_APPLIED_ANNOTATION];

export function mayHoldSecrets(kind: { apiVersion: string; kind: string }): boolean {
  return knownKindOf(kind).secretFields !== undefined;
}

export function secretFieldsOf(object: KubeObject): string[][] {
  return knownKindOf(object).secretFields?.(object) ?? [];
}

/** All paths in one walk, as a Secret can have thousands of keys. */
function replaced(value: unknown, paths: readonly string[][], standIn: unknown): unknown {
  if (paths.some(({ length }) => length === 0)) return standIn;
  const byStep = Map.groupBy(paths, ([step]) => step);
  const child = (step: string): unknown => {
    const below = byStep.get(step)?.map((path) => path.slice(1));
    return below ? replaced(fieldOf(value, step), below, standIn) : fieldOf(value, step);
  };
  if (Array.isArray(value)) return value.map((_, index) => child(String(index)));
  return isObject(value) ? mapValues(value, (_, step) => child(step)) : value;
}

/** The object with `standIn` in place of each secret value. */
export function masked(object: KubeObject, standIn: unknown): KubeObject {
  if (!mayHoldSecrets(object)) return object;
  return replaced(object, [LAST_APPLIED, ...secretFieldsOf(object)], standIn) as KubeObject;
}

/** An object as health checks and feedback see it: without secrets, which even a boolean would leak bit by bit. */
export function blanked(object: KubeObject): KubeObject {
  const blank = masked(replaceAt(object, LAST_APPLIED, undefined), '');
  return isSecret(object) ? { ...blank, data: undefined, stringData: undefined } : blank;
}
