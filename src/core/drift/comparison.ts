import type { FieldSet } from '../../api/kubernetes.js';
import { fieldOf, isObject, type JsonObject } from '../model/json.js';
import { hasKey, keyIn, type Path } from '../merge/field-set.js';

/** Servers leave these out. */
export function isZero(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** Where a field that we applied is no longer ours, so someone has edited it: on its own, or in a list owned whole. */
type Edit = 'field' | 'list' | undefined;

/** Selectors are owned whole, and one more key changes what they mean. */
const SELECTOR = /selector$/i;

/** A server records no owner for a null or an empty list. */
function isOwnable(value: unknown): boolean {
  if (isObject(value)) return isZero(value) || Object.values(value).some(isOwnable);
  return Array.isArray(value) ? value.length > 0 : value !== null && value !== undefined;
}

/** Walks what we applied beside what is live and what we still own of it, to the first path that was edited. */
export class Comparison {
  constructor(
    /**
     * In a built-in kind, a map that we own with no fields below it is owned whole, as `roleRef` is. In a custom
     * resource it can also be a map whose fields have all been taken from us.
     */
    private readonly builtIn: boolean,
    /** Whether another manager owns the whole value at this path. */
    private readonly isTaken: (path: Path) => boolean,
  ) {}

  private itemDifference(want: unknown, live: unknown[], owned: FieldSet, path: Path): Path | undefined {
    if (!isObject(want)) return want === undefined || live.includes(want) ? undefined : path;
    const found = Object.entries(owned).flatMap(([step, fields]) => {
      const key = keyIn(step);
      const item = key && hasKey(want, key) ? live.find((each) => hasKey(each, key)) : undefined;
      return item === undefined ? [] : [this.difference(want, item, fields, path)];
    });
    if (found.length > 0) return found.includes(undefined) ? undefined : found[0];
    // A port with another protocol is another port, also where the manifest leaves the protocol to its default.
    const isSame = (item: unknown): boolean =>
      (!fieldOf(item, 'protocol') ||
        !('port' in want || 'containerPort' in want) ||
        hasKey(want, { protocol: fieldOf(item, 'protocol') })) &&
      this.difference(want, item, undefined, path) === undefined;
    return live.some(isSame) ? undefined : path;
  }

  private fieldDifference(
    want: JsonObject,
    live: unknown,
    owned: FieldSet | undefined,
    path: Path,
    edit: Edit,
  ): Path | undefined {
    for (const [name, value] of Object.entries(want)) {
      const [theirs, fields, at] = [fieldOf(live, name), owned?.[`f:${name}`], [...path, name]];
      const edited = edit ?? (!isZero(owned) && !fields && isOwnable(value) ? 'field' : undefined);
      const found = this.difference(value, theirs, fields, at, edited);
      if (found !== undefined) return found;
      const isSelector = edited && SELECTOR.test(name);
      if (isSelector && this.difference(theirs, value, undefined, at, 'list') !== undefined) return at;
    }
    if (edit !== 'list' || !isObject(live)) return undefined;
    // Defaults are plain values, so a list or a map that we did not write is part of the edit.
    const added = Object.keys(live).find((name) => typeof live[name] === 'object' && !Object.hasOwn(want, name));
    return added === undefined ? undefined : [...path, added];
  }

  difference(want: unknown, live: unknown, owned: FieldSet | undefined, path: Path, edit?: Edit): Path | undefined {
    if (want === null || want === undefined) return undefined;
    // Removing `allowPrivilegeEscalation: false` is a change, though it looks like a server leaving out a zero.
    if (edit === 'field' && live === undefined && typeof want !== 'object') return path;
    // `selector: {}` selects everything, and no selector selects nothing. A built-in kind never stores an empty list.
    const isStored = isObject(want) ? edit === 'field' : Array.isArray(want) && !this.builtIn && !owned;
    if (isZero(want) && live === undefined && isStored && path[0] !== 'data') return path;
    if (isZero(want) && isZero(live)) return undefined;
    const ownedWhole = path.length > 0 && owned !== undefined && isZero(owned);
    if (ownedWhole && (this.builtIn || !isObject(want))) return undefined;
    const whole = edit === 'list' || this.isTaken(path);
    if (isObject(want))
      return whole && isZero(want) && !this.builtIn ? path : this.fieldDifference(want, live, owned, path, edit);
    if (!Array.isArray(want)) return owned !== undefined || want === live ? undefined : path;
    if (!Array.isArray(live) || (whole && live.length !== want.length && !want.includes(undefined))) return path;
    for (const [index, item] of want.entries()) {
      const at = [...path, index];
      // In a list that is not owned whole, others' items may stand beside ours.
      const found = whole
        ? this.difference(item, live[index], undefined, at, 'list')
        : this.itemDifference(item, live, owned ?? {}, at);
      if (found !== undefined) return found;
    }
    return undefined;
  }
}
