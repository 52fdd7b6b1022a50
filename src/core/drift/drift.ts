import { hash } from 'node:crypto';
import { type FieldSet, groupKindOf, isBuiltIn, isSecret, type KubeObject } from '../../api/kubernetes.js';
import { LAST_APPLIED_ANNOTATION, MARK_ANNOTATIONS, MARK_LABELS } from '../../api/marks.js';
import { fieldOf, filterEntries, isObject, isSameJson, mapValues, valueAt } from '../model/json.js';
import { Comparison, isZero } from './comparison.js';
import { hasKey, isEmptySet, keyIn, type Path, pointerTo, SELF, valueStep } from '../merge/field-set.js';
import { isOurs, ownedFields, valuesTaken } from '../merge/managers.js';

function withHashedValues(object: KubeObject): KubeObject {
  if (!isSecret(object) || !isObject(object.data)) return object;
  return {
    ...object,
    data: mapValues(object.data, (value) => hash('sha1', Buffer.from(String(value), 'base64'), 'base64')),
  };
}

const NOT_HELD = new Set([...MARK_LABELS, ...MARK_ANNOTATIONS, LAST_APPLIED_ANNOTATION]);

function omit(fields: FieldSet, step: string): FieldSet {
  return filterEntries(fields, (name) => name !== step);
}

/** What is worth holding in memory of a live object. The values of a Secret are not, and marks are held apart. */
export function compact(object: KubeObject): KubeObject {
  const { labels = {}, annotations = {}, managedFields = [] } = object.metadata;
  const isHeld = (key: string): boolean => !NOT_HELD.has(key);
  // The marks shrink to one step, since a map with no steps would pass for one that is owned whole.
  const shrunk = (fields: FieldSet): FieldSet =>
    Object.fromEntries(Object.entries(fields).map(([step, below]) => [isHeld(step.slice(2)) ? step : SELF, below]));
  const entries = managedFields.flatMap((entry) => {
    const { manager, operation, subresource, fieldsV1: all = {} } = entry;
    const fields = isOurs(entry) ? all : omit(all, 'f:status');
    const fieldsV1 = fields['f:metadata']
      ? { ...fields, 'f:metadata': mapValues(fields['f:metadata'], shrunk) }
      : fields;
    // A Deployment's health depends on when we last wrote it.
    const time = isOurs(entry) ? entry.time : undefined;
    return isEmptySet(fieldsV1) ? [] : [{ manager, operation, subresource, time, fieldsV1 }];
  });
  const metadata = {
    ...object.metadata,
    labels: filterEntries(labels, isHeld),
    annotations: filterEntries(annotations, isHeld),
    managedFields: entries,
  };
  return { ...withHashedValues(object), metadata };
}

export interface Drift {
  /** In the manifest. */
  path: Path;
  /** Who owns the field now. One that was removed has no owner. */
  manager?: string;
  /** No manager has taken it, so it may be the doing of a webhook or of the server. Only a dry run tells. */
  unconfirmed?: boolean;
}

/**
 * The first field of `wanted` that someone else has changed on the `compact` form of its copy.
 *
 * A value that differs while we still own its field was rewritten by the server or a webhook (`0.5` to `500m`), since
 * an edit would have taken the field from us. That is not drift.
 */
