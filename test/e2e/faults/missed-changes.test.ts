import { expect, test } from '@jest/globals';
import {
  eventually,
  multiClusterConfigMap,
  placedOn,
  until,
  untilGone,
  untilReady,
  useFleet,
} from '../../support/index.js';

const fleet = useFleet({ service: false });
const { hub } = fleet;

test('a deletion reaches a copy that the leader never heard of', async () => {
  const env = { FLEETCAST_UNREACHABLE_SECONDS: '2', FLEETCAST_DELETION_TIMEOUT_SECONDS: '2' };
  const proxies = await Promise.all(fleet.members.map((member) => fleet.faultProxy(member)));
  await Promise.all(fleet.members.map((member, index) => fleet.register(member, { server: proxies[index]!.url })));
  const toHub = await fleet.faultProxy(hub);
  const leader = await fleet.startService({ env, kubeconfig: hub.kubeconfig({ server: toHub.url }) });
  await eventually(async () => (await leader.metric('fleetcast_leader')) === 1);
  const other = await fleet.startService({ env });
  const index = await eventually(async () => {
    expect(await other.metric('fleetcast_lanes')).toBe(2);
    const runs = fleet.members.map(({ name }) => other.metric('fleetcast_member_reachable', { cluster: name }));
    const found = (await Promise.all(runs)).indexOf(1);
    expect(found).not.toBe(-1);
    return found;
  });
  const [member, toMember] = [fleet.members[index]!, proxies[index]!];
  await untilReady(hub, `MemberCluster/${member.name}`);
  const owner = await hub.apply(multiClusterConfigMap('unheard', { key: 'one' }, placedOn()));
  await untilReady(hub, owner, { reason: 'NoClusters' });

  // The leader sees neither the placement nor the lane's result.
  const owners = { path: '/multiclusterconfigmaps' };
  toHub.freeze({ ...owners, method: 'GET' });
  toHub.expireWatches(owners);
  await fleet.valkey.command('ACL', 'SETUSER', 'default', '-publish');
  await hub.patch(owner, { spec: { placement: placedOn(member.name) } });
  await until(member, 'ConfigMap/default/unheard');
  await toMember.refuse();
  await eventually(async () => (await other.metric('fleetcast_member_reachable', { cluster: member.name })) === 0);
  await fleet.valkey.command('ACL', 'SETUSER', 'default', '+publish');
  await hub.delete(owner);
  await toHub.heal();
  await untilGone(hub, owner);

  await toMember.heal();
  await untilGone(member, 'ConfigMap/default/unheard', { timeoutMs: 10_000 });
});

test('a server-side apply can widen a selector to every member', async () => {
  const selecting = (clusterSelector: object) => multiClusterConfigMap('widened', {}, { clusterSelector });
  await hub.apply(selecting({ matchLabels: { env: 'prod' } }));

  expect((await hub.apply<any>(selecting({}))).spec.placement).toEqual({ clusterSelector: {} });
});
