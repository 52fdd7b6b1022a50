import { stringify } from 'safe-stable-stringify';
import type { FieldSet } from '../../api/kubernetes.js';
import { fieldOf, isObject, type JsonObject } from '../model/json.js';

/** The step that stands for a map, list or item itself, beside the steps for what it holds. */
export const SELF = '.';

/** Field names and list indexes, from the root of an object. */
export type Path = readonly (string | number)[];

export function isEmptySet(fields: FieldSet | undefined): boolean {
  return !fields || Object.keys(fields).length === 0;
}

export function keyStep(key: JsonObject): string {
  return `k:${stringify(key)}`;
}

export function valueStep(value: unknown): string {
  return `v:${stringify(value)}`;
}

/** Go escapes characters in a step that JavaScript does not, so steps are compared only in this form. */
export function normalised(fields: FieldSet): FieldSet {
  const respelt = (step: string): string =>
    /^[kv]:/.test(step) ? step.slice(0, 2) + stringify(JSON.parse(step.slice(2))) : step;
  return Object.fromEntries(Object.entries(fields).map(([step, below]) => [respelt(step), normalised(below)]));
}

export function union(sets: readonly FieldSet[]): FieldSet {
  if (sets.length === 1 && sets[0]) return sets[0];
  const steps = Map.groupBy(sets.flatMap(Object.entries) as [string, FieldSet][], ([step]) => step);
  return Object.fromEntries([...steps].map(([step, found]) => [step, union(found.map(([, below]) => below))]));
}

/** What is left of `theirs` without `ours`. A claim on a shared map alone goes too, as it would keep the map alive. */
export function subtract(theirs: FieldSet, ours: FieldSet): FieldSet {
  const rest = Object.entries(theirs).flatMap(([step, fields]): [string, FieldSet][] => {
    const shared = ours[step];
    if (!shared) return [[step, fields]];
    const left = subtract(fields, shared);
    return hasValues(left) ? [[step, left]] : [];
  });
  return Object.fromEntries(rest);
}

/** Whether it owns any value, and not only the maps and lists that hold them. */
export function hasValues(fields: FieldSet): boolean {
  return Object.entries(fields).some(([step, below]) => step !== SELF && (isEmptySet(below) || hasValues(below)));
}

export function sharesValue(a: FieldSet, b: FieldSet): boolean {
  return Object.entries(a).some(([step, below]) => {
    const other = step === SELF ? undefined : b[step];
    return other !== undefined && (isEmptySet(below) ? isEmptySet(other) : sharesValue(below, other));
  });
}

export function keyIn(step: string): JsonObject | undefined {
  return step.startsWith('k:') ? (JSON.parse(step.slice(2)) as JsonObject) : undefined;
}

/** A key can hold a default, such as a port's protocol, that a manifest leaves out. */
export function hasKey(item: unknown, key: JsonObject): boolean {
  const assumed = (name: string): unknown => (name === 'protocol' ? 'TCP' : key[name]);
  return isObject(item) && Object.keys(key).every((name) => (fieldOf(item, name) ?? assumed(name)) === key[name]);
}

/** One value of a manifest that a field set owns. */
export interface OwnedValue {
  /** In the manifest. The same item can have another index in the live object. */
  path: Path;
  wanted: unknown;
  live: unknown;
}

/** The values of `wanted` that `fields` owns. The keys of list items are left out: they only say which item is meant. */
export function* valuesOwned(
  fields: FieldSet,
  wanted: unknown,
  live: unknown,
  path: Path = [],
  itemKey: JsonObject = {},
): Generator<OwnedValue> {
  for (const [step, below] of Object.entries(fields)) {
    const key = keyIn(step);
    if (key && Array.isArray(wanted)) {
      const index = wanted.findIndex((item) => hasKey(item, key));
      const theirs: unknown = Array.isArray(live) ? live.find((item) => hasKey(item, key)) : undefined;
      if (index >= 0) yield* valuesOwned(below, wanted[index], theirs, [...path, index], key);
    }
    const name = step.slice(2);
    const value = step.startsWith('f:') && !Object.hasOwn(itemKey, name) ? fieldOf(wanted, name) : undefined;
    if (value === undefined) continue;
    if (isEmptySet(below)) yield { path: [...path, name], wanted: value, live: fieldOf(live, name) };
    else yield* valuesOwned(below, value, fieldOf(live, name), [...path, name]);
  }
}

export function pointerTo(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** As Kubernetes names a field in messages: `spec.ports[0].port`. */
export function dotted(path: Path): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
}
