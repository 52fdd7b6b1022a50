import type { Random } from '../chaos/random.js';
import { isObject, type Operation, type Path, valueAt } from './json.js';
import { type ListOf, make, type MapOf, memberOf, newItem, type Shape, type Struct } from './shapes.js';

export const CHANGE_TYPES = [
  'add',
  'change',
  'empty',
  'drop',
  'null',
  'switch',
  'reorder',
  'rename',
  'rekey',
  'repeat',
] as const;
export type ChangeType = (typeof CHANGE_TYPES)[number];

export interface Change {
  type: ChangeType;
  path: Path;
  /** Empty if the draws found nothing that fits. */
  draw(random: Random): Operation[];
}

const put = (type: ChangeType, path: Path, value: (random: Random) => unknown): Change => ({
  type,
  path,
  draw: (random) => [{ op: 'add', path, value: value(random) }],
});
const drop = (path: Path): Change => ({ type: 'drop', path, draw: () => [{ op: 'remove', path }] });

/** Every change that the shape allows to this value. `keys` are left to the list that the value is an item of. */
export function* changesOf(shape: Shape, value: unknown, path: Path = [], keys: string[] = []): Generator<Change> {
  if (shape.is === 'struct' && isObject(value)) yield* ofStruct(shape, value, path, keys);
  if (shape.is === 'map' && isObject(value)) yield* ofMap(shape, value, path);
  if (shape.is === 'list' && Array.isArray(value)) yield* ofList(shape, value, path);
  if (shape.is === 'choice' && !shape.immutable && value != null) {
    const others = shape.values.filter((other) => JSON.stringify(other) !== JSON.stringify(value));
    if (others.length === 0) return;
    yield { type: 'change', path, draw: (random) => [{ op: 'replace', path, value: random.pick(others) }] };
  }
}

function emptyOf(shape: Shape): unknown {
  if (shape.is === 'list') return [];
  if (shape.is === 'choice') return shape.values.every((value) => typeof value === 'string') ? '' : undefined;
  return shape.is === 'map' || Object.keys(shape.required).length === 0 ? {} : undefined;
}

function* ofStruct(shape: Struct, value: object, path: Path, keys: string[]): Generator<Change> {
  for (const [name, field] of Object.entries(shape.required)) {
    if (!keys.includes(name)) yield* changesOf(field, valueAt(value, [name]), [...path, name]);
  }
  for (const [name, field] of Object.entries(shape.optional)) {
    if (field.is === 'choice' && field.immutable) continue;
    const [held, at] = [valueAt(value, [name]), [...path, name]];
    if (held == null) yield put('add', at, (random) => make(field, random));
    if (held !== undefined) yield drop(at);
    if (held !== null) yield put('null', at, () => null);
    if (held != null && emptyOf(field) !== undefined) yield put('empty', at, () => emptyOf(field));
    yield* changesOf(field, held, at);
  }
  if (shape.union.length === 0) return;
  const member = memberOf(shape, value);
  if (member) yield* ofStruct(member, value, path, keys);
  const names = new Set(shape.union.flatMap(({ required, optional }) => Object.keys({ ...required, ...optional })));
  yield {
    type: 'switch',
    path,
    draw(random) {
      const next = make(random.pick(shape.union.filter((other) => other !== member)), random);
      const gone = [...names].filter((name) => Object.hasOwn(value, name) && !Object.hasOwn(next, name));
      return [
        ...gone.map((name): Operation => ({ op: 'remove', path: [...path, name] })),
        ...Object.keys(next).map((name): Operation => ({ op: 'add', path: [...path, name], value: next[name] })),
      ];
    },
  };
}

function* ofMap(shape: MapOf, value: object, path: Path): Generator<Change> {
  const free = shape.keys.filter((key) => !Object.hasOwn(value, key));
  if (free.length > 0) {
    yield {
      type: 'add',
      path: [...path, '*'],
      draw: (random) => [{ op: 'add', path: [...path, random.pick(free)], value: make(shape.value, random) }],
    };
  }
  for (const [key, held] of Object.entries(value).filter(([key]) => shape.keys.includes(key))) {
    const at = [...path, key];
    yield drop(at);
    yield held === null ? put('add', at, (random) => make(shape.value, random)) : put('null', at, () => null);
    if (held && shape.value.is === 'choice' && shape.value.values.includes('')) yield put('empty', at, () => '');
    yield* changesOf(shape.value, held, at);
  }
}

function* ofList(shape: ListOf, items: unknown[], path: Path): Generator<Change> {
  const insert = (random: Random, value: unknown): Operation => ({
    op: 'add',
    path: [...path, random.between(0, items.length)],
    value,
  });
  yield { type: 'add', path, draw: (random) => newItem(shape, items, random).map((item) => insert(random, item)) };
  for (const [index, item] of items.entries()) {
    const at = [...path, index];
    if (items.length > 1) yield drop(at);
    if (index > 0) yield { type: 'reorder', path, draw: () => [{ op: 'move', from: at, path: [...path, 0] }] };
    for (const key of shape.keys) {
      yield {
        type: key === 'name' ? 'rename' : 'rekey',
        path: at,
        draw: (random) =>
          newItem(shape, items, random).map((other) => ({ op: 'add', path: [...at, key], value: other[key] })),
      };
    }
    if (shape.repeat) {
      const { key, also } = shape.repeat;
      yield {
        type: 'repeat',
        path,
        draw: (random) =>
          newItem(shape, items, random).map((other) =>
            insert(random, { ...other, [key]: valueAt(item, [key]), ...random.pick(also) }),
          ),
      };
    }
    yield* changesOf(shape.item, item, at, shape.keys);
  }
}

/** Picks the type first, so that the few unions and lists of an object weigh as much as its many plain fields. */
export function drawChange(changes: Change[], random: Random): { type: ChangeType; operations: Operation[] } {
  const types = [...new Set(changes.map(({ type }) => type))];
  for (;;) {
    const type = random.pick(types);
    const operations = random.pick(changes.filter((change) => change.type === type)).draw(random);
    if (operations.length > 0) return { type, operations };
  }
}
