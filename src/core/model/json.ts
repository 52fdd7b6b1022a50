import { stringify } from 'safe-stable-stringify';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A field of a parsed object or list. Inherited names such as `constructor` are not fields. */
export function fieldOf(value: unknown, name: string): unknown {
  const has = typeof value === 'object' && value !== null && Object.hasOwn(value, name);
  return has ? (value as JsonObject)[name] : undefined;
}

/** Equal as the API server stores them: key order and `undefined` do not count. */
export function isSameJson(a: unknown, b: unknown): boolean {
  return stringify(a) === stringify(b);
}

export function filterEntries<T>(map: Record<string, T>, keep: (key: string, value: T) => boolean): Record<string, T> {
  return Object.fromEntries(Object.entries(map).filter(([key, value]) => keep(key, value)));
}

export function mapValues<T, U>(map: Record<string, T>, change: (value: T, key: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function valueAt(root: unknown, steps: readonly string[]): unknown {
  return steps.reduce(fieldOf, root);
}

/** A copy of `root` in which an existing field has another value, or (given `undefined`) is left out. */
export function replaceAt<T>(root: T, [step, ...rest]: readonly string[], value: unknown): T {
  if (step === undefined) return value as T;
  const child = fieldOf(root, step);
  if (child === undefined) return root;
  const changed = replaceAt<unknown>(child, rest, value);
  if (Array.isArray(root)) return root.map((item: unknown, index) => (String(index) === step ? changed : item)) as T;
  return filterEntries({ ...(root as JsonObject), [step]: changed }, (_, field) => field !== undefined) as T;
}

/** RFC 7386. Untouched parts are shared with `target`. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const fields = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else fields.set(name, mergePatch(fields.get(name), value));
  }
  return Object.fromEntries(fields);
}

export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(child, levels - 1));
}
