import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  base64,
  clusterPropagation,
  multiClusterConfigMap,
  placedOn,
  propagation,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap, objectOf, secret } from '../../support/objects.js';
import { untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const placement = placedOn('local', 'paris');

beforeAll(async () => {
  for (const cluster of [hub, paris]) for (const name of ['shop', 'bank']) await cluster.createNamespace(name);
  await hub.apply(secret('bank/ledger'));
  await hub.apply(secret('shop/own'));
});

describe('a Propagation stays in its namespace', () => {
  const copy = configMap('out');
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
  const own = { apiVersion: 'v1', kind: 'Secret', name: 'own' };

  test.concurrent.each<[string, object, RegExp]>([
    ['manifest', { manifests: [configMap('bank/out')] }, /manifests\[0\].*outside shop/],
    ['cluster-scoped', { manifests: [{ ...role, metadata: { name: 'out', namespace: 'shop' } }] }, /cluster-scoped/],
    ['read-by-name', { resources: [{ ...own, namespace: 'bank', name: 'ledger' }] }, /resources\[0\].*bank/],
    ['read-cluster-scoped', { resources: [{ ...role, name: 'admin' }] }, /cluster-scoped/],
    ['dependency', { manifests: [copy], dependsOn: [{ namespace: 'bank', name: 'other' }] }, /dependsOn\[0\].*bank/],
  ])('%s', async (name, spec, message) => {
    const recordings = [hub.record(), paris.record()];
    const owner = await hub.apply(propagation(`shop/${name}`, { placement, ...spec }));
    for (const member of ['local', 'paris']) await untilReason(hub, owner, member, 'NotAllowed', message);
    for (const recording of recordings) {
      expect([...recording.requests({ namespace: 'bank' }), ...recording.requests({ name: 'out' })]).toEqual([]);
    }
  });

  test.concurrent('a name is never read as a path', async () => {
    const resources = [{ ...own, name: '../../bank/secrets/ledger', targetName: 'by-path' }];
    await untilReason(
      hub,
      await hub.apply(propagation('shop/path', { placement, resources })),
      'paris',
      'ReferenceNotFound',
    );
    expect(await paris.get('Secret/shop/by-path')).toBeUndefined();
  });

  test.concurrent('marks in a manifest are dropped', async () => {
    const marks = {
      labels: { 'fleetcast.io/hub': 'other' },
      annotations: { 'fleetcast.io/owner': 'ClusterPropagation/x' },
    };
    await untilReady(
      hub,
      await hub.apply(propagation('shop/marked', { placement, manifests: [configMap('marked', {}, marks)] })),
    );
    await until(paris, 'ConfigMap/shop/marked', {
      metadata: {
        labels: { 'fleetcast.io/hub': 'default' },
        annotations: { 'fleetcast.io/owner': 'Propagation/shop/marked' },
      },
    });
  });

  test.concurrent.each<[string, object]>([
    ['kind', { merge: { kind: 'ConfigMap', type: null } }],
    [
      'annotation',
      {
        jsonPatch: [
          { op: 'add', path: '/metadata/annotations', value: {} },
          { op: 'copy', from: '/data/key', path: '/metadata/annotations/key' },
        ],
      },
    ],
  ])("an override cannot take a Secret's values out of it: %s", async (name, override) => {
    const resources = [{ ...own, targetName: `leak-${name}` }];
    const owner = await hub.apply(propagation(`shop/leak-${name}`, { placement, resources, overrides: [override] }));
    const failed = await untilMember(hub, owner, 'paris', {
      state: 'Failed',
      message: expect.stringContaining('overrides[0]'),
    });
    expect(JSON.stringify(failed.status)).not.toContain(base64('value'));
    for (const kind of ['Secret', 'ConfigMap']) expect(await paris.get(`${kind}/shop/leak-${name}`)).toBeUndefined();
  });
});

test('allowedHubNamespaces holds back other namespaces, on local too, and leaves their copies', async () => {
  await hub.createNamespace('guest');
  const where = placedOn('local', 'paris', 'tokyo');
  const ownersWith = (data: Record<string, string>) => [
    propagation('guest/plain', { placement: where, manifests: [configMap('plain', data)] }),
    multiClusterConfigMap('guest/wrapped', data, where),
  ];
  for (const owner of ownersWith({ key: 'one' })) await untilReady(hub, await hub.apply(owner));

  const spec = { allowedHubNamespaces: { matchLabels: { team: 'shop' } } };
  await hub.patch('MemberCluster/tokyo', { spec });
  await hub.apply(objectOf('fleetcast.io/v1alpha1', 'MemberCluster', 'local', { spec }));
  for (const member of ['local', 'tokyo']) await untilReason(hub, 'Propagation/guest/plain', member, 'NotAllowed');
  for (const owner of ownersWith({ key: 'two' })) {
    await untilReason(hub, await hub.apply(owner), 'paris', 'Applied');
    for (const member of ['local', 'tokyo'])
      await untilReason(hub, owner, member, 'NotAllowed', 'allowedHubNamespaces');
    for (const cluster of [hub, tokyo])
      await until(cluster, `ConfigMap/guest/${owner.metadata.name}`, { data: { key: 'one' } });
  }
  const byAdmin = clusterPropagation('admin', { placement: where, manifests: [configMap('guest/admin')] });
  await untilReady(hub, await hub.apply(byAdmin));

  await hub.createNamespace('guest', { team: 'shop' });
  for (const owner of ownersWith({})) await untilReady(hub, owner);
  await until(tokyo, 'ConfigMap/guest/wrapped', { data: { key: 'two' } });

  await hub.createNamespace('guest');
  await untilReason(hub, 'Propagation/guest/plain', 'tokyo', 'NotAllowed');
  await hub.delete('Propagation/guest/plain');
  await untilGone(tokyo, 'ConfigMap/guest/plain');
});
