import { beforeAll, describe, expect, test } from '@jest/globals';
import { deliver, note, noteAt, PATIENT, untilNote } from '../../support/fault-scenes.js';
import {
  clusterPropagation,
  conditionOf,
  consistently,
  eventually,
  fleetcast,
  MEMBER_LABELS,
  multiClusterConfigMap,
  outputOf,
  placedOn,
  propagation,
  register,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap } from '../../support/objects.js';
import { uidOf } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo, lima } = fleet;

const selecting = (name: string, matchLabels: object) =>
  multiClusterConfigMap(name, { value: 'one' }, { clusterSelector: { matchLabels } });

async function untilStrays(cluster: string, strays: number) {
  await until(hub, `MemberCluster/${cluster}`, { status: { strays } });
  await eventually(async () => expect(await fleet.service.metric('fleetcast_strays', { cluster })).toBe(strays));
}

describe('a cluster that is registered under a second name', () => {
  const bySelector = selecting('by-selector', { region: 'eu' });
  const byName = note('by-name', 'one', 'paris');

  test('is a Duplicate, and gets nothing under it', async () => {
    await Promise.all([deliver(hub, bySelector), deliver(hub, byName)]);
    const recording = paris.record();
    const second = await fleet.register(paris, { name: 'lyon', labels: MEMBER_LABELS.paris });
    const owner = await hub.apply(note('for-lyon', 'one', 'lyon'));

    await untilReady(hub, second, { status: 'False', reason: 'Duplicate', message: expect.stringContaining('paris') });
    await untilMember(hub, owner, 'lyon', { state: 'Pending', message: expect.stringContaining('duplicate') });
    await untilReady(hub, 'MemberCluster/paris');
    expect(recording.writes()).toEqual([]);
  });

  test('is renamed by deleting the first: copies are taken over where placed, and strays where not', async () => {
    const recording = paris.record();
    await hub.delete('MemberCluster/paris');

    await untilMember(hub, bySelector, 'lyon', { state: 'Succeeded' });
    await until(paris, noteAt('by-selector'), { metadata: { annotations: { 'fleetcast.io/cluster': 'lyon' } } });
    await untilNote(paris, 'for-lyon', 'one');
    await untilMember(hub, byName, 'paris', { reason: 'UnknownCluster' });
    await untilStrays('lyon', 1);
    expect(await fleet.service.metric('fleetcast_strays', { cluster: 'paris' })).toBeUndefined();
    expect(recording.writes({ verb: 'delete' })).toEqual([]);
  });

  test('has no stray once the owner names the new name', async () => {
    const uid = await uidOf(paris, noteAt('by-name'));
    await deliver(hub, note('by-name', 'one', 'lyon'));
    await untilStrays('lyon', 0);
    expect(await uidOf(paris, noteAt('by-name'))).toBe(uid);
  });

  test('is a Duplicate of local if it is the hub', async () => {
    const second = await fleet.register(hub, { name: 'hub-again' });
    await untilReady(hub, second, { reason: 'Duplicate', message: expect.stringContaining('local') });
    await hub.delete(second);
  });
});

describe('removing a registration', () => {
  test('leaves its copies, holds up no deletion, and shows strays when it is back', async () => {
    const [kept, dropped] = await Promise.all([
      deliver(hub, selecting('kept', { region: 'asia' })),
      deliver(hub, note('dropped', 'one', 'tokyo')),
    ]);
    const recording = tokyo.record();
    await hub.delete('MemberCluster/tokyo');
    await untilReady(hub, kept, { reason: 'NoClusters' });
    await hub.delete(dropped);
    await untilGone(hub, dropped);

    await fleet.register(tokyo);
    await untilReady(hub, kept);
    await untilStrays('tokyo', 1);
    expect(recording.writes()).toEqual([]);

    await tokyo.delete(noteAt('dropped'));
    await untilStrays('tokyo', 0);
  });

  test('of local leaves what its labels brought, and what names it goes on', async () => {
    const metadata = { name: 'local', labels: { role: 'hub' } };
    const local = await hub.apply({ apiVersion: 'fleetcast.io/v1alpha1', kind: 'MemberCluster', metadata, spec: {} });
    const selected = await deliver(hub, selecting('selected', metadata.labels));
    await hub.delete(local);

    await untilReady(hub, selected, { reason: 'NoClusters' });
    await eventually(async () => expect(await fleet.service.metric('fleetcast_strays', { cluster: 'local' })).toBe(1));
    await deliver(hub, note('named', 'one', 'local'));
    await untilNote(hub, 'selected', 'one');
  });
});

test('drain removes our copies and nothing else, reports Drained, and can be undone', async () => {
  const owner = await deliver(hub, note('drained', 'one', 'lima', 'tokyo'));
  await lima.apply(configMap('bystander', { value: 'one' }));
  await lima.patch(noteAt('drained'), { metadata: { finalizers: ['example.com/hold'] } });

  await hub.patch('MemberCluster/lima', { spec: { drain: true } });
  await untilMember(hub, owner, 'lima', { reason: 'Deleting' });
  await consistently(async () => expect(conditionOf(await hub.get('MemberCluster/lima')).reason).toBe('Draining'));
  await lima.patch(noteAt('drained'), { metadata: { finalizers: null } });

  await untilReady(hub, 'MemberCluster/lima', { status: 'False', reason: 'Drained' });
  expect((await lima.list('ConfigMap/default')).map(({ metadata }) => metadata.name)).toEqual(['bystander']);
  await until(hub, owner, { status: { state: 'Succeeded', clusters: [{ name: 'tokyo' }] } });

  await hub.patch('MemberCluster/lima', { spec: { drain: false } });
  await untilNote(lima, 'drained', 'one');
  await untilReady(hub, 'MemberCluster/lima');
});

