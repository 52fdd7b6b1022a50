// The release's own build beside today's, on today's CRDs, which an upgrade applies first.
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import type { Service } from '../../../src/demo/service.js';
import { Build, RELEASE, stopReplicas } from '../../release/build.js';
import { SCENE } from '../../release/scene.js';
import { serveSources, sourceFilesIn } from '../../release/sources.js';
import { finishJob, untilStatus, untilSucceeded } from '../../release/steps.js';
import {
  consistently,
  eventually,
  multiClusterConfigMap,
  placedOn,
  propagation,
  until,
  untilGone,
  useFleet,
} from '../../support/index.js';

const fleet = useFleet({ service: false, per: 'test' });
const { hub, paris, members } = fleet;
const EVERYWHERE = { clusterSelector: {} };
const LEASE_EXPIRY = { timeoutMs: 40_000 };

let released: Build;
let sources: Awaited<ReturnType<typeof serveSources>> | undefined;

beforeAll(async () => {
  released = await Build.of(RELEASE);
}, 600_000);

afterEach(async () => {
  sources?.close();
  await stopReplicas(fleet);
});

const configMap = (name: string, value: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { value },
});
const errorsOf = (replica: Service) => replica.logs().filter(({ level }) => level === 'error' || level === 'fatal');

/** Every member has a lane on one of the replicas, each replica has a member's, and the first leads. */
function untilShared(...replicas: Service[]) {
  return eventually(async () => {
    const lanes: string[][] = [];
    for (const replica of replicas) {
      expect(await replica.metric('fleetcast_leader')).toBe(replica === replicas[0] ? 1 : 0);
      const reached = await Promise.all(
        members.map(({ name }) => replica.metric('fleetcast_member_reachable', { cluster: name })),
      );
      lanes.push(members.filter((_, index) => reached[index] === 1).map(({ name }) => name));
      expect(lanes.at(-1)).not.toEqual([]);
      expect(await replica.metric('fleetcast_queue_depth', { state: 'waiting' })).toBe(0);
    }
    expect(lanes.flat().sort()).toEqual(['lima', 'paris', 'tokyo']);
  }, LEASE_EXPIRY);
}

/** Lanes and the lead move between the builds, and no member is written to. */
async function expectQuietHandOver(change: () => Promise<Service[]>) {
  const recordings = members.map((member) => member.record());
  await untilShared(...(await change()));
  await consistently(() => expect(recordings.flatMap((recording) => recording.writes())).toEqual([]));
}

/** A new owner, a rollout with an approval and a prune, a repair, a chart with hooks and a deletion, on every member. */
async function expectDelivery(round: string, cli: Build) {
  const brief = await hub.apply(multiClusterConfigMap(`brief-${round}`, { round }, EVERYWHERE));
  await untilSucceeded(hub, brief);

  const web = await hub.apply(
    propagation('web', {
      placement: EVERYWHERE,
      manifests: [configMap('web', round), configMap(`only-${round}`, round)],
      rollout: {
        stages: [
          { name: 'canary', ...placedOn('lima') },
          { name: 'prod', ...EVERYWHERE, approval: true },
        ],
      },
    }),
  );
  await untilStatus(hub, web, { rollout: { waitingFor: 'Approval' } });
  expect((await paris.get<any>('ConfigMap/default/web'))?.data.value).not.toBe(round);
  await cli.run(['rollout', 'approve', 'propagation/web', '-n', 'default'], hub);
  await untilStatus(hub, web, { state: 'Succeeded', rollout: { phase: 'Complete' } });
  for (const member of members) {
    await member.patch('ConfigMap/default/web', { data: { value: 'edited' } });
    await until(member, 'ConfigMap/default/web', { data: { value: round } });
  }

  const store = await hub.apply({
    apiVersion: 'fleetcast.io/v1alpha1',
    kind: 'ClusterPropagation',
    metadata: { name: 'store' },
    spec: {
      placement: EVERYWHERE,
      source: { kind: 'HelmChart', namespace: 'default', name: 'store', hooks: 'Apply', values: { greeting: round } },
    },
  });
  const hooks = store.metadata.generation === 1 ? ['migrate', 'seed'] : ['migrate'];
  for (const hook of hooks) await Promise.all(members.map((member) => finishJob(member, `Job/default/${hook}`)));
  await untilSucceeded(hub, store);

  await hub.delete(brief);
  await untilGone(hub, brief);
  const passwords = new Set();
  for (const member of members) {
    await until(member, 'ConfigMap/default/store', { data: { greeting: round } });
    const names = (await member.list('ConfigMap/default')).map(({ metadata }) => metadata.name);
    expect(names.filter((name) => /^(only|brief)-/.test(name))).toEqual([`only-${round}`]);
    passwords.add((await member.get<any>('Secret/default/store')).data.password);
  }
  // Both builds used one render.
  expect(passwords.size).toBe(1);
}

