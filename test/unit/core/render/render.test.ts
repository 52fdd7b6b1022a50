import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { queryKeyOf } from '../../../../src/api/references.js';
import { detach } from '../../../../src/core/render/clean.js';
import { mergePatch } from '../../../../src/core/model/json.js';
import { queryOf } from '../../../../src/core/references/materials.js';
import { render } from '../../../../src/core/render/render.js';
import { inWaves } from '../../../../src/core/apply/waves.js';
import { configMap, member, owner, SEEDED } from '../../../support/model.js';

const SCOPES = { ConfigMap: true, Secret: true, Namespace: false, ClusterRole: false };

/** `objects` is what the hub holds for the one reference of the spec. */
function rendered(kind, spec, { objects, ...more } = {}) {
  const subject = owner(kind, spec);
  const [query] = subject.references.map(queryOf);
  return render({
    owner: subject,
    member: member('paris', { labels: { size: 'large' }, values: { domain: 'eu.example.com', other: 'ops' } }),
    materials: { hubObjects: objects ? { [queryKeyOf(query)]: { state: 'found', objects } } : {} },
    memberNamespaces: new Map(),
    isPlacedHere: () => false,
    isNamespaced: (_, name) => SCOPES[name],
    ...more,
  });
}

const keysOf = (outcome) => outcome.wanted.map(({ key }) => key);
const bare = (name, fields = {}) => ({ ...configMap(name), metadata: { name }, ...fields });
const secret = (fields) => ({ ...bare('db'), kind: 'Secret', ...fields });
const found = (...objects) => ({ objects });

describe('namespaces', () => {
  test('targetNamespace takes hub objects, and manifests that name none', () => {
    const resources = [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'hub', name: 'c', targetName: 'd' }];
    const spec = { targetNamespace: 'web', resources, manifests: [bare('a'), configMap('b', 'own')] };
    const outcome = rendered('ClusterPropagation', spec, found(configMap('c', 'hub')));
    expect(keysOf(outcome)).toEqual(['/ConfigMap/web/d', '/ConfigMap/web/a', '/ConfigMap/own/b']);
  });

  test('fan-out is the union of names and selector, and leaves cluster-scoped objects single', () => {
    const placement = { namespaces: ['a', 'b'], namespaceSelector: { matchLabels: { tls: 'yes' } } };
    const memberNamespaces = new Map(Object.entries({ b: { tls: 'yes' }, c: { tls: 'yes' }, d: {} }));
    const outcome = rendered(
      'ClusterPropagation',
      { placement, manifests: [bare('x'), bare('n', { kind: 'Namespace' })] },
      { memberNamespaces },
    );
    expect(keysOf(outcome)).toEqual(['/ConfigMap/a/x', '/ConfigMap/b/x', '/ConfigMap/c/x', '/Namespace//n']);
  });

  test('a hub object that would be its own copy is left in place', () => {
    const resources = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'c' }];
    const outcome = rendered('Propagation', { resources }, { ...found(configMap('c')), member: member('local') });
    expect([outcome.wanted.length, outcome.inPlace.length]).toEqual([0, 1]);
  });
});

