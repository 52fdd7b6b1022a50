import type { Difference } from './compare.js';
import { isObject, valueAt } from './json.js';

export interface Outcome {
  /** The manifests so far, the present one last. */
  manifests: any[];
  kubectl: any;
  fleetcast: any;
}

export interface IntendedDifference {
  name: string;
  /** Its line in docs/apply.md. */
  description: string;
  explains(difference: Difference, outcome: Outcome): boolean;
}

/** Whether `live` has all that the manifest sets, with the items of each list in the manifest's order. */
function holds(live: unknown, wanted: unknown): boolean {
  // The server drops these, or fills in a default.
  if (wanted === null || wanted === '') return true;
  if (isObject(wanted)) return Object.entries(wanted).every(([key, value]) => holds(valueAt(live, [key]), value));
  if (!Array.isArray(wanted)) return live === wanted;
  const items: unknown[] = Array.isArray(live) ? live : [];
  let at = -1;
  return wanted.every((item) => (at = items.findIndex((other, index) => index > at && holds(other, item))) >= 0);
}

/** The `env` or `ports` that a difference is in: what kubectl merges it by, and how to find it in any of the objects. */
function mergedList({ path }: Difference, outcome: Outcome) {
  const end = path.findIndex((key) => key === 'env' || key === 'ports');
  if (end < 0 || outcome.kubectl.kind === 'Widget') return undefined;
  const field = path[end]!;
  if (outcome.kubectl.kind === 'Service') return { key: 'port', of: (object: any) => object?.spec.ports };
  const { name } = valueAt(outcome.kubectl, path.slice(0, end));
  return {
    key: field === 'env' ? 'name' : 'containerPort',
    of: (object: any) => valueAt(object, path.slice(0, end - 1))?.find((each: any) => each.name === name)?.[field],
  };
}

export const INTENDED: IntendedDifference[] = [
  {
    name: 'repeated key',
    description:
      'Where two variables of a container share a name, or two ports a number, kubectl can lose or mix them up; Fleetcast delivers the list as written.',
    explains(difference, outcome) {
      const list = mergedList(difference, outcome);
      if (!list) return false;
      const repeats = (items?: any[]) => new Set(items?.map((item) => item[list.key])).size < (items?.length ?? 0);
      const wanted = list.of(outcome.manifests.at(-1)) ?? [];
      return (
        outcome.manifests.slice(-2).some((manifest) => repeats(list.of(manifest))) &&
        holds(list.of(outcome.fleetcast), wanted) &&
        !holds(list.of(outcome.kubectl), wanted)
      );
    },
  },
  {
    name: 'dropped stringData',
    description:
      "kubectl leaves a key that is dropped from a Secret's `stringData` in its `data`; Fleetcast removes it.",
    explains({ path, type, kubectl }, { manifests }) {
      if (path[0] !== 'data' || type !== 'only kubectl') return false;
      const sets = (manifest: unknown, field: string, key: string | number) => valueAt(manifest, [field, key]) != null;
      return (path.length > 1 ? [path[1]!] : Object.keys(kubectl)).every(
        (key) =>
          manifests.some((manifest) => sets(manifest, 'stringData', key)) &&
          !['data', 'stringData'].some((field) => sets(manifests.at(-1), field, key)),
      );
    },
  },
];