test('credentials for one namespace deliver, repair and delete there, also after a restart', async () => {
  await Promise.all(['mine', 'theirs'].map((name) => lima.createNamespace(name)));
  const token = await lima.serviceAccountToken('mine', 'fleetcast');
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { namespace: 'mine', name: 'fleetcast' } };
  await lima.apply({ ...rbac, kind: 'Role', rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }] });
  await lima.apply({
    ...rbac,
    kind: 'RoleBinding',
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'fleetcast' },
    subjects: [{ kind: 'ServiceAccount', ...rbac.metadata }],
  });
  await hub.delete('MemberCluster/lima');
  await untilReady(hub, await fleet.register(lima, { name: 'narrow', token }));
  const into = (targetNamespace: string) =>
    clusterPropagation(targetNamespace, {
      placement: placedOn('narrow'),
      targetNamespace,
      manifests: [configMap('narrow')],
    });

  const refused = await hub.apply(into('theirs'));
  await untilMember(hub, refused, 'narrow', { reason: 'Rejected', message: expect.stringContaining('forbidden') });
  const owner = await deliver(hub, into('mine'));
  await lima.delete('ConfigMap/mine/narrow');
  await until(lima, 'ConfigMap/mine/narrow');

  await fleet.service.kill();
  await Promise.all([hub.delete(owner), hub.delete(refused)]);
  await fleet.service.start();
  await Promise.all([untilGone(hub, owner), untilGone(hub, refused)]);
  expect(await lima.get('ConfigMap/mine/narrow')).toBeUndefined();
  await hub.delete('MemberCluster/narrow');
});

describe('a second hub on one member', () => {
  const second = lima;
  let service: typeof fleet.service;

  beforeAll(async () => {
    await second.applyYaml(await outputOf(fleetcast(['crds'])));
    await register(second, tokyo);
    const { url } = await fleet.sandbox.startValkey();
    const env = { FLEETCAST_HUB_ID: 'second' };
    service = await fleet.startService({ kubeconfig: second.kubeconfig(), redisUrl: url, env });
  });

  test('with its own id reports Conflict, and neither adopts, deletes nor counts the copies of the first', async () => {
    await deliver(hub, note('contested', 'first', 'tokyo'));
    await deliver(second, note('seconds-own', 'second', 'tokyo'));
    const recording = tokyo.record();
    const adopting = { policy: { existing: 'Adopt' } };
    const rival = await second.apply(
      multiClusterConfigMap('contested', { value: 'second' }, placedOn('tokyo'), adopting),
    );

    await untilMember(second, rival, 'tokyo', { reason: 'Conflict', message: expect.stringContaining('id default') });
    await second.delete(rival);
    await untilGone(second, rival);
    expect(recording.writes().filter(({ code }) => code < 300)).toEqual([]);
    await untilStrays('tokyo', 0);
    expect(await service.metric('fleetcast_strays', { cluster: 'tokyo' })).toBe(0);
  });

  test('with the same id does not fight: one backs off and says why', async () => {
    await service.restart({ FLEETCAST_HUB_ID: 'default' });
    const recording = tokyo.record();
    const rival = await second.apply(note('contested', 'second', 'tokyo'));

    const conflict = { reason: 'Conflict', message: expect.stringContaining('FLEETCAST_HUB_ID') };
    await untilMember(second, rival, 'tokyo', conflict);
    await consistently(() => expect(recording.writes().filter(({ code }) => code < 300)).toHaveLength(2));
    await untilNote(tokyo, 'contested', 'first');
    await second.delete(rival);
    await untilGone(second, rival);
    expect(recording.writes({ verb: 'delete' })).toEqual([]);
    await service.terminate();
  });
});

test('deleting the CRDs deletes no copy, and a new install takes the copies back', async () => {
  const owners = [
    selecting('survivor', { env: 'prod' }),
    propagation('survivor', { placement: placedOn('tokyo', 'local'), manifests: [configMap('survivor-too')] }),
  ];
  await Promise.all(owners.map((owner) => deliver(hub, owner)));
  const recordings = [hub, paris, tokyo].map((cluster) => cluster.record());
  const crds = await hub.list('CustomResourceDefinition');

  await Promise.all(crds.map((crd) => hub.delete(`CustomResourceDefinition/${crd.metadata.name}`)));
  await eventually(async () => expect(await hub.list('CustomResourceDefinition')).toEqual([]), PATIENT);
  await hub.applyYaml(await outputOf(fleetcast(['crds'])));
  await fleet.register(tokyo);

  const restored = await deliver(hub, owners[0]!);
  const annotations = { 'fleetcast.io/owner-uid': restored.metadata.uid };
  await until(tokyo, noteAt('survivor'), { metadata: { annotations } });
  await deliver(hub, owners[1]!);
  expect(recordings.flatMap((recording) => recording.writes({ verb: 'delete' }))).toEqual([]);
});
