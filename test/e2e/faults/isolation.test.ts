import { beforeAll, expect, test } from '@jest/globals';
import {
  consistently,
  placedOn,
  propagation,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap, crd, objectOf } from '../../support/objects.js';

const fleet = useFleet({ service: false, register: false });
const { hub, paris } = fleet;
const placement = placedOn('paris');
const delivering = (name: string, ...manifests: object[]) => propagation(name, { placement, manifests });
let toHub, toParis, service;

beforeAll(async () => {
  [toHub, toParis] = await Promise.all([fleet.faultProxy(hub), fleet.faultProxy(paris)]);
  service = await fleet.startService({ kubeconfig: hub.kubeconfig({ server: toHub.url }) });
  await untilReady(hub, await fleet.register(paris, { server: toParis.url }));
});

test('a hub object that is nested too deeply fails only the owner that refers to it', async () => {
  await hub.apply(crd('Abyss'));
  const { apiVersion } = objectOf('example.com/v1', 'Abyss', 'deep');
  const spec = `${'{"a":'.repeat(6000)}1${'}'.repeat(6000)}`;
  const input = `{"apiVersion":"${apiVersion}","kind":"Abyss","metadata":{"name":"deep"},"spec":${spec}}`;
  const { plural } = crd('Abyss').spec.names;
  const created = await hub.kubectl(
    ['create', '--raw', `/apis/${apiVersion}/namespaces/default/${plural}`, '-f', '-'],
    { input },
  );
  expect(created.stderr).toBe('');

  const owner = await hub.apply(
    propagation('deep', { placement, resources: [{ apiVersion, kind: 'Abyss', name: 'deep' }] }),
  );
  await untilMember(hub, owner, 'paris', { reason: 'RenderFailed', message: expect.stringContaining('nested') });
  await untilReady(hub, await hub.apply(delivering('beside-deep', configMap('beside-deep', {}))));
});

test('an API group that is down on a member holds up no removal of another owner', async () => {
  const other = await hub.apply(delivering('removable', configMap('removable', {})));
  await untilReady(hub, other);
  toParis.fail(503, { path: '/apis/down.example.com' });
  const stuck = await hub.apply(delivering('stuck', objectOf('down.example.com/v1', 'Gadget', 'g')));
  await untilMember(hub, stuck, 'paris', { reason: 'Progressing', message: expect.stringContaining('tried again') });
  await hub.delete(other);
  await untilGone(hub, other);
  expect(await paris.get(configMap('removable', {}))).toBeUndefined();
  await hub.delete(stuck);
  await toParis.heal();
});

test('an object to adopt that is being deleted is made again once it is gone', async () => {
  const going = configMap('going', { by: 'someone' });
  await paris.apply({ ...going, metadata: { ...going.metadata, finalizers: ['example.com/hold'] } });
  await paris.delete(going);
  const manifests = [configMap('going', { by: 'hub' })];
  const owner = await hub.apply(propagation('going', { placement, manifests, policy: { existing: 'Adopt' } }));
  await untilMember(hub, owner, 'paris', { message: expect.stringContaining('being deleted') });
  await paris.patch(going, { metadata: { finalizers: null } });
  await until(paris, going, { data: { by: 'hub' } });
});

test('a kind that the hub fails to list holds up only those who refer to it, and their copies stay', async () => {
  const original = await hub.apply(objectOf('v1', 'ServiceAccount', 'robot'));
  const resources = [{ apiVersion: 'v1', kind: 'ServiceAccount', name: 'robot' }];
  const owner = await hub.apply(propagation('robot', { placement, resources }));
  await untilReady(hub, owner);
  toHub.fail(500, { path: '/serviceaccounts' });
  await service.restart();

  await untilReady(hub, await hub.apply(delivering('beside-robot', configMap('beside-robot', {}))));
  await untilMember(hub, owner, 'paris', {
    reason: 'ReferenceNotFound',
    message: expect.stringContaining('fails to answer'),
  });
  await consistently(async () => expect(await paris.get(original)).toBeDefined(), { forMs: 300 });
  await toHub.heal();
  await untilReady(hub, owner);
});