test('a replica of the release and one of today share the hub and Redis, with each as the leader in turn', async () => {
  sources = await serveSources(fleet.sandbox, sourceFilesIn(SCENE));
  await hub.applyYaml(`
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmRepository
metadata: { name: charts }
spec: { url: '${sources.addresses.CHARTS_URL}', interval: 1h }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmChart
metadata: { name: store }
spec: { name: store, helmRepositoryRef: { name: charts }, interval: 1h }`);
  const old = await released.startReplica(fleet);
  await untilShared(old);
  await expectDelivery('before', released);

  let today!: Service;
  await expectQuietHandOver(async () => [old, (today = await Build.today.startReplica(fleet))]);
  await expectDelivery('old-leads', Build.today);

  await expectQuietHandOver(async () => {
    await old.terminate();
    await untilShared(today);
    await old.start();
    return [today, old];
  });
  await expectDelivery('today-leads', released);

  await expectQuietHandOver(async () => {
    await old.terminate();
    return [today];
  });
  expect([old, today].flatMap(errorsOf)).toEqual([]);
}, 240_000);

test("today's build starts on the Redis that the release left, with its queued jobs", async () => {
  const proxy = await fleet.faultProxy(paris);
  await fleet.register(paris, { server: proxy.url });
  const old = await released.startReplica(fleet, { FLEETCAST_MEMBER_CONCURRENCY: '1' });
  const depthOn = (replica: Service, state: string) =>
    replica.metric('fleetcast_queue_depth', { cluster: 'paris', state });
  const apply = (name: string) => hub.apply(multiClusterConfigMap(name, { name }, placedOn('paris')));
  await untilSucceeded(hub, await apply('delivered'));

  proxy.fail(500, { method: 'PATCH', path: '/configmaps/retried' });
  const retried = await apply('retried');
  await eventually(async () => expect(await depthOn(old, 'delayed')).toBeGreaterThan(0));
  proxy.freeze({ method: 'PATCH', path: '/configmaps/queued' });
  const [withdrawn, ...queued] = await Promise.all([1, 2, 3, 4, 5, 6].map((number) => apply(`queued-${number}`)));
  await eventually(async () => expect(await depthOn(old, 'waiting')).toBeGreaterThanOrEqual(6));
  await old.kill();
  expect(Number(await fleet.valkey.command('LLEN', 'fleetcast:default:lane-paris:wait'))).toBeGreaterThanOrEqual(4);

  // Straight to the member, since healing the proxy would let the release's last request through.
  await fleet.register(paris);
  await hub.delete(withdrawn!);
  const onParis = paris.record();
  // The same address spares the wait for the old Lease to expire.
  const today = await Build.today.startReplica(fleet, { FLEETCAST_PORT: new URL(old.url).port });

  for (const owner of [retried, ...queued]) {
    await untilSucceeded(hub, owner);
    await until(paris, `ConfigMap/default/${owner.metadata.name}`, { data: { name: owner.metadata.name } });
  }
  await untilGone(hub, withdrawn!);
  // The job that was running stays locked for half a minute.
  await eventually(async () => expect(await depthOn(today, 'waiting')).toBeLessThanOrEqual(1));
  const written = onParis.writes().map(({ name }) => name);
  expect(written.sort()).toEqual([...queued, retried].map(({ metadata }) => metadata.name));
  expect(errorsOf(today)).toEqual([]);
});
