import { isSame, schemaBreaks, show } from './compare-schemas.js';
import type { Surface } from './surface.js';

type Compare = (was: any, now: any, path: string) => string[];

/** One line for each thing of `was` that is gone from `now`, or means something else there. */
export function surfaceBreaks(was: Surface, now: Surface): string[] {
  const findings = [
    ...each(crdBreaks)(was.crds, now.crds, 'CRD'),
    ...each(commandBreaks)(was.cli, now.cli, 'command'),
    ...each(input)(was.settings, now.settings, 'setting'),
    ...each(routeBreaks)(was.routes, now.routes, 'route'),
    ...each(losses)(was.metrics, now.metrics, 'metric'),
    ...chartBreaks(was.chart, now.chart),
  ];
  return [...new Set(findings)];
}

/** Compares two maps entry by entry. Further entries are additions. */
const each =
  (compare: Compare): Compare =>
  (was = {}, now = {}, path) =>
    Object.keys(was).flatMap((name) =>
      Object.hasOwn(now, name) ? compare(was[name], now[name], `${path} ${name}`) : [`${path} ${name}: is gone`],
    );

const changes: Compare = (was, now, path) =>
  isSame(was, now) ? [] : [`${path}: was ${show(was)}, and is ${show(now)}`];

/** Maps and lists may grow; all else must stay as it is. */
const losses: Compare = (was, now, path) => {
  if (Array.isArray(was) && Array.isArray(now)) {
    return was.filter((item) => !now.includes(item)).map((item) => `${path}: ${show(item)} is gone`);
  }
  return was && now && typeof was === 'object' ? each(losses)(was, now, path) : changes(was, now, path);
};

const input: Compare = (was, now, path) => schemaBreaks(was, now, 'input', path);
const output: Compare = (was, now, path) => schemaBreaks(was, now, 'output', path);

const crdBreaks: Compare = ({ versions, ...was }, now, path) => [
  ...losses(was, now, path),
  ...each(versionBreaks)(versions, now.versions, path),
];

/** Status goes both ways: a released replica writes it, and users read it. */
const versionBreaks: Compare = ({ schema, ...was }, now, path) => {
  const [before, after] = [schema, now.schema].map(({ properties }) => properties?.status);
  return [
    ...losses(was, now, path),
    ...input(schema, now.schema, `${path} schema`),
    ...(before && after ? output(before, after, `${path} schema.status`) : []),
  ];
};

const commandBreaks: Compare = (was, now, path) => {
  const findings = each(flagBreaks)(was.flags, now.flags, path);
  for (let index = 0; index < Math.max(was.arguments.length, now.arguments.length); index++) {
    const [before, after, name] = [was.arguments[index], now.arguments[index], `${path} argument ${index + 1}`];
    if (!after) findings.push(`${name}: is gone`);
    else if (after.required && !before?.required) findings.push(`${name}: is now required`);
    else if (before?.variadic && !after.variadic) findings.push(`${name}: takes only one word now`);
  }
  return findings;
};

const flagBreaks: Compare = ({ choices, ...was }, now, path) => [
  ...losses(was, now, path),
  ...input({ enum: choices }, { enum: now.choices }, path),
];

const routeBreaks: Compare = ({ request, replies, needsBody, ...was }, now, path) => [
  ...losses(was, now, path),
  ...(now.needsBody && !needsBody ? [`${path}: needs a body now`] : []),
  ...each(input)(request, now.request, `${path} request`),
  ...each(output)(replies, now.replies, `${path} reply`),
];

function chartBreaks(was: any, now: any): string[] {
  const [before, after] = [was, now].map(({ schema, defaults }) => requiredOfUsers(schema, defaults));
  return [
    ...input(before, after, 'chart values'),
    ...defaultBreaks(was.defaults, now.defaults, was.schema, 'chart default'),
  ];
}

/** Helm checks the values after it has added the defaults, so a required value that has one asks nothing of users. */
function requiredOfUsers(schema: any, defaults: any): any {
  if (!schema.properties || !defaults) return schema;
  const properties = Object.entries(schema.properties).map(([name, inner]) => [
    name,
    requiredOfUsers(inner, defaults[name]),
  ]);
  return {
    ...schema,
    properties: Object.fromEntries(properties),
    required: schema.required?.filter((name) => !(name in defaults)),
  };
}

/** A group of values may gain one. A map that is passed on whole, such as `nodeSelector`, means something else then. */
function defaultBreaks(was: any, now: any, schema: any, path: string): string[] {
  const group = Object.entries<any>(schema.properties ?? {});
  if (group.length === 0) return changes(was ?? schema.default, now ?? schema.default, path);
  return group.flatMap(([name, inner]) => defaultBreaks(was?.[name], now?.[name], inner, `${path} ${name}`));
}
