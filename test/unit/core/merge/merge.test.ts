import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { normalised, subtract } from '../../../../src/core/merge/field-set.js';
import { patchBetween } from '../../../../src/core/merge/json-patch.js';
import { withoutNulls, withoutTypedNulls } from '../../../../src/core/apply/nulls.js';
import { fieldsOf, schemasIn } from '../../../../src/core/merge/schema.js';
import { merged, needsMerge } from '../../../../src/core/merge/take-over.js';

const TEXT = { type: 'string' };
const ref = (name: string) => ({ allOf: [{ $ref: `#/components/schemas/test.${name}` }] });
const listOf = (items: object, ...keys: string[]) => ({
  items,
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': keys,
});
const strings = { additionalProperties: TEXT };
const schemas = {
  'test.Thing': {
    'x-kubernetes-group-version-kind': [{ group: 'test', version: 'v1', kind: 'Thing' }],
    properties: {
      metadata: { properties: { labels: strings, annotations: strings } },
      env: listOf(ref('EnvVar'), 'name'),
      ports: listOf(ref('ServicePort'), 'port', 'protocol'),
      args: { items: TEXT },
      selector: { ...strings, 'x-kubernetes-map-type': 'atomic' },
      probe: ref('Probe'),
      strategy: ref('DeploymentStrategy'),
      note: { nullable: true },
      free: {},
      child: ref('Thing'),
    },
  },
  'test.EnvVar': { properties: { name: TEXT, value: TEXT, valueFrom: {} } },
  'test.ServicePort': { properties: { name: TEXT, port: {}, protocol: { default: 'TCP' } } },
  'test.Probe': { properties: { httpGet: {}, tcpSocket: {}, timeoutSeconds: {} } },
  'test.DeploymentStrategy': { properties: { type: TEXT, rollingUpdate: {} } },
};
const schema = schemasIn({ components: { schemas } }, 'test/v1').get('Thing');

const thing = ({ metadata = {}, ...content }: any) => ({
  apiVersion: 'test/v1',
  kind: 'Thing',
  metadata: { name: 'x', ...metadata },
  ...content,
});
const entry = (manager: string, operation: string, content: object) => ({
  manager,
  operation,
  fieldsV1: fieldsOf(thing(content), schema),
});
const withManagers = (content: object, ...managedFields: object[]) => {
  const object = thing(content);
  return { ...object, metadata: { ...object.metadata, managedFields } };
};
const ours = (content: object) => entry('fleetcast', 'Apply', content);
function write(live: any, content: object, options = {}) {
  const {
    apiVersion: _,
    kind: __,
    metadata,
    ...rest
  } = merged(live, thing(content), fieldsOf(thing(content), schema), schema, options);
  return { content: rest, metadata };
}
const env = (...names: string[]) => names.map((name) => ({ name, value: name }));

