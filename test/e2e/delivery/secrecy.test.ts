import { hash, randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { installRefusal, setRefusal } from '../../support/admission.js';
import {
  base64,
  eventually,
  multiClusterSecret,
  outputOf,
  until,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';

const fleet = useFleet({ service: false });
const { hub, paris } = fleet;

const planted = [];
function plant() {
  planted.push(randomBytes(12).toString('hex'));
  return planted.at(-1);
}

/** Quotes the values of the new object and of the old one, as a careless policy would. */
const ECHO = ['object', 'oldObject']
  .flatMap((side) => ['password', 'added'].map((key) => `(${side} == null ? '' : ${side}.data[?'${key}'].orValue(''))`))
  .reduce((text, value) => `${text} + ' ' + ${value}`, "'echo:'");

const onEach = (action) => Promise.all(fleet.members.map(action));
const secret = (name, password) =>
  multiClusterSecret(name, {}, { clusterSelector: {} }, { template: { stringData: { password } } });
function untilEchoed(owner) {
  const refused = { reason: 'Rejected', message: expect.stringContaining('echo:') };
  return until(hub, owner, { status: { clusters: [refused, refused, refused] } });
}
const digestOf = async (name) => (await paris.get(`Secret/${name}`)).metadata.annotations['fleetcast.io/digest'];

let redis;

beforeAll(async () => {
  redis = await fleet.monitorValkey();
  const env = { FLEETCAST_LOG_LEVEL: 'trace' };
  // Results travel through Redis only from a replica that does not lead.
  const replicas = await Promise.all([fleet.startService({ env }), fleet.startService({ env })]);
  await onEach((member) => installRefusal(member, 'echo', ECHO));
  await eventually(async () =>
    expect(await Promise.all(replicas.map((replica) => replica.metric('fleetcast_lanes')))).toEqual([2, 2]),
  );
});

test('no value, nor a plain hash of one, reaches Redis, a log, an Event, a status, a metric or an annotation', async () => {
  for (const namespace of ['create', 'update', 'delete']) await hub.createNamespace(namespace);
  const deliveredUnderEcho = async (namespace) => {
    const owner = await untilReady(hub, await hub.apply(secret(`${namespace}/db`, plant())));
    await onEach((member) => member.patch(`Secret/${namespace}/db`, { stringData: { added: plant() } }));
    await onEach((member) => setRefusal(member, namespace, 'echo'));
    return owner;
  };
  const stories = {
    async repaired() {
      // A client-side apply puts the whole manifest in an annotation of the hub object.
      const input = JSON.stringify(secret('repaired', plant()));
      await outputOf(hub.kubectl(['apply', '-f', '-'], { input }));
      await untilReady(hub, 'MultiClusterSecret/default/repaired');
      const { data } = await paris.get('Secret/default/repaired');
      await paris.patch('Secret/default/repaired', { stringData: { password: plant() } });
      await until(paris, 'Secret/default/repaired', { data });
      return hub.get('MultiClusterSecret/default/repaired');
    },
    async conflict() {
      await paris.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'taken' }, stringData: { a: plant() } });
      return untilMember(hub, await hub.apply(secret('taken', plant())), 'paris', { reason: 'Conflict' });
    },
    async refusedCreation() {
      await onEach((member) => setRefusal(member, 'create', 'echo'));
      return untilEchoed(await hub.apply(secret('create/db', plant())));
    },
    async refusedUpdate() {
      await deliveredUnderEcho('update');
      return untilEchoed(await hub.apply(secret('update/db', plant())));
    },
    async refusedRemoval() {
      const owner = await deliveredUnderEcho('delete');
      await hub.patch(owner, {
        spec: { placement: { clusterSelector: null }, template: { stringData: { password: plant() } } },
      });
      return untilEchoed(owner);
    },
  };
  const statuses = await Promise.all(Object.values(stories).map(async (story) => (await story()).status));
  await eventually(async () => {
    const echoed = (await hub.list('Event')).filter(({ message }) => message.includes('echo:'));
    expect(new Set(echoed.map(({ metadata }) => metadata.namespace)).size).toBe(3);
  });

  const { services } = fleet.sandbox;
  const metadataOn = async (member) =>
    (await member.list('Secret')).map(({ metadata: { labels, annotations } }) => [labels, annotations]);
  const places = {
    redis: [redis.output(), 'echo:'],
    logs: [services.map((service) => service.output()), 'echo:'],
    events: [await hub.list('Event'), 'echo:'],
    status: [statuses, 'echo:'],
    metrics: [await Promise.all(services.map((service) => service.get('/metrics'))), 'fleetcast_syncs_total'],
    annotations: [await onEach(metadataOn), 'fleetcast.io/digest'],
    records: [[await hub.list('ConfigMap'), await hub.list('Lease')], 'fleetcast-cluster-'],
  };
  const forms = [...planted, paris.access.credentials.users.fleetcast.token]
    .flatMap((value) => [value, base64(value)])
    .flatMap((text) => [
      text,
      ...['md5', 'sha1', 'sha256'].flatMap((name) => [hash(name, text, 'hex'), hash(name, text, 'base64')]),
    ])
    .map((form) => form.slice(0, 12));

  const leaks = Object.entries(places).flatMap(([place, [content, landmark]]) => {
    const text = JSON.stringify(content);
    expect(text).toContain(landmark);
    return forms.filter((form) => text.includes(form)).map((form) => `${place}: ${form}`);
  });
  expect(leaks).toEqual([]);
});

test('the digest and the revision depend on a key that is kept in a Secret', async () => {
  const owner = await untilReady(hub, await hub.apply(secret('keyed', 'guessable')));
  const digest = await digestOf('default/keyed');

  await Promise.all(fleet.sandbox.services.map((service) => service.terminate()));
  await hub.delete('Secret/fleetcast-system/fleetcast-digest-key');
  await fleet.service.start();

  await eventually(async () => {
    expect(await digestOf('default/keyed')).not.toBe(digest);
    const { status } = await hub.get(owner);
    expect(status.revision).not.toBe(owner.status.revision);
    expect(status.state).toBe('Succeeded');
  });
});
