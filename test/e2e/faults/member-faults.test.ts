import { beforeAll, describe, expect, test } from '@jest/globals';
import type { FaultProxy } from '../../support/fault-proxy.js';
import { deliver, note, noteAt, PATIENT, testsInTurn, untilNote } from '../../support/fault-scenes.js';
import {
  conditionOf,
  consistently,
  eventually,
  memberStatusOf,
  multiClusterSecret,
  placedOn,
  propagation,
  until,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap } from '../../support/objects.js';

const CONCURRENCY = 4;
const READY = { status: 'True' };

const fleet = useFleet({ service: false, register: false });
const { hub, paris, tokyo, lima } = fleet;
let toHub: FaultProxy, toParis: FaultProxy, toTokyo: FaultProxy, toLima: FaultProxy;

beforeAll(async () => {
  const behindProxy = async (member: typeof paris) => {
    const proxy = await fleet.faultProxy(member);
    await fleet.register(member, { server: proxy.url });
    return proxy;
  };
  [toParis, toTokyo, toLima] = await Promise.all([behindProxy(paris), behindProxy(tokyo), behindProxy(lima)]);
  toHub = await fleet.faultProxy(hub);
  await fleet.startService({
    kubeconfig: hub.kubeconfig({ server: toHub.url }),
    env: { FLEETCAST_UNREACHABLE_SECONDS: '3', FLEETCAST_MEMBER_CONCURRENCY: String(CONCURRENCY) },
  });
});

const writesTo = (proxy: FaultProxy, name: string) =>
  proxy.requests.filter(({ method, path }) => method === 'PATCH' && path.includes(`/${name}`));

