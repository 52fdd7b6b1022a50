import type { PolicySpec } from '../../api/v1alpha1/common.js';
import type { FieldSet, KubeObject } from '../../api/kubernetes.js';
import { fieldOf, mergePatch, replaceAt, stepsOf, valueAt } from '../model/json.js';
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

/** An index counts in the manifest. An injector can put its own item first, so the live item is found by its name. */
function stepsInLive(wanted: unknown, live: unknown, [step, ...rest]: readonly string[]): string[] {
  if (step === undefined) return [];
  const item = fieldOf(wanted, step);
  const name = fieldOf(item, 'name');
  const isNamed = (each: unknown): boolean => fieldOf(each, 'name') === name;
  const hasMoved = name !== undefined && Array.isArray(live) && !isNamed(fieldOf(live, step));
  const found = hasMoved ? live.findIndex(isNamed) : -1;
  const own = found < 0 ? step : String(found);
  return [own, ...stepsInLive(item, fieldOf(live, own), rest)];
}

export function withoutIgnored(object: KubeObject, pointers: readonly string[], manifest = object): KubeObject {
  return pointers.reduce(
    (current, pointer) => replaceAt(current, stepsInLive(manifest, object, stepsOf(pointer)), undefined),
    object,
  );
}

/** Leaving a field out of an apply would remove it, so ignored fields are sent as they are on the member. */
export function withLiveValues(object: KubeObject, live: KubeObject, pointers: readonly string[]): KubeObject {
  return pointers.map(stepsOf).reduce((current, steps) => {
    const value = valueAt(live, stepsInLive(object, live, steps));
    const ours = steps.reduce<FieldSet | undefined>((fields, step) => fields?.[`f:${step}`], ownedFields(live));
    if (valueAt(current, steps) !== undefined) return withValueAt(current, steps, value);
    if (!ours) return current;
    // The manifest no longer sets it.
    const patch = steps.reduceRight((inner, step) => ({ [step]: inner }), value);
    return mergePatch(current, patch) as KubeObject;
  }, object);
}

/** An item that the member's list lacks is sent as the manifest has it, since a gap in a list would be sent as null. */
function withValueAt(object: KubeObject, steps: readonly string[], value: unknown): KubeObject {
  const isItem = Array.isArray(valueAt(object, steps.slice(0, -1)));
  return isItem && value === undefined ? object : replaceAt(object, steps, value);
}
