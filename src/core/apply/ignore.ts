import type { PolicySpec } from '../../api/v1alpha1/common.js';
import type { FieldSet, KubeObject } from '../../api/kubernetes.js';
import { fieldOf, isObject, mapValues, mergePatch, replaceAt, stepsOf, valueAt } from '../model/json.js';
import { targets } from '../render/overrides.js';
import { ownedFields } from '../merge/managers.js';

/** What a policy leaves to others on one object. */
export interface Ignored {
  pointers: string[];
  managers: string[];
}

const IDENTITY = /^\/(apiVersion|kind|metadata(\/name|\/namespace)?)$/;

export function ignoredOn(object: KubeObject, { ignoreFields = [], ignoreDifferences = [] }: PolicySpec): Ignored {
  const rules = ignoreDifferences.filter(({ target }) => targets(target, object));
  const pointers = [...ignoreFields, ...rules.flatMap(({ jsonPointers = [] }) => jsonPointers)];
  return {
    pointers: pointers.filter((pointer) => !IDENTITY.test(pointer)),
    managers: [...new Set(rules.flatMap(({ managers = [] }) => managers))].sort(),
  };
}

/**
 * An index counts in the manifest. An injector can put its own item first, so the live item is found by its name.
 * The steps end with `-1` at an item that the live list lacks.
 */
function stepsInLive(wanted: unknown, live: unknown, [step, ...rest]: readonly string[]): string[] {
  if (step === undefined) return [];
  const item = fieldOf(wanted, step);
  const name = fieldOf(item, 'name');
  const isNamed = (each: unknown): boolean => fieldOf(each, 'name') === name;
  const hasMoved = name !== undefined && Array.isArray(wanted) && !isNamed(fieldOf(live, step));
  const own = hasMoved ? String(Array.isArray(live) ? live.findIndex(isNamed) : -1) : step;
  return hasMoved && own === '-1' ? [own] : [own, ...stepsInLive(item, fieldOf(live, own), rest)];
}

/** An ignored list item leaves a hole, so that the indexes of the others hold. */
export function withoutIgnored(object: KubeObject, pointers: readonly string[], manifest = object): KubeObject {
  return pointers.reduce(
    (current, pointer) => replaceAt(current, stepsInLive(manifest, object, stepsOf(pointer)), undefined),
    object,
  );
}

/** Leaving a field out of an apply would remove it, so ignored fields are sent as they are on the member. */
export function withLiveValues(object: KubeObject, live: KubeObject, pointers: readonly string[]): KubeObject {
  const merged = pointers.map(stepsOf).reduce((current, steps) => {
    const inLive = stepsInLive(object, live, steps);
    // The item that holds the field is about to be created.
    if (inLive.length < steps.length) return current;
    const value = valueAt(live, inLive);
    const ours = steps.reduce<FieldSet | undefined>((fields, step) => fields?.[`f:${step}`], ownedFields(live));
    if (!ours || valueAt(current, steps) !== undefined) return replaceAt(current, steps, value);
    // The manifest no longer sets it.
    const patch = steps.reduceRight((inner, step) => ({ [step]: inner }), value);
    return mergePatch(current, patch) as KubeObject;
  }, object);
  return merged === object ? object : (withoutHoles(merged) as KubeObject);
}

function withoutHoles(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== undefined).map(withoutHoles);
  return isObject(value) ? mapValues(value, withoutHoles) : value;
}