describe('refusals', () => {
  const patching = (...jsonPatch) => ({ overrides: [{ jsonPatch }] });
  const elsewhere = { metadata: { name: 'a', namespace: '${{ cluster.values.other }}' } };
  const costly = bare('a', {
    data: { n: `\${{ string(size([${'1,'.repeat(99)}1].map(a, [${'1,'.repeat(99)}1].map(b, a + b)))) }}` },
  });
  const doubling = Array.from({ length: 40 }, (_, index) => ({ op: 'copy', from: '/data', path: `/data/k${index}` }));

  test.each([
    ['another namespace', { manifests: [configMap('a', 'ops')] }, 'NotAllowed', 'outside shop'],
    [
      'another namespace, of an unserved kind',
      { manifests: [configMap('a', 'ops', { kind: 'Widget' })] },
      'NotAllowed',
      'outside shop',
    ],
    ['a cluster-scoped kind', { manifests: [bare('a', { kind: 'Namespace' })] }, 'NotAllowed', 'cluster-scoped'],
    [
      'a namespace by expression',
      { substitute: true, manifests: [bare('a', elsewhere)] },
      'NotAllowed',
      'outside shop',
    ],
    [
      'a namespace by merge',
      { overrides: [{ merge: { metadata: { namespace: 'ops' } } }] },
      'NotAllowed',
      'outside shop',
    ],
    ['no namespace, by patch', patching({ op: 'remove', path: '/metadata/namespace' }), 'NotAllowed', 'outside shop'],
    [
      'a kind by patch',
      patching({ op: 'replace', path: '/kind', value: 'ClusterRole' }),
      'NotAllowed',
      'cluster-scoped',
    ],
    ['a name that is a path', { manifests: [bare('../../x')] }, 'RenderFailed', 'metadata.name'],
    ['the same object twice', { manifests: [bare('a'), bare('a')] }, 'RenderFailed', 'also given by manifests[0]'],
    [
      'a missing path',
      patching({ op: 'replace', path: '/spec/x', value: 1 }),
      'RenderFailed',
      'overrides[0] on ConfigMap shop/a',
    ],
    ['a patch that keeps doubling', patching(...doubling), 'RenderFailed', 'larger than 3 MiB'],
    [
      'a missing value',
      { substitute: true, manifests: [bare('a', { data: { x: '${{ cluster.values.no }}' } })] },
      'RenderFailed',
      'manifests[0]',
    ],
    [
      'a Secret turned into a ConfigMap',
      { manifests: [secret({})], overrides: [{ merge: { kind: 'ConfigMap' } }] },
      'NotAllowed',
      'must stay',
    ],
    [
      "a Secret's value copied out",
      {
        manifests: [secret({ data: { a: 'eA==' } })],
        ...patching({ op: 'copy', from: '/data', path: '/metadata/annotations' }),
      },
      'NotAllowed',
      'must stay',
    ],
    [
      'a number in stringData',
      { manifests: [secret({ stringData: { pin: 1234 } })] },
      'RenderFailed',
      'stringData.pin must be a string',
    ],
  ])('%s', (_, spec, reason, text) => {
    const outcome = rendered('Propagation', { manifests: [bare('a', { data: { k: 'v' } })], ...spec });
    expect(outcome).toEqual({ reason, message: expect.stringContaining(text) });
  });

  test('all manifests share one budget for expressions', () => {
    const manifests = Array.from({ length: 100 }, (_, index) => ({ ...costly, metadata: { name: `c${index}` } }));
    expect(keysOf(rendered('Propagation', { substitute: true, manifests: [costly] }))).toHaveLength(1);
    expect(rendered('Propagation', { substitute: true, manifests }).message).toContain('limit');
  });

  test('a Propagation never renders outside its namespace', async () => {
    const place = fc.constantFrom('shop', 'ops', '', null);
    const merge = fc.record(
      { kind: fc.constantFrom(...Object.keys(SCOPES), 'Widget'), metadata: fc.record({ namespace: place }) },
      { requiredKeys: [] },
    );
    const property = fc.property(place, fc.array(merge, { maxLength: 3 }), (namespace, merges) => {
      const outcome = rendered('Propagation', {
        manifests: [configMap('a', namespace)],
        overrides: merges.map((each) => ({ merge: each })),
      });
      const objects = outcome.reason ? [] : [...outcome.wanted.map(({ object }) => object), ...outcome.unserved];
      expect(objects.filter(({ kind, metadata }) => metadata.namespace !== 'shop' || SCOPES[kind] === false)).toEqual(
        [],
      );
    });
    await fc.assert(property, SEEDED);
  });
});