describe('a three-way merge', () => {
  const [http, tcp] = [{ httpGet: { port: 1 } }, { tcpSocket: { port: 2 } }];
  const web = (port: number) => ({ name: 'web', port });

  // What we wrote before, what another manager owns, the live object, the manifest, and the result.
  test.each([
    [
      'drops what we dropped, with its defaults',
      { probe: http },
      {},
      { probe: { ...http, timeoutSeconds: 1 } },
      {},
      {},
    ],
    [
      'keeps a default that still applies',
      { probe: http },
      {},
      { probe: { ...http, timeoutSeconds: 1 } },
      { probe: http },
      { probe: { ...http, timeoutSeconds: 1 } },
    ],
    [
      "keeps others' items in their place",
      { env: env('A', 'B') },
      { env: env('X') },
      { env: env('A', 'X', 'B') },
      { env: env('C', 'B') },
      { env: env('C', 'X', 'B') },
    ],
    [
      "keeps others' items of a list that we drop",
      { env: env('A') },
      { env: env('X') },
      { env: env('A', 'X') },
      {},
      { env: env('X') },
    ],
    [
      'delivers repeated keys',
      { env: env('A') },
      {},
      { env: env('A') },
      { env: env('A', 'A') },
      { env: env('A', 'A') },
    ],
    [
      'replaces lists and maps that are atomic',
      {},
      { args: ['a'], selector: { a: 'b' } },
      { args: ['a'], selector: { a: 'b' } },
      { args: ['b'], selector: {} },
      { args: ['b'], selector: {} },
    ],
    ['clears the other side of a union', {}, { probe: tcp }, { probe: tcp }, { probe: http }, { probe: http }],
    [
      'clears what another type needed',
      {},
      {},
      { strategy: { type: 'RollingUpdate', rollingUpdate: {} } },
      { strategy: { type: 'Recreate' } },
      { strategy: { type: 'Recreate' } },
    ],
    [
      'takes back a port whose number was edited',
      {},
      { ports: [web(81)] },
      { ports: [web(81)] },
      { ports: [web(80)] },
      { ports: [web(80)] },
    ],
  ])('%s', (_, before, others, live, manifest, result) => {
    const object = withManagers(live, ours({ ...before, note: 'n' }), entry('other', 'Update', others));
    expect(write(object, manifest).content).toEqual(result);
  });

  test("takes others' fields out of a dropped structure only when forced", () => {
    const live = withManagers(
      { probe: { ...http, timeoutSeconds: 5 } },
      ours({ probe: http }),
      entry('other', 'Update', { probe: { timeoutSeconds: 5 } }),
    );
    expect(write(live, {}).content).toEqual({ probe: { timeoutSeconds: 5 } });
    expect(write(live, {}, { force: true }).content).toEqual({});
  });

  test('leaves a field that another manager applies too, and not one that it only wrote once', () => {
    const shared = (operation: string) =>
      withManagers({ args: ['a'] }, ours({ args: ['a'] }), entry('other', operation, { args: ['a'] }));
    expect(['Apply', 'Update'].map((operation) => write(shared(operation), {}).content)).toEqual([{ args: ['a'] }, {}]);
    expect(['Apply', 'Update'].map((operation) => needsMerge(thing({}), shared(operation)))).toEqual([false, true]);
  });

  test('is needed to empty a map, and not for an ordinary change', () => {
    const live = withManagers({ free: { a: 1 } }, ours({ free: { a: 1 } }));
    expect([{}, { b: 1 }].map((free) => needsMerge(thing({ free }), live))).toEqual([true, false]);
  });

  test("in an adoption, removes what only kubectl's manifest had, unless it is ignored or a controller has taken it", () => {
    const manifest = { env: env('A', 'B'), note: '', args: ['a'], probe: http };
    const metadata = {
      annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(thing(manifest)) },
    };
    const probe = { ...http, timeoutSeconds: 1 };
    const live = withManagers(
      { ...manifest, note: 'filled', probe, metadata },
      entry('kubectl-client-side-apply', 'Update', { ...manifest, note: undefined, probe, metadata }),
      entry('filler', 'Update', { note: 'filled' }),
    );
    const after = write(
      live,
      { env: env('A'), probe: http },
      { adoption: { replaces: 'kubectl', ignored: ['/args'] } },
    );
    expect(after.content).toEqual({ env: env('A'), note: 'filled', args: ['a'], probe });
    expect(after.metadata.managedFields.map(({ manager }) => manager)).toEqual(['fleetcast', 'filler']);
  });

  test('renews only the versions that are gone', () => {
    const at = (apiVersion: string, key: string) => ({ ...entry(key, 'Update', { free: { [key]: 1 } }), apiVersion });
    const live = withManagers({ free: { a: 1, b: 1 } }, ours({ note: 'n' }), at('test/v0', 'a'), at('test/v2', 'b'));
    const { managedFields } = write(live, { note: 'n' }, { staleVersions: new Set(['test/v0']) }).metadata;
    expect(managedFields.map(({ apiVersion }) => apiVersion)).toEqual(['test/v1', 'test/v1', 'test/v2']);
  });

  const name = fc.constantFrom('a', 'b', 'c', 'constructor', 'a/b~');
  const free = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 2 }, fc.nat(3), fc.dictionary(name, tie('value'), { noNullPrototype: true })),
  })).value;
  const manifests = fc.record(
    {
      env: fc.array(fc.record({ name, value: name }, { requiredKeys: ['name'], noNullPrototype: true }), {
        minLength: 1,
      }),
      args: fc.array(name),
      free,
    },
    { requiredKeys: [], noNullPrototype: true },
  );

  test('gives the manifest itself where nobody else has written, and its patch gives the same', async () => {
    await fc.assert(
      fc.asyncProperty(manifests, manifests, async (before, next) => {
        const live = withManagers({ ...before, metadata: { uid: 'u', resourceVersion: '1' } }, ours(before));
        expect(write(live, next).content).toEqual(next);
        const after = merged(live, thing(next), { 'f:note': {} }, schema, {});
        expect(
          jsonPatch.applyPatch(structuredClone(live), patchBetween(live, after), false, true, false).newDocument,
        ).toEqual(after);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

test('a patch pins an object that has a status by its content, and any other by its version', () => {
  const live = thing({
    metadata: {
      uid: 'u',
      generation: 2,
      resourceVersion: '7',
      annotations: { a: 'b', 'deployment.kubernetes.io/revision': '1' },
    },
  });
  const pinned = (object) =>
    patchBetween(object, object)
      .slice(0, -1)
      .map(({ path }) => path.replace('/metadata/', ''));
  expect(pinned(live)).toEqual(['uid', 'resourceVersion']);
  expect(pinned({ ...live, status: {} })).toEqual([
    'uid',
    'generation',
    'labels',
    'finalizers',
    'ownerReferences',
    'annotations/a',
  ]);
});

test('field sets are compared however a key is escaped', () => {
  const fields = fieldsOf(thing({ env: env('<&>') }), schema);
  expect(
    subtract(normalised({ 'f:env': { 'k:{"name":"\\u003c\\u0026\\u003e"}': { '.': {}, 'f:name': {} } } }), fields),
  ).toEqual({});
});

test('a null is left out as kubectl leaves it out, and read as Helm reads it in a chart', () => {
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'x', labels: { a: null } },
    spec: { containers: [{ env: null }] },
  };
  expect(withoutNulls(pod, false)).toEqual({ ...pod, metadata: { name: 'x', labels: {} }, spec: { containers: [{}] } });
  expect(withoutNulls(pod, true).metadata.labels).toEqual({ a: '' });
  const custom = { note: null, args: null, free: { a: null }, child: { probe: null } };
  expect(withoutTypedNulls(custom, schema, false)).toEqual({ free: { a: null }, child: {} });
  expect(withoutTypedNulls(custom, schema, true)).toEqual({ note: null, free: { a: null }, child: {} });
});

test("a blank value in a chart's Service selector stays, so that it selects no more than with Helm", () => {
  const service = (selector: object) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'x' },
    spec: { selector },
  });
  expect(withoutNulls(service({ app: 'web', track: null }), true)).toEqual(service({ app: 'web', track: '' }));
  expect(withoutNulls(service({ matchLabels: {}, matchExpressions: null }), true)).toEqual(
    service({ matchLabels: {} }),
  );
});
