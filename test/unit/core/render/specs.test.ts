import { describe, expect, test } from '@jest/globals';
import { queryKeyOf } from '../../../../src/api/references.js';
import { queryOf } from '../../../../src/core/references/materials.js';
import { render } from '../../../../src/core/render/render.js';
import { placedOn } from '../../../support/manifests.js';
import { member, owner } from '../../../support/model.js';
import { configMap, custom, objectOf, secret } from '../../../support/objects.js';

const NAMESPACED = { ConfigMap: true, Secret: true, Namespace: false, ClusterRole: false };

/** What status would say of a spec, or else its objects. The hub has `hubObject` for each reference. */
function outcomeOf(kind, spec, on = member(), hubObject?) {
  const subject = owner(kind, spec);
  const found = subject.references.map((each) => [queryKeyOf(queryOf(each)), { state: 'found', objects: [hubObject] }]);
  return (
    subject.problem ??
    render({
      owner: subject,
      member: on,
      materials: { hubObjects: Object.fromEntries(found) },
      memberNamespaces: new Map([['default', {}]]),
      isPlacedHere: () => false,
      isNamespaced: (_, name) => NAMESPACED[name],
    })
  );
}

describe('the limit is named for', () => {
  const numbered = (prefix: string, length: number) => Array.from({ length }, (_, index) => `${prefix}-${index}`);
  const configMaps = (length: number) => numbered('many', length).map((name) => configMap(name));
  const nested = (depth: number): object => (depth === 0 ? {} : { inner: nested(depth - 1) });
  const text = (bytes: number) => 'x'.repeat(bytes);
  const onParis = placedOn('paris');
  const fanOut = (count: number, more = {}) => ({ ...onParis, namespaces: numbered('team', count), ...more });
  const copies = numbered('/data/copy', 4).map((path) => ({ op: 'copy', from: '/data/value', path }));
  const hubObject = { apiVersion: 'v1', kind: 'Namespace', name: 'default' };

  test.each([
    ['objects', { manifests: configMaps(1000), resources: [hubObject] }, '1001 objects is over the limit of 1000'],
    ['namespaces', { placement: fanOut(2000, { namespaceSelector: {} }) }, 'over the limit of 2000 per fan-out'],
    ['bytes', { placement: fanOut(100), manifests: [configMap('big', { value: text(700_000) })] }, 'limit of 64 MiB'],
    [
      'bytes-of-one-object',
      { manifests: [configMap('big', { value: text(700_000) })], overrides: [{ jsonPatch: copies }] },
      '3 MiB',
    ],
    ['nesting', { manifests: [{ ...configMap('deep'), spec: nested(101) }] }, 'limit of 100 levels'],
  ])('too many: %s', (name, excess, message) => {
    const targetNamespace = 'placement' in excess ? undefined : 'default';
    const spec = { targetNamespace, manifests: [configMap(name)], ...excess };
    const outcome = outcomeOf('ClusterPropagation', spec, member(), objectOf('v1', 'Namespace', 'default'));
    expect(outcome).toEqual({ reason: 'RenderFailed', message: expect.stringContaining(message) });
  });
});

describe('a Propagation stays in its namespace', () => {
  const copy = configMap('out');
  const overridden = (override: object) => ({ manifests: [copy], overrides: [override] });
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
  const own = { apiVersion: 'v1', kind: 'Secret', name: 'own' };

  test.each<[string, object, RegExp]>([
    ['own-namespace', { manifests: [objectOf('v1', 'Namespace', 'shop')] }, /cluster-scoped/],
    ['unserved-kind', { manifests: [custom('Unknown', 'bank/out')] }, /outside shop/],
    ['merge', overridden({ merge: { metadata: { namespace: 'bank' } } }), /outside shop/],
    ['json-patch', overridden({ jsonPatch: [{ op: 'remove', path: '/metadata/namespace' }] }), /outside shop/],
    ['changed-kind', overridden({ merge: { ...role, data: null } }), /cluster-scoped/],
    ['expression', { substitute: true, manifests: [configMap("${{ 'ba' + 'nk' }}/out")] }, /outside shop/],
    [
      'moved-resource',
      { resources: [own], overrides: [{ merge: { metadata: { name: 'out', namespace: 'bank' } } }] },
      /outside shop/,
    ],
    [
      'read-by-selector',
      { resources: [{ ...own, namespace: 'bank', name: undefined, selector: {} }] },
      /resources\[0\].*bank/,
    ],
  ])('%s', (_, spec, message) => {
    for (const name of ['local', 'paris']) {
      const outcome = outcomeOf('Propagation', spec, member(name), secret('shop/own'));
      expect(outcome).toEqual({ reason: 'NotAllowed', message: expect.stringMatching(message) });
    }
  });
});

test('overrides choose members by name and by label, and objects by kind and name', () => {
  const overrides = [
    { merge: { data: { all: 'yes' } } },
    {
      clusterSelector: { matchLabels: { env: 'prod' } },
      target: { name: 'first' },
      merge: { data: { size: 'large', debug: null } },
    },
    {
      ...placedOn('tokyo'),
      target: { kind: 'ConfigMap', name: 'first' },
      jsonPatch: [{ op: 'move', from: '/data/size', path: '/data/moved' }],
    },
    { target: { kind: 'Secret' }, merge: { type: 'never' } },
  ];
  const manifests = [configMap('first', { size: 'small', debug: 'on' }), configMap('second', { size: 'small' })];
  const dataOn = (name: string, env: string) =>
    outcomeOf('Propagation', { manifests, overrides }, member(name, { labels: { env } })).wanted.map(
      ({ object }) => object.data,
    );
  const second = { all: 'yes', size: 'small' };
  expect(dataOn('paris', 'prod')).toEqual([{ all: 'yes', size: 'large' }, second]);
  expect(dataOn('tokyo', 'prod')).toEqual([{ all: 'yes', moved: 'large' }, second]);
  expect(dataOn('lima', 'staging')).toEqual([{ all: 'yes', size: 'small', debug: 'on' }, second]);
});
