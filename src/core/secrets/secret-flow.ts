import { isSecret, type KubeObject } from '../../api/kubernetes.js';
import type { Override } from '../../api/v1alpha1/propagation.js';
import { stepsOf } from '../model/json.js';
import type { Clearance } from '../render/substitute.js';
import type { Path } from '../merge/field-set.js';

/** Where in a value that is being substituted a secret may be written. */
export type Clearances = (path: Path) => Clearance;

/** A Secret's keys show in diffs and errors, so only its values may hold secrets. */
function inSecret([field, ...below]: Path): Clearance {
  if (field !== 'data' && field !== 'stringData') return 'none';
  return below.length === 0 ? 'entries' : 'value';
}

export function clearancesOfManifest(manifest: KubeObject): Clearances | undefined {
  return isSecret(manifest) ? inSecret : undefined;
}

/** `applyOverride` ensures that no later step moves a value out, or changes the Secret's kind. */
export function clearancesOfOverride({ jsonPatch = [] }: Override, target: KubeObject): Clearances | undefined {
  if (!isSecret(target)) return undefined;
  return ([field, ...rest]) => {
    if (field === 'merge') return inSecret(rest);
    const [index, part, ...below] = rest;
    const operation = field === 'jsonPatch' && part === 'value' ? jsonPatch[Number(index)] : undefined;
    const writes = operation?.op === 'add' || operation?.op === 'replace';
    return writes ? inSecret([...stepsOf(operation.path), ...below]) : 'none';
  };
}
