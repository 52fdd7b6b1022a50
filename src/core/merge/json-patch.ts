import { type KubeObject, withoutManagedFields } from '../../api/kubernetes.js';
import { CONTROLLER_MARK } from '../render/clean.js';
import { fieldOf, isObject, isSameJson, valueAt } from '../model/json.js';
import { type Path, pointerTo } from './field-set.js';

export interface PatchOperation {
  op: 'add' | 'remove' | 'replace' | 'test';
  path: string;
  value?: unknown;
}

/** Touches only what differs, since JavaScript would round another manager's 64-bit number on its way back. */
function* changes(before: unknown, after: unknown, path: Path): Generator<PatchOperation> {
  const areLists = Array.isArray(before) && Array.isArray(after) && before.length === after.length;
  if (areLists || (isObject(before) && isObject(after))) {
    for (const step of new Set([...Object.keys(before), ...Object.keys(after)]))
      yield* changes(fieldOf(before, step), fieldOf(after, step), [...path, step]);
  } else if (!isSameJson(before, after)) {
    const op = after === undefined ? 'remove' : before === undefined ? 'add' : 'replace';
    yield { op, path: pointerTo(path), value: after };
  }
}

/** A write of status changes the resourceVersion, so an object that has a status is pinned by its content instead. */
function preconditions(live: KubeObject): PatchOperation[] {
  const { generation, resourceVersion, annotations } = live.metadata;
  const test = (...steps: string[]): PatchOperation => ({
    op: 'test',
    path: pointerTo(['metadata', ...steps]),
    value: valueAt(live.metadata, steps) ?? null,
  });
  if (generation === undefined || live.status === undefined)
    return [test('uid'), { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion }];
  // A test compares JSON as text, and Go escapes some characters in another way.
  const isPlain = (value: string): boolean => /^[\w ./:,=-]*$/.test(value);
  const keys = Object.entries(annotations ?? {}).flatMap(([key, value]) =>
    isPlain(value) && !CONTROLLER_MARK.test(key) ? key : [],
  );
  return [
    ...['uid', 'generation', 'labels', 'finalizers', 'ownerReferences'].map((field) => test(field)),
    ...(annotations ? keys.map((key) => test('annotations', key)) : [test('annotations')]),
  ];
}

/** A JSON patch that turns `live` into `after`, and fails if the content of `live` has changed meanwhile. */
export function patchBetween(live: KubeObject, after: KubeObject): PatchOperation[] {
  const { managedFields, ...metadata } = after.metadata;
  return [
    ...preconditions(live),
    ...changes(withoutManagedFields(live), { ...after, metadata }, []),
    // Whole, since a write of status reorders it. The API server reads `[]` as no change, and `[{}]` as empty.
    { op: 'add', path: '/metadata/managedFields', value: managedFields?.length ? managedFields : [{}] },
  ];
}
