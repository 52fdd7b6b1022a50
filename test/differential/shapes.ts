import type { Random } from '../chaos/random.js';
import { valueAt } from './json.js';

/** What a field may hold: enough of a schema to make valid values, and valid changes to them. */
export type Shape = Choice | Struct | MapOf | ListOf;
type Fields = Record<string, Shape>;

export interface Choice {
  is: 'choice';
  values: unknown[];
  immutable?: boolean;
}

export interface Struct {
  is: 'struct';
  required: Fields;
  optional: Fields;
  /** The members of a union: the struct also has the fields of exactly one of them. */
  union: Struct[];
}

export interface MapOf {
  is: 'map';
  keys: string[];
  value: Shape;
}

export interface ListOf {
  is: 'list';
  item: Shape;
  /** Fields in which the items differ. */
  keys: string[];
  /** A key that two items may share, and what the second then sets as well. */
  repeat?: { key: string; also: object[] };
}

export const oneOf = (...values: unknown[]): Choice => ({ is: 'choice', values });
export const immutable = (...values: unknown[]): Choice => ({ is: 'choice', values, immutable: true });
export const mapOf = (keys: string[], value: Shape): MapOf => ({ is: 'map', keys, value });
export const listOf = (item: Shape, keys: string[] = [], repeat?: ListOf['repeat']): ListOf => ({
  is: 'list',
  item,
  keys,
  repeat,
});
export const struct = (required: Fields, optional: Fields = {}, union: Struct[] = []): Struct => ({
  is: 'struct',
  required,
  optional,
  union,
});
export const unionOf = (...members: Struct[]) => struct({}, {}, members);

export function make(shape: Shape, random: Random): any {
  switch (shape.is) {
    case 'choice':
      return structuredClone(random.pick(shape.values));
    case 'map': {
      const keys = Array.from({ length: random.between(1, 3) }, () => random.pick(shape.keys));
      return Object.fromEntries(keys.map((key) => [key, make(shape.value, random)]));
    }
    case 'list': {
      const items: unknown[] = [];
      for (let left = random.pick([1, 1, 2, 2, 3]); left > 0; left--) items.push(...newItem(shape, items, random));
      return items;
    }
    case 'struct': {
      const fields = [...Object.entries(shape.required), ...random.some(Object.entries(shape.optional), 0.35)];
      return {
        ...Object.fromEntries(fields.map(([name, field]) => [name, make(field, random)])),
        ...(shape.union.length > 0 && make(random.pick(shape.union), random)),
      };
    }
  }
}

/** One item that shares no key with the others, or none if the draws find no such item. */
export function newItem(shape: ListOf, others: unknown[], random: Random): any[] {
  const paths = shape.keys.length > 0 ? shape.keys.map((key) => [key]) : [[]];
  for (let draw = 0; draw < 8; draw++) {
    const item = make(shape.item, random);
    const shares = (other: unknown) =>
      paths.some((path) => JSON.stringify(valueAt(other, path)) === JSON.stringify(valueAt(item, path)));
    if (!others.some(shares)) return [item];
  }
  return [];
}

/** The first member of the union whose required fields the value has. */
export const memberOf = (shape: Struct, value: object) =>
  shape.union.find(({ required }) =>
    Object.entries(required).every(([name, field]) => {
      const held = valueAt(value, [name]);
      return field.is === 'choice' && field.values.length === 1 ? held === field.values[0] : held != null;
    }),
  );