describe('a member that fails', () => {
  const onParis = testsInTurn(() => toParis.heal());
  const onTokyo = testsInTurn(() => toTokyo.heal());
  const onLima = testsInTurn(() => toLima.heal());

  const outages: [string, () => unknown, string, RegExp][] = [
    ['refused', () => toTokyo.refuse(), 'Unreachable', /cannot be reached/],
    ['frozen', () => toTokyo.freeze(), 'Unreachable', /did not answer in time/],
    ['failing-503', () => toTokyo.fail(503), 'Unreachable', /HTTP status 503/],
    ['failing-401', () => toTokyo.fail(401), 'Unauthorized', /401/],
  ];
  for (const [name, strike, reason, message] of outages) {
    onTokyo(`${name}: it turns Unreachable, holds up no other, and catches up`, async () => {
      const owner = await deliver(hub, note(name, 'one', 'local', 'tokyo'));
      const firstRevision = memberStatusOf(owner, 'tokyo').revision;
      await strike();
      await hub.apply(note(name, 'two', 'local', 'tokyo'));

      await untilMember(hub, owner, 'local', { state: 'Succeeded' }, PATIENT);
      const unreachable = { state: 'Pending', reason: 'Unreachable', message: expect.stringMatching(message) };
      await untilMember(hub, owner, 'tokyo', { ...unreachable, revision: firstRevision }, PATIENT);
      await untilReady(hub, owner, { status: 'Unknown' });
      await untilReady(hub, 'MemberCluster/tokyo', { status: 'False', reason });
      expect(await fleet.service.metric('fleetcast_member_reachable', { cluster: 'tokyo' })).toBe(0);
      await untilNote(hub, name, 'two');
      await untilNote(tokyo, name, 'one');

      await toTokyo.heal();
      await untilNote(tokyo, name, 'two');
      await untilReady(hub, owner, READY, PATIENT);
      await untilReady(hub, 'MemberCluster/tokyo');
    });
  }

  onParis('a watch that goes silent is replaced, and what it hid is repaired', async () => {
    await deliver(hub, note('silent', 'one', 'paris'));
    await eventually(() => toParis.openWatches.some(({ path }) => path.includes('/configmaps')));
    toParis.silenceWatches();
    await paris.delete(noteAt('silent'));
    await untilNote(paris, 'silent', 'one');
  });

  onParis('a watch that ends with 410 is followed by a list', async () => {
    await deliver(hub, note('expired', 'one', 'paris'));
    await eventually(() => toParis.openWatches.some(({ path }) => path.includes('/configmaps')));
    toParis.silenceWatches();
    await paris.patch(noteAt('expired'), { data: { value: 'edited' } });
    const before = toParis.requests.length;
    toParis.expireWatches();

    await untilNote(paris, 'expired', 'one');
    const next = toParis.requests.slice(before).find(({ path }) => path.includes('/configmaps?'));
    expect(next).toMatchObject({ method: 'GET', watch: false });
  });

  onLima('slow: a write that hangs holds up no other member, and shows no success', async () => {
    toLima.freeze({ method: 'PATCH' });
    const names = Array.from({ length: 3 * CONCURRENCY }, (_, index) => `slow-${index}`);
    const owners = await Promise.all(names.map((name) => hub.apply(note(name, 'one', 'lima', 'local'))));
    for (const owner of owners) {
      const seen = await untilMember(hub, owner, 'local', { state: 'Succeeded' }, PATIENT);
      expect(memberStatusOf(seen, 'lima').state).toBe('Pending');
    }

    await toLima.heal();
    toLima.slow(200);
    for (const owner of owners) await untilReady(hub, owner, READY, PATIENT);
  });

  onLima('429: the next attempt comes no sooner than Retry-After', async () => {
    toLima.fail(429, { method: 'PATCH', path: '/throttled', retryAfter: 2, times: 1 });
    await deliver(hub, note('throttled', 'one', 'lima'));

    const [refused, next] = writesTo(toLima, 'throttled');
    expect(refused!.status).toBe(429);
    expect(next!.at - refused!.at).toBeGreaterThan(1900);
  });

  onLima('500 on writes: status stays Pending, and the write is tried again', async () => {
    toLima.fail(500, { method: 'PATCH', message: 'etcdserver: leader changed' });
    const owner = await hub.apply(note('flaky', 'one', 'lima'));
    await untilMember(hub, owner, 'lima', { state: 'Pending', message: expect.stringContaining('leader changed') });

    await toLima.heal();
    await untilReady(hub, owner, READY, PATIENT);
  });

  onLima('a copy whose write got no reply is still removed with its owner', async () => {
    toLima.silenceWatches();
    toLima.loseReplies({ method: 'PATCH' });
    const owner = await hub.apply(note('unanswered', 'one', 'lima'));
    await untilNote(lima, 'unanswered', 'one');
    await hub.delete(owner);

    await eventually(async () => !(await hub.get(owner)), PATIENT);
    expect(await lima.get(noteAt('unanswered'))).toBeUndefined();
    toLima.expireWatches();
  });

  onLima('403 on one kind: the other kinds are delivered, and that one follows when it is allowed', async () => {
    toLima.fail(403, { path: '/serviceaccounts', message: 'serviceaccounts is forbidden' });
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'mixed' } };
    const manifests = [account, configMap('mixed', { value: 'one' })];
    const owner = await hub.apply(propagation('mixed', { placement: placedOn('lima'), manifests }));

    const rejected = { state: 'Failed', reason: 'Rejected', message: expect.stringContaining('forbidden') };
    await untilMember(hub, owner, 'lima', rejected, PATIENT);
    await untilNote(lima, 'mixed', 'one');
    await untilReady(hub, 'MemberCluster/lima');

    await toLima.heal();
    await untilReady(hub, owner, READY, PATIENT);
    await until(lima, 'ServiceAccount/default/mixed');
  });

  onLima('a list that fails is not an empty list: deletion waits until the copies can be seen', async () => {
    const owner = await deliver(hub, multiClusterSecret('unlisted', { key: 'one' }, placedOn('lima')));
    toLima.fail(403, { path: '/secrets' });
    toLima.expireWatches({ path: '/secrets' });
    await untilMember(hub, owner, 'lima', { reason: 'Rejected' }, PATIENT);
    await hub.delete(owner);
    await consistently(async () => expect(await hub.get(owner)).toBeDefined());

    await toLima.heal();
    await eventually(async () => !(await hub.get(owner)), PATIENT);
    expect(await lima.get('Secret/default/unlisted')).toBeUndefined();
  });

  test.concurrent(
    'rebuilt empty: it is filled again, under its new identity',
    async () => {
      const oslo = await fleet.startApiServer('oslo');
      await fleet.register(oslo);
      const spec = { placement: placedOn('oslo'), manifests: [configMap('rebuilt', { value: 'one' })] };
      const owner = await deliver(hub, propagation('rebuilt', { ...spec, policy: { drift: 'Report' } }));
      // Even a copy that was left as drifted comes back: the new cluster has not drifted.
      await oslo.delete(noteAt('rebuilt'));
      await untilMember(hub, owner, 'oslo', { reason: 'Drifted' });

      await oslo.rebuildEmpty();

      await untilNote(oslo, 'rebuilt', 'one');
      const { metadata } = await until(oslo, 'Namespace/kube-system');
      await until(hub, 'MemberCluster/oslo', { status: { clusterId: metadata.uid } });
      await untilReady(hub, owner, READY, PATIENT);
    },
    240_000,
  );
});

