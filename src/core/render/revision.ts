import { requireInputs } from '../references/inputs.js';
import { isObject } from '../model/json.js';
import { plainHash } from '../model/marks.js';
import { fingerprintOf, type Materials } from '../references/materials.js';
import type { Owner } from '../model/model.js';
import { orFinding } from './render.js';

/** `inputs`, the fields selected from it, and the bracket that makes the last of them a method. */
const READ = /inputs((?:\.\??[A-Za-z_]\w*)*)(\s*\()?/g;

const pathsByOwner = new WeakMap<Owner, string[][]>();

/** The paths of `inputs` that expressions may read. A false match only costs a needless revision. */
function pathsReadBy(owner: Owner): string[][] {
  const known = pathsByOwner.get(owner);
  if (known) return known;
  const text = owner.substitute ? JSON.stringify([owner.manifests, owner.overrides, owner.source]) : '';
  const reads = Array.from(text.matchAll(READ), ([, fields = '', call]) =>
    call ? fields.replace(/\.[^.]*$/, '') : fields,
  );
  const paths = [...new Set(reads)].map((fields) => fields.split(/\.\??/).slice(1));
  pathsByOwner.set(owner, paths);
  return paths;
}

/** If the path cannot be followed to its end, the whole value reached so far counts. */
function along(value: unknown, [step, ...rest]: string[]): unknown {
  return step !== undefined && isObject(value) && Object.hasOwn(value, step) ? along(value[step], rest) : value;
}

/**
 * The hash behind a revision, besides the spec. Only the fields read from an input count, or a heartbeat in its status
 * would keep restarting the rollout. It is unkeyed, so it must not leave the process.
 */
export function renderedFrom(owner: Owner, materials: Materials): unknown {
  if (owner.problem) return owner.problem;
  if (!owner.inputs?.length) return fingerprintOf(materials);
  const read = orFinding(() => {
    const { whole } = requireInputs(owner, materials);
    return pathsReadBy(owner).map((path) => plainHash(along(whole, path), 32));
  });
  return [fingerprintOf({ ...materials, inputs: undefined }), read];
}
