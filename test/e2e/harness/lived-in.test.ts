import { beforeAll, expect, test } from '@jest/globals';
import { ROUND_TRIP_MS } from '../../../src/demo/lived-in/latency-proxy.js';
import { Cluster } from '../../../src/demo/cluster.js';
import {
  conditionOf,
  eventually,
  INJECTED,
  multiClusterSecret,
  placedOn,
  until,
  untilReady,
  useFleet,
  type LivedInServer,
} from '../../support/index.js';
import { configMap, deployment, job, objectOf, podTemplate, workload } from '../../support/objects.js';

const fleet = useFleet({ register: false });
let oslo: LivedInServer;

beforeAll(async () => {
  oslo = await fleet.startLivedIn('oslo');
});

const pod = (name: string, image: string, labels = {}) =>
  objectOf('v1', 'Pod', name, { metadata: { labels }, spec: podTemplate({ image }).spec });

test('workloads become ready, and their pods go with them', async () => {
  await oslo.createNamespace('shop');
  await until(oslo, await oslo.apply(deployment('shop/web', { replicas: 2 })), { status: { availableReplicas: 2 } });
  await until(oslo, await oslo.apply(workload('StatefulSet', 'shop/db')), { status: { readyReplicas: 1 } });
  await until(oslo, await oslo.apply(workload('DaemonSet', 'shop/agent')), { status: { numberReady: 1 } });

  for (const target of ['Deployment/shop/web', 'StatefulSet/shop/db', 'DaemonSet/shop/agent'])
    await oslo.delete(target);
  await eventually(async () => expect(await oslo.list('Pod/shop')).toEqual([]));
});

test.each([
  ['web:crash', 'Running', 'CrashLoopBackOff'],
  ['web:typo', 'Pending', 'ImagePullBackOff'],
])('a pod of %s is %s with %s', async (image, phase, reason) => {
  const status = { phase, containerStatuses: [{ ready: false, state: { waiting: { reason } } }] };
  const stuck = await until(oslo, await oslo.apply(pod(reason.toLowerCase(), image)), { status });
  expect(conditionOf(stuck).status).toBe('False');
  expect(stuck.spec.serviceAccountName).toBe('default');
});

test('Jobs succeed, fail or keep running', async () => {
  await until(oslo, await oslo.apply(job('good')), { status: { succeeded: 1 } });
  await until(oslo, await oslo.apply(job('bad', { image: 'crash' })), { status: { failed: 1 } });
  await until(oslo, await oslo.apply(job('long', { image: 'sleep' })), { status: { active: 1, ready: 1 } });
});

test('the webhooks inject and refuse by label', async () => {
  const injected = {
    metadata: { annotations: INJECTED.annotations },
    spec: { containers: [{ name: 'web', env: [INJECTED.env] }, INJECTED.container] },
  };
  await oslo.createNamespace('meshed', { inject: 'enabled' });
  expect(await oslo.apply(pod('meshed', 'web:1', { inject: 'enabled' }))).toMatchObject(injected);
  expect(await oslo.apply(deployment('meshed/web'))).toMatchObject({ spec: { template: injected } });
  await eventually(async () => expect(await oslo.list('Pod/meshed')).toMatchObject([injected]));
  expect((await oslo.apply<any>(pod('plain', 'web:1'))).spec.containers).toHaveLength(1);

  const forbidden = configMap('forbidden', {}, { labels: { forbidden: 'true' } });
  await expect(oslo.apply(forbidden)).rejects.toThrow(/403 admission webhook .* denied the request/);
});

test('the distant address delays replies and watch events', async () => {
  const distant = new Cluster({ ...oslo.access, url: oslo.distantUrl });
  await distant.request('GET', '/version');
  const asked = performance.now();
  await distant.request('GET', '/version');
  // Node's timers may fire a little early.
  expect(performance.now() - asked).toBeGreaterThan(ROUND_TRIP_MS * 0.8);

  let written = 0;
  for await (const { object } of distant.watch('/api/v1/namespaces/default/configmaps', new AbortController().signal)) {
    if (object.metadata.name === 'far') break;
    if (written) continue;
    written = performance.now();
    await oslo.apply(configMap('far'));
  }
  expect(performance.now() - written).toBeGreaterThan((ROUND_TRIP_MS / 2) * 0.8);
});

test("the service delivers through it, and only the service's requests are recorded", async () => {
  const recording = oslo.record();
  await untilReady(fleet.hub, await fleet.register(oslo, { server: oslo.distantUrl }));
  await until(oslo, await oslo.apply(job('unrecorded')), { status: { succeeded: 1 } });
  await untilReady(fleet.hub, await fleet.hub.apply(multiClusterSecret('db', { password: 'one' }, placedOn('oslo'))));

  expect(recording.writes({ resource: 'secrets' })).toMatchObject([{ name: 'db' }]);
  expect(new Set(recording.requests().map(({ user }) => user))).toEqual(new Set(['fleetcast']));
});