describe('a member with many objects', () => {
  const names = Array.from({ length: 30 }, (_, index) => `bulk-${index}`);
  const changed = names.slice(0, 3 * CONCURRENCY);
  const readyOfAll = async () =>
    (await hub.list('MultiClusterConfigMap'))
      .filter(({ metadata }) => names.includes(metadata.name))
      .map((owner) => conditionOf(owner)?.status);
  const untilAll = (status: string) =>
    eventually(async () => expect(await readyOfAll()).toEqual(names.map(() => status)), PATIENT);

  test('its Unreachable statuses yield to real work', async () => {
    await Promise.all(names.map((name) => hub.apply(note(name, 'one', 'paris'))));
    await untilAll('True');
    toHub.freeze({ method: 'PATCH', path: /bulk-\d+\/status/ });
    await toParis.refuse();
    await eventually(() => writesTo(toHub, 'bulk-').some(({ status }) => status === undefined));

    await deliver(hub, note('urgent', 'one', 'lima'));
    expect(await readyOfAll()).toEqual(names.map(() => 'True'));

    await toHub.heal();
    await untilAll('Unknown');
  });

  test('no jobs pile up while it is away', async () => {
    const depth = () => fleet.service.metric('fleetcast_queue_depth', { cluster: 'paris' });
    const before = await depth();
    for (const name of changed) await untilReady(hub, await hub.apply(note(name, 'two', 'paris')), {});
    expect(await depth()).toBe(before);
  });

  test('on its return it gets only the differences, a few at a time', async () => {
    toParis.requests.length = 0;
    await toParis.heal();
    toParis.freeze({ method: 'PATCH' });
    await eventually(() => writesTo(toParis, 'bulk-').length >= CONCURRENCY);
    await consistently(() => expect(writesTo(toParis, 'bulk-')).toHaveLength(CONCURRENCY), { forMs: 500 });

    await toParis.heal();
    await untilAll('True');
    const written = writesTo(toParis, 'bulk-').map(({ path }) => /bulk-\d+/.exec(path)![0]);
    expect(written.sort()).toEqual(changed.toSorted());
  });

  test('a return does not wait for the end of a backoff', async () => {
    const delayed = 'fleetcast:default:lane-paris:delayed';
    toParis.fail(403, { method: 'PATCH' });
    const owner = await hub.apply(note('backed-off', 'one', 'paris'));
    await untilMember(hub, owner, 'paris', { reason: 'Rejected' });
    // Every retry is put off for good, so only the return itself can bring the copy.
    await eventually(async () => (await fleet.valkey.command('ZCARD', delayed)) !== '0');
    await toParis.refuse();
    await untilMember(hub, owner, 'paris', { reason: 'Unreachable' }, PATIENT);
    await fleet.valkey.command('DEL', delayed, 'fleetcast:default:lane-paris:prioritized');

    await toParis.heal();
    await untilNote(paris, 'backed-off', 'one');
  });
});
