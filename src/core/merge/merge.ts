import { fieldOf, isObject, type JsonObject } from '../model/json.js';
import { hasValues, isEmptySet, SELF } from './field-set.js';
import { below, type Place } from './place.js';
import { type Schema, schemaOfField, stepOfItem } from './schema.js';
import { isEditedPort, isExcluded } from './unions.js';

/** What is left of a value that the manifest no longer sets: only what others own. */
function remainderOf(live: unknown, place: Place): unknown {
  const { schema, theirs, force } = place;
  if (!theirs || (force && schema?.fields)) return undefined;
  if (isEmptySet(theirs)) return live;
  if (!hasValues(theirs)) return undefined;
  return merge(live, Array.isArray(live) ? [] : {}, place);
}

function mergeMap(live: JsonObject, wanted: JsonObject, place: Place): JsonObject {
  const merged = [...new Set([...Object.keys(live), ...Object.keys(wanted)])].map((name): [string, unknown] => {
    const [had, wants] = [fieldOf(live, name), fieldOf(wanted, name)];
    const field = below(place, `f:${name}`, schemaOfField(place.schema, name));
    if (wants !== undefined) return [name, merge(had, wants, field)];
    if (isExcluded(name, live, wanted, place)) return [name, undefined];
    return [name, field.previous ? remainderOf(had, field) : had];
  });
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}

/** Our items come in the manifest's order. Another manager's item stays before the item of ours that it preceded. */
function mergeList(live: unknown[], wanted: unknown[], place: Place, schema: Schema): unknown[] {
  const indexed = (items: unknown[]): { item: unknown; step: string; index: number }[] =>
    items.map((item, index) => ({ item, step: stepOfItem(item, schema), index }));
  const [had, listed] = [indexed(live), indexed(wanted)];
  // A Service cannot repeat a port, and kubectl lets the last one win.
  const collapses = place.force && schema.element?.name === 'ServicePort';
  const wants = collapses ? [...new Map(listed.map((each) => [each.step, each])).values()] : listed;
  const [hadByStep, wantsByStep] = [had, wants].map((items) => Map.groupBy(items, ({ step }) => step));
  const missing = wants.flatMap(({ item, step }) => (hadByStep?.has(step) ? [] : [item]));
  const foreign = had.filter(({ item, step }) => {
    const { previous, theirs } = below(place, step, undefined);
    const isShared = theirs !== undefined && (isEmptySet(theirs) || SELF in theirs);
    if (wantsByStep?.has(step) || (previous && !isShared)) return false;
    return !isEditedPort(item, place.force ? wanted : missing, schema);
  });
  const merged: unknown[] = [];
  let next = 0;
  for (const { item, step } of wants) {
    const [first, ...repeats] = hadByStep?.get(step) ?? [];
    for (; first && (foreign[next]?.index ?? Infinity) < first.index; next++) merged.push(foreign[next]?.item);
    const isRepeated = repeats.length > 0 || wantsByStep?.get(step)?.length !== 1;
    merged.push(isRepeated ? item : merge(first?.item, item, below(place, step, schema.element)));
  }
  return [...merged, ...foreign.slice(next).map(({ item }) => item)];
}

/**
 * A three-way merge, as `kubectl apply` makes: the manifest's values win, what we wrote before and no longer want
 * goes, and the rest stays. Unlike a server-side apply, it accepts repeated keys and clears the other side of a union.
 */
export function merge(live: unknown, wanted: unknown, place: Place): unknown {
  const { schema } = place;
  if (Array.isArray(wanted))
    return Array.isArray(live) && schema?.keys ? mergeList(live, wanted, place, schema) : wanted;
  return isObject(wanted) && isObject(live) && !schema?.atomic ? mergeMap(live, wanted, place) : wanted;
}
