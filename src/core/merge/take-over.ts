import { type FieldSet, type KubeObject, type ManagedFieldsEntry, withMetadata } from '../../api/kubernetes.js';
import { FIELD_MANAGER, LAST_APPLIED_ANNOTATION, LEFT_BY_ANNOTATION } from '../../api/marks.js';
import { fieldOf, isObject, stepsOf } from '../model/json.js';
import { hasKey, hasValues, isEmptySet, keyIn, SELF, sharesValue, subtract, union } from './field-set.js';
import { fieldsIn, otherEntries, ourEntries, ownedFields } from './managers.js';
import { merge } from './merge.js';
import { isEmpty } from '../apply/placeholders.js';
import { fieldsOf, type Schema, schemaOfField } from './schema.js';

/** How an object that another tool deployed becomes a copy. */
export interface Adoption {
  /** The tool whose last manifest ours replaces, so that what only that one had is removed. */
  replaces?: 'kubectl' | 'helm';
  /** JSON pointers to fields that stay whatever happens. */
  ignored: readonly string[];
}

interface MergeOptions {
  adoption?: Adoption;
  /** See `Place.force`. */
  force?: boolean;
  /** Versions that are gone. An entry of `managedFields` that names one fails every later apply. */
  staleVersions?: ReadonlySet<string>;
}

function setAt(...names: string[]): FieldSet {
  return names.reduceRight<FieldSet>((below, name) => ({ [`f:${name}`]: below }), {});
}

/** Helm needs these to take the object back. */
const HELM_MARKS = union([
  setAt('metadata', 'labels', 'app.kubernetes.io/managed-by'),
  ...['name', 'namespace'].map((key) => setAt('metadata', 'annotations', `meta.helm.sh/release-${key}`)),
]);

function lastApplied(live: KubeObject, schema: Schema): FieldSet {
  try {
    const manifest: unknown = JSON.parse(live.metadata.annotations?.[LAST_APPLIED_ANNOTATION] ?? '');
    if (!isObject(manifest)) return {};
    const fields = fieldsOf({ ...manifest, status: undefined } as unknown as KubeObject, schema);
    const { 'f:labels': labels = {}, 'f:annotations': annotations = {} } = fields['f:metadata'] ?? {};
    // Others' entries in this list are told from ours by the marks, and an exported manifest has the server's metadata.
    const metadata = { 'f:labels': labels, 'f:annotations': annotations };
    return { ...subtract(fields, setAt('imagePullSecrets')), 'f:metadata': metadata };
  } catch {
    return {};
  }
}

function without(fields: FieldSet, [name, ...rest]: readonly string[]): FieldSet {
  const { [`f:${name}`]: below, ...others } = fields;
  const left = below && rest.length > 0 ? without(below, rest) : {};
  return hasValues(left) ? { ...others, [`f:${name}`]: left } : others;
}

/** The fields that `kubectl apply` or `helm upgrade` would count as their own, and remove if a manifest drops them. */
function deployedBefore(live: KubeObject, schema: Schema, { replaces, ignored }: Adoption): FieldSet {
  const note = setAt('metadata', 'annotations', LEFT_BY_ANNOTATION);
  if (!replaces) return note;
  const annotation = setAt('metadata', 'annotations', LAST_APPLIED_ANNOTATION);
  const isHelm = ({ manager }: ManagedFieldsEntry): boolean => replaces === 'helm' && manager === 'helm';
  const [helm, rest] = [otherEntries(live).filter(isHelm), otherEntries(live).filter((entry) => !isHelm(entry))];
  // What another manager has taken since, such as a placeholder that it filled, is no longer the tool's.
  const taken = fieldsIn(rest.filter((entry) => !sharesValue(fieldsIn([entry]), annotation)));
  const deployed = subtract(union([lastApplied(live, schema), fieldsIn(helm)]), union([taken, HELM_MARKS]));
  return union([ignored.map(stepsOf).reduce(without, deployed), annotation, note]);
}

/**
 * A manager that wrote by update also owns the defaults of what it made. They would keep a structure alive after the
 * manifest drops it, so inside our structures it keeps only its entries in maps and lists.
 */
