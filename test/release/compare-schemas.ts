// Compares two JSON schemas. Where it cannot tell that a change is harmless, it reports it.

/** An `input` must still accept all that it did. An `output` must still give all that it promised. */
export type Direction = 'input' | 'output';

const LOWER_LIMITS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_LIMITS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
/** Dropping one of these only lets more values in. */
const FILTERS = ['pattern', 'format', 'uniqueItems', 'not', 'allOf'];
const RULES = 'x-kubernetes-validations';
const FREE_FORM = 'x-kubernetes-preserve-unknown-fields';
const NESTED = ['items', 'additionalProperties', 'propertyNames'];
const KNOWN = new Set([
  ...[...LOWER_LIMITS, ...UPPER_LIMITS, ...FILTERS, ...NESTED, RULES, FREE_FORM],
  ...['type', 'nullable', 'enum', 'const', 'properties', 'required'],
]);

export const show = (value: unknown) => JSON.stringify(value) ?? 'none';

export function isSame(a: any, b: any): boolean {
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object') return a === b;
  const keys = Object.keys({ ...a, ...b });
  return Array.isArray(a) === Array.isArray(b) && keys.every((key) => isSame(a[key], b[key]));
}

/** One line for each change from `was` to `now` that could break a user. */
export function schemaBreaks(was: any, now: any, direction: Direction, path: string): string[] {
  const compare = (before: any, after: any) => [
    ...ownBreaks(before, after, direction).map((finding) => `${path}: ${finding}`),
    ...nestedBreaks(before, after, direction, path),
  ];
  const closest = (results: string[][]) => results.toSorted((a, b) => a.length - b.length)[0]!;
  const [before, after] = [alternativesOf(was), alternativesOf(now)];
  const findings =
    direction === 'input'
      ? before.flatMap((each) => closest(after.map((other) => compare(each, other))))
      : after.flatMap((each) => closest(before.map((other) => compare(other, each))));
  return [...new Set(findings)];
}

/** A union as a list of schemas that have one type each. */
function alternativesOf({ anyOf, oneOf, ...rest }: any): any[] {
  const branches = anyOf ?? oneOf;
  if (branches) return branches.flatMap((branch) => alternativesOf({ ...rest, ...branch }));
  return Array.isArray(rest.type) ? rest.type.map((type) => ({ ...rest, type })) : [rest];
}

function ownBreaks(was: any, now: any, direction: Direction): string[] {
  const changed = (keyword: string) => `${keyword} was ${show(was[keyword])}, and is ${show(now[keyword])}`;
  const differs = (keyword: string) => !isSame(was[keyword], now[keyword]);
  const [narrow, wide] = direction === 'input' ? [was, now] : [now, was];
  const valuesOf = (schema: any) => ('const' in schema ? [schema.const] : schema.enum);

  if (wide.type && wide.type !== narrow.type && !(wide.type === 'number' && narrow.type === 'integer')) {
    return [changed('type')];
  }
  const findings = Object.keys({ ...was, ...now })
    .filter((keyword) => !KNOWN.has(keyword) && differs(keyword))
    .map(changed);
  if (narrow.nullable && !wide.nullable) findings.push(changed('nullable'));
  if (was[FREE_FORM] && !now[FREE_FORM]) findings.push(changed(FREE_FORM));
  for (const value of valuesOf(was) ?? []) {
    if (valuesOf(now)?.includes(value) === false) findings.push(`the value ${show(value)} is gone`);
  }

  const requiredOnlyIn = (one: any, other: any) =>
    (one.required ?? []).filter((name) => !other.required?.includes(name));
  if (direction === 'output') {
    const optional = requiredOnlyIn(was, now).filter((name) => now.properties?.[name]);
    return [...findings, ...optional.map((name) => `${name} may now be absent`)];
  }

  const rulesOf = (schema: any) => (schema[RULES] ?? []).map(({ rule }) => rule);
  return [
    ...findings,
    ...(valuesOf(now) && !valuesOf(was) ? [`only ${show(valuesOf(now))} are allowed now`] : []),
    ...LOWER_LIMITS.filter((limit) => (now[limit] ?? -Infinity) > (was[limit] ?? -Infinity)).map(changed),
    ...UPPER_LIMITS.filter((limit) => (now[limit] ?? Infinity) < (was[limit] ?? Infinity)).map(changed),
    ...FILTERS.filter((keyword) => now[keyword] && differs(keyword)).map(changed),
    ...requiredOnlyIn(now, was).map((name) => `${name} is now required`),
    ...rulesOf(now)
      .filter((rule) => !rulesOf(was).includes(rule))
      .map((rule) => `new rule ${rule}`),
  ];
}

function nestedBreaks(was: any, now: any, direction: Direction, path: string): string[] {
  if (was.type && now.type && was.type !== now.type) return [];
  const findings = Object.entries(was.properties ?? {}).flatMap(([name, schema]) =>
    Object.hasOwn(now.properties ?? {}, name)
      ? schemaBreaks(schema, now.properties[name], direction, `${path}.${name}`)
      : [`${path}.${name}: is gone`],
  );

  // Where any key was allowed, an old object may already have the new one, with another kind of value.
  const anyKey = was[FREE_FORM] ? {} : was.additionalProperties;
  if (direction === 'input' && anyKey) {
    for (const [name, schema] of Object.entries(now.properties ?? {})) {
      if (!Object.hasOwn(was.properties ?? {}, name))
        findings.push(...schemaBreaks(anyKey, schema, direction, `${path}.${name}`));
    }
  }

  for (const keyword of NESTED) {
    const [before, after] = [was[keyword], now[keyword]];
    const below = path + { items: '[]', additionalProperties: '.*', propertyNames: ' (keys)' }[keyword];
    if (before === false || isSame(before, after)) continue;
    // Without a schema for its values, the API server drops a map's content.
    if (!after && (before || direction === 'input')) {
      if (keyword !== 'propertyNames') findings.push(`${below}: is gone`);
    } else {
      findings.push(...schemaBreaks(before ?? {}, after || {}, direction, below));
    }
  }
  return findings;
}