export function driftOf(wanted: KubeObject, live: KubeObject): Drift | undefined {
  const { labels, annotations, finalizers, ownerReferences } = wanted.metadata;
  const comparable = {
    ...withHashedValues(wanted),
    apiVersion: undefined,
    metadata: { labels, annotations, finalizers, ownerReferences },
  };
  // An apply through stringData changes a Secret's data without taking the field.
  const isPlainData = isSecret(wanted) || groupKindOf(wanted) === '/ConfigMap';
  const owned = ownedFields(live);
  const taken = new Map(valuesTaken(wanted, live).map((value) => [pointerTo(value.path), value]));
  const comparison = new Comparison(isBuiltIn(wanted), (at) => taken.size > 0 && taken.has(pointerTo(at)));
  const path = comparison.difference(comparable, live, isPlainData ? owned && omit(owned, 'f:data') : owned, []);
  if (!path) {
    const list = reordered(comparable, live, owned ?? {}, []);
    return list && { path: list, unconfirmed: true };
  }
  const owner = path.map((_, index) => taken.get(pointerTo(path.slice(0, index + 1)))).find(Boolean);
  if (owner) return { path: owner.path, manager: owner.by.manager };
  const isOurData = isPlainData && path[0] === 'data' && owned?.['f:data']?.[`f:${path[1]}`] !== undefined;
  const value = valueAt(wanted, path.map(String));
  const unconfirmed = isOurData || (typeof value === 'object' && isZero(value));
  return { path, unconfirmed, manager: typeof path.at(-1) === 'number' ? listEditor(live, path) : undefined };
}

/** The first list in which our items stand in another order than in the manifest. Moving an item changes no owner. */
function reordered(wanted: unknown, live: unknown, owned: FieldSet, path: Path): Path | undefined {
  const positions: [wanted: number, live: number][] = [];
  for (const [step, below] of Object.entries(owned)) {
    const key = keyIn(step);
    const isValue = step.startsWith('v:') && path[0] !== 'metadata';
    if (!key && !isValue && isEmptySet(below)) continue;
    const isItem = (item: unknown): boolean => (key ? hasKey(item, key) : valueStep(item) === step);
    const stepIn = (value: unknown): string | number =>
      Array.isArray(value) ? value.findIndex(isItem) : step.slice(2);
    const [ours, theirs] = [stepIn(wanted), stepIn(live)];
    const [want, have] = [fieldOf(wanted, String(ours)), fieldOf(live, String(theirs))];
    if (want === undefined || have === undefined) continue;
    const found = reordered(want, have, below, [...path, ours]);
    if (found) return found;
    if (key ?? isValue) positions.push([Number(ours), Number(theirs)]);
  }
  const inOrder = positions.sort(([a], [b]) => a - b).every(([, at], index) => at >= (positions[index - 1]?.[1] ?? 0));
  return inOrder ? undefined : path;
}

/** An item whose key was edited is another item, which its editor owns. */
function listEditor(live: KubeObject, item: Path): string | undefined {
  const names = item.filter((step) => typeof step === 'string');
  const reaches = (fields: FieldSet, [name, ...rest]: readonly string[]): boolean =>
    name === undefined ||
    Object.entries(fields).some(([step, below]) =>
      step.startsWith('k:') ? reaches(below, [name, ...rest]) : step === `f:${name}` && reaches(below, rest),
    );
  return live.metadata.managedFields?.findLast((entry) => !isOurs(entry) && reaches(entry.fieldsV1 ?? {}, names))
    ?.manager;
}

/** Whether applying a Secret or ConfigMap would change the data of its `compact` copy. Others' keys stay. */
export function dataDiffers(wanted: KubeObject, live: KubeObject): boolean {
  const hashed = withHashedValues(wanted);
  return ['data', 'binaryData'].some((field) => {
    const ours = Object.keys(ownedFields(live)?.[`f:${field}`] ?? {}).flatMap((step) =>
      step === SELF ? [] : step.slice(2),
    );
    const keys = [...Object.keys(hashed[field] ?? {}), ...ours];
    return keys.some((key) => valueAt(hashed, [field, key]) !== valueAt(live, [field, key]));
  });
}

/** Whether two `compact` objects have the same content, so that a write that turns one into the other is of no use. */
export function isSameContent(a: KubeObject, b: KubeObject): boolean {
  const contentOf = ({ metadata: { labels, annotations }, status: _, ...rest }: KubeObject): unknown => [
    labels,
    annotations,
    rest,
  ];
  return isSameJson(contentOf(a), contentOf(b));
}