function withoutDefaults(theirs: FieldSet, ours: FieldSet, schema: Schema | undefined): FieldSet {
  const kept = Object.entries(theirs).flatMap(([step, fields]): [string, FieldSet][] => {
    const name = step.slice(2);
    const shared = ours[step];
    const declared = schema?.fields?.get(name);
    if (!shared) return step === SELF || (declared && !(declared.element && hasValues(fields))) ? [] : [[step, fields]];
    const left = withoutDefaults(fields, shared, step.startsWith('f:') ? schemaOfField(schema, name) : schema?.element);
    return isEmptySet(left) ? [] : [[step, left]];
  });
  return Object.fromEntries(kept);
}

/** A server-side apply by another manager is a wish to share a field, which holds unless we take over from it. */
function othersAfter(
  live: KubeObject,
  ours: FieldSet,
  schema: Schema | undefined,
  takesOver: boolean,
): ManagedFieldsEntry[] {
  const entries = otherEntries(live).map((entry) => {
    const fields = fieldsIn([entry]);
    const isUpdate = entry.operation !== 'Apply';
    if (entry.subresource || !(isUpdate || takesOver)) return entry;
    const isFormer = takesOver && isUpdate && sharesValue(fields, ours);
    return { ...entry, fieldsV1: isFormer ? withoutDefaults(fields, ours, schema) : subtract(fields, ours) };
  });
  return entries.filter(({ fieldsV1 }) => !isEmptySet(fieldsV1));
}

function withEntries(object: KubeObject, fields: FieldSet, others: ManagedFieldsEntry[]): KubeObject {
  const { apiVersion } = object;
  const time = ourEntries(object)
    .flatMap((entry) => entry.time ?? [])
    .sort()
    .at(-1);
  const entry = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion,
    time,
    fieldsType: 'FieldsV1',
    fieldsV1: fields,
  };
  return withMetadata(object, { managedFields: isEmptySet(fields) ? others : [entry, ...others] });
}

/** The object with the `managedFields` that a server-side apply of `fields` would have left. */
export function asApplied(object: KubeObject, fields: FieldSet, takesOver = false): KubeObject {
  return withEntries(object, fields, othersAfter(object, fields, undefined, takesOver));
}

/** Nothing says any more which fields are ours, as after a restore from a backup. */
export function hasLostFields(live: KubeObject): boolean {
  return !ourEntries(live).some(({ operation }) => operation === 'Apply');
}

/** Whether a server-side apply would be accepted, and still not leave what the manifest says. */
export function needsMerge(wanted: KubeObject, live: KubeObject): boolean {
  const ours = ownedFields(live) ?? {};
  const updates = (entries: ManagedFieldsEntry[]): FieldSet =>
    fieldsIn(entries.filter(({ operation, subresource }) => operation !== 'Apply' && !subresource));
  // It removes a dropped field only if the entry for applies is its sole owner.
  if (hasLostFields(live) || hasValues(updates(ourEntries(live)))) return true;
  return sharesValue(updates(otherEntries(live)), ours) || empties(wanted, ours);
}

/** A server-side apply turns a map or list that it empties into null. */
function empties(wanted: unknown, ours: FieldSet): boolean {
  return Object.entries(ours).some(([step, below]) => {
    if (!hasValues(below)) return false;
    const key = keyIn(step);
    const value: unknown =
      key && Array.isArray(wanted) ? wanted.find((item) => hasKey(item, key)) : fieldOf(wanted, step.slice(2));
    return value !== undefined && (isEmpty(value) || empties(value, below));
  });
}

/** The live object as it is to be after a write of `wanted`, with its `managedFields`. */
export function merged(
  live: KubeObject,
  wanted: KubeObject,
  fields: FieldSet,
  schema: Schema,
  options: MergeOptions,
): KubeObject {
  const { adoption, force = false, staleVersions } = options;
  const deployed = adoption ? deployedBefore(live, schema, adoption) : {};
  const previous = union([ownedFields(live) ?? {}, deployed]);
  const others = othersAfter(live, union([previous, fields]), schema, adoption !== undefined || hasLostFields(live));
  const after = merge(live, wanted, { schema, previous, theirs: fieldsIn(others), force }) as KubeObject;
  const renewed = others.map((entry) =>
    staleVersions?.has(entry.apiVersion ?? '') ? { ...entry, apiVersion: live.apiVersion } : entry,
  );
  return withEntries(after, fields, renewed);
}
