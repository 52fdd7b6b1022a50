import type { Page, PageQuery } from '../../api/rest.js';

export function byKey<Item>(keyOf: (item: Item) => string): (a: Item, b: Item) => number {
  return (a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)));
}

/** The continue token is the page's last key, so any replica can serve the next page, and no item is repeated. */
export function pageOf<Item>(items: readonly Item[], keyOf: (item: Item) => string, query: PageQuery): Page<Item> {
  const after = Buffer.from(query.continue ?? '', 'base64url').toString();
  const rest = items.filter((item) => keyOf(item) > after).sort(byKey(keyOf));
  const last = rest.length > query.limit ? rest[query.limit - 1] : undefined;
  return {
    items: rest.slice(0, query.limit),
    continue: last === undefined ? null : Buffer.from(keyOf(last)).toString('base64url'),
  };
}
