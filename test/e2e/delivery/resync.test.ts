import { beforeAll, expect, test } from '@jest/globals';
import { installRefusal, setRefusal } from '../../support/admission.js';
import {
  consistently,
  eventually,
  multiClusterConfigMap,
  multiClusterSecret,
  placedOn,
  secretData,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';

const fleet = useFleet({ service: { env: { FLEETCAST_UNREACHABLE_SECONDS: '3' } } });
const { hub, paris, tokyo } = fleet;

const everywhere = placedOn('paris', 'tokyo', 'lima', 'local');
const secret = (name, value, placement = everywhere) => multiClusterSecret(name, { value }, placement);
const delivered = async (owner) => untilReady(hub, await hub.apply(owner));

/** One object in each state that lasts. */
beforeAll(async () => {
  const stuck = async (owner, reason, member = 'paris') => untilMember(hub, await hub.apply(owner), member, { reason });
  const frozen = (a) => multiClusterConfigMap('frozen', {}, everywhere, { template: { immutable: true, data: { a } } });
  await paris.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'taken' } });
  await Promise.all([hub.createNamespace('strict'), installRefusal(paris, 'closed', "'closed'")]);
  await Promise.all([delivered(frozen('1')), delivered(secret('strict/held', '1'))]);
  await setRefusal(paris, 'strict', 'closed');
  await Promise.all([
    delivered(secret('fine', '1')),
    delivered(multiClusterConfigMap('fine', { a: '' }, { clusterSelector: { matchLabels: { env: 'prod' } } })),
    stuck(secret('taken', '1'), 'Conflict'),
    stuck(multiClusterSecret('invalid', { 'no spaces': '1' }, everywhere), 'Rejected'),
    stuck(secret('strict/policed', '1'), 'Rejected'),
    stuck(secret('strict/held', '1', placedOn('tokyo')), 'Rejected'),
    stuck(frozen('2'), 'Immutable'),
    stuck(secret('lost', '1', placedOn('paris', 'nowhere')), 'UnknownCluster', 'nowhere'),
    untilReady(hub, await hub.apply(secret('unplaced', '1', placedOn())), { reason: 'NoClusters' }),
    untilReady(hub, await fleet.register(paris, { name: 'broken', labels: {}, kubeconfig: '[' }), { status: 'False' }),
    untilReady(hub, await fleet.register(paris, { name: 'expired', labels: {}, token: 'expired' }), {
      reason: 'Unauthorized',
    }),
  ]);
  await stuck(secret('stranded', '1', placedOn('broken', 'expired')), 'Unreachable', 'broken');
  await untilMember(hub, 'MultiClusterSecret/default/stranded', 'expired', { reason: 'Unreachable' });
});

/** Refused attempts count as writes. */
function recordWrites() {
  const recordings = [hub, ...fleet.members].map((cluster) => [cluster.name, cluster.record()]);
  return () => recordings.flatMap(([name, on]) => on.writes().map((w) => `${name}: ${w.verb} ${w.uri} ${w.code}`));
}

const untilCompared = () =>
  eventually(async () => {
    for (const { name } of fleet.members)
      expect(await fleet.service.metric('fleetcast_copies', { cluster: name })).toBeGreaterThan(0);
  });

test('nothing but Leases is written while idle, when Redis is emptied, or after a restart', async () => {
  const writes = recordWrites();
  const expectQuiet = (forMs) => consistently(() => expect(writes()).toEqual([]), { forMs });
  await expectQuiet(2000);

  const resyncs = () => fleet.service.logs().filter(({ msg }) => msg.includes('comparing every copy')).length;
  const before = resyncs();
  await fleet.valkey.flush();
  await eventually(() => resyncs() > before);
  await expectQuiet(1000);

  await fleet.service.restart();
  await untilCompared();
  await expectQuiet(3500);
});

test('what changes while Redis is down is delivered when it returns empty', async () => {
  await fleet.valkey.stop();
  const owner = await hub.apply(secret('fine', '2'));
  await eventually(async () => (await fleet.service.get('/readyz')).status === 503);
  await fleet.valkey.start();

  await untilReady(hub, owner);
  for (const member of fleet.members)
    expect((await member.get('Secret/default/fine')).data).toEqual(secretData({ value: '2' }));
});

test('a kill in mid-delivery, with Redis emptied and changes on both sides since, loses nothing', async () => {
  const [moved, deleted] = await Promise.all(['moved', 'deleted', 'tampered'].map((n) => delivered(secret(n, '1'))));
  const burst = Array.from({ length: 12 }, (_, index) => secret(`burst-${index}`, '1', placedOn('paris', 'tokyo')));
  const applied = Promise.all(burst.map((owner) => hub.apply(owner)));
  await eventually(async () => (await paris.get('Secret/default/burst-0')) !== undefined, { intervalMs: 1 });
  await fleet.service.kill();
  await Promise.all([
    applied,
    fleet.valkey.flush(),
    hub.apply(secret('created', '1')),
    hub.apply(secret('moved', '2', placedOn('tokyo'))),
    hub.delete(deleted),
    paris.patch('Secret/default/tampered', { stringData: { value: 'tampered' } }),
    tokyo.delete('Secret/default/tampered'),
  ]);
  await fleet.service.start();

  for (const owner of ['MultiClusterSecret/default/created', ...burst, moved]) await untilReady(hub, owner);
  await untilGone(hub, deleted);
  const data = secretData({ value: '1' });
  for (const member of [paris, tokyo]) {
    for (const name of ['created', 'tampered', ...burst.map(({ metadata }) => metadata.name)])
      await until(member, `Secret/default/${name}`, { data });
    expect(await member.get('Secret/default/deleted')).toBeUndefined();
  }
  expect(await paris.get('Secret/default/moved')).toBeUndefined();
  expect((await tokyo.get('Secret/default/moved')).data).toEqual(secretData({ value: '2' }));
});
