export type Path = (string | number)[];

/** One operation of a JSON patch, with its pointers as lists. */
export type Operation =
  | { op: 'add' | 'replace'; path: Path; value: unknown }
  | { op: 'remove'; path: Path }
  | { op: 'move'; from: Path; path: Path };

export const isObject = (value: unknown): value is Record<string, any> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Reads own keys only, since `constructor` and `__proto__` are keys like any other here. */
export const valueAt = (root: unknown, path: Path): any =>
  path.reduce<any>((value, key) => (value != null && Object.hasOwn(value, key) ? value[key] : undefined), root);

export const pointer = (path: Path) =>
  path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

export const asJsonPatch = (operations: Operation[]) =>
  operations.map((each) => ({
    ...each,
    path: pointer(each.path),
    ...('from' in each && { from: pointer(each.from) }),
  }));

/** JSON that YAML reads as the same value, and that a terminal shows. */
export const jsonText = (value: unknown) =>
  (JSON.stringify(value) ?? 'absent').replace(
    /[\u007f-\u009f\u2028\u2029\ufeff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** A changed copy. JSON patch libraries refuse the key `__proto__`. */
export function patched<T>(original: T, operations: Operation[]): T {
  const root = structuredClone(original);
  const remove = (path: Path) => {
    const [parent, key] = [valueAt(root, path.slice(0, -1)), path.at(-1)!];
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete parent[key];
  };
  for (const operation of operations) {
    if (operation.op === 'remove') {
      remove(operation.path);
      continue;
    }
    const value = operation.op === 'move' ? valueAt(root, operation.from) : structuredClone(operation.value);
    if (operation.op === 'move') remove(operation.from);
    const [parent, key] = [valueAt(root, operation.path.slice(0, -1)), operation.path.at(-1)!];
    if (Array.isArray(parent)) parent.splice(Number(key), operation.op === 'replace' ? 1 : 0, value);
    else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return root;
}
