import { isObject, type Path, valueAt } from './json.js';

const isItem = (step: string, item: unknown) => {
  if (!/^[kv]:/.test(step)) return false;
  const key = JSON.parse(step.slice(2));
  return step[0] === 'v' ? key === item : Object.keys(key).every((name) => valueAt(item, [name]) === key[name]);
};

function reaches(fields: object, value: unknown, [next, ...rest]: Path): boolean {
  if (next === undefined) return true;
  const below = valueAt(value, [next]);
  const step = Object.keys(fields).find((each) => (Array.isArray(value) ? isItem(each, below) : each === `f:${next}`));
  if (step === undefined) return false;
  return Object.keys(fields[step]).length === 0 || reaches(fields[step], below, rest);
}

/** The managers that own the value at a path, a part of it, or an atomic value that holds it. */
export const managersAt = (object: any, path: Path): string[] =>
  (object?.metadata.managedFields ?? []).flatMap(({ manager, fieldsV1 }) =>
    reaches(fieldsV1, object, path) ? manager : [],
  );

/** What a manifest has at a path of the live object, whose lists may hold further items. It stops at an empty value. */
export function manifestAt(manifest: unknown, live: unknown, [next, ...rest]: Path): unknown {
  if (next === undefined || manifest === undefined || isBlank(manifest)) return manifest;
  const below = valueAt(live, [next]);
  const isNamed = Array.isArray(manifest) && isObject(below) && 'name' in below;
  if (Array.isArray(manifest) && typeof below === 'string') return manifest.find((item) => item === below);
  const own = isNamed ? manifest.findLast((item) => item?.name === below.name) : valueAt(manifest, [next]);
  return manifestAt(own, below, rest);
}

export const isBlank = (value: unknown) =>
  value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