describe('content', () => {
  test('overrides apply in order, to their members and targets', () => {
    const overrides = [
      { merge: { data: { all: '1', gone: null } } },
      {
        clusterSelector: { matchLabels: { size: 'large' } },
        target: { name: 'a' },
        merge: { data: { all: '${{ cluster.name }}' } },
      },
      { clusters: [{ name: 'tokyo' }], merge: { data: { tokyo: '1' } } },
    ];
    const outcome = rendered('Propagation', {
      substitute: true,
      overrides,
      manifests: ['a', 'b'].map((name) => bare(name, { data: { gone: '1' } })),
    });
    expect(outcome.wanted.map(({ object }) => object.data)).toEqual([{ all: 'paris' }, { all: '1' }]);
  });

  test('hub objects are never evaluated', () => {
    const spec = { substitute: true, resources: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'c' }] };
    const data = { x: '${{ cluster.name }}' };
    expect(rendered('Propagation', spec, found(configMap('c', 'shop', { data }))).wanted[0].object.data).toEqual(data);
  });

  test('stringData becomes data, and wins', () => {
    const { object } = rendered('MultiClusterSecret', {
      template: { data: { a: 'eA==', b: 'eA==' }, stringData: { b: 'é' } },
    }).wanted[0];
    expect([object.data, object.stringData]).toEqual([{ a: 'eA==', b: 'w6k=' }, undefined]);
  });

  test('a manifest cannot forge marks or preconditions', () => {
    const metadata = {
      name: 'a',
      uid: 'x',
      resourceVersion: '5',
      labels: { 'fleetcast.io/hub': 'eu' },
      annotations: { 'fleetcast.io/owner': 'x', 'fleetcast.io/prune': 'false' },
    };
    const { object } = rendered('Propagation', { manifests: [bare('a', { metadata, status: {} })] }).wanted[0];
    expect(object).toEqual(
      bare('a', { metadata: { name: 'a', namespace: 'shop', annotations: { 'fleetcast.io/prune': 'false' } } }),
    );
  });

  test('a merge patch cannot reach a prototype', () => {
    const patched = mergePatch({}, JSON.parse('{"__proto__": {"admin": true}}'));
    expect([patched.admin, {}.admin]).toEqual([undefined, undefined]);
  });

  test('Namespaces and CRDs go first, and webhooks last', () => {
    const kinds = [
      'admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration',
      'apps/v1 Deployment',
      'v1 Service',
      'v1 Secret',
      'v1 Namespace',
    ];
    const waves = inWaves(kinds, (text) => ({ apiVersion: text.split(' ')[0], kind: text.split(' ')[1] }));
    expect(waves.flat()).toEqual(kinds.toReversed());
  });
});

describe('what ties an object to the hub', () => {
  const tracking = [
    'argocd.argoproj.io/tracking-id',
    'kustomize.toolkit.fluxcd.io/name',
    'meta.helm.sh/release-name',
    'cert-manager.io/issuer-name',
    'controller.cert-manager.io/fao',
    'reconcile.external-secrets.io/data-hash',
    'kubectl.kubernetes.io/last-applied-configuration',
  ];

  test('marks, owners and finalizers stay behind', () => {
    const annotations = { ...Object.fromEntries(tracking.map((key) => [key, 'x'])), note: 'kept' };
    const labels = { 'app.kubernetes.io/managed-by': 'Helm', 'app.kubernetes.io/instance': 'argo-app', app: 'kept' };
    const metadata = { name: 'db', uid: 'x', finalizers: ['f'], ownerReferences: [{}], labels, annotations };
    expect(detach(secret({ metadata })).metadata).toEqual({
      name: 'db',
      labels: { app: 'kept' },
      annotations: { note: 'kept' },
    });
  });

  test.each([
    [
      'v1',
      'Service',
      { clusterIP: '10.0.0.1', clusterIPs: ['10.0.0.1'], ports: [{ port: 80, nodePort: 30001 }] },
      { ports: [{ port: 80 }] },
    ],
    ['v1', 'Service', { clusterIP: 'None', clusterIPs: ['None'] }, { clusterIP: 'None' }],
    ['v1', 'PersistentVolumeClaim', { volumeName: 'pv-1', storageClassName: 'fast' }, { storageClassName: 'fast' }],
    [
      'batch/v1',
      'Job',
      { selector: {}, template: { metadata: { labels: { 'controller-uid': 'x', app: 'a' } } } },
      { template: { metadata: { labels: { app: 'a' } } } },
    ],
  ])('%s %s loses what was allocated', (apiVersion, kind, spec, expected) => {
    expect(detach({ apiVersion, kind, metadata: { name: 'x' }, spec, status: {} })).toEqual({
      apiVersion,
      kind,
      metadata: { name: 'x' },
      spec: expected,
    });
  });
});
