import { describe, expect, test } from '@jest/globals';
import { ownerKind } from '../../../src/api/kinds.js';
import { adapt } from '../../../src/core/adapters/adapt.js';
import { aggregate, rowOf } from '../../../src/core/status/aggregate.js';
import { deliver, note, noteAt, PATIENT } from '../../support/fault-scenes.js';
import {
  clusterPropagation,
  memberStatusOf,
  placedOn,
  propagation,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap } from '../../support/objects.js';

const fleet = useFleet({ service: { env: { FLEETCAST_MAX_COPIES_PER_MEMBER: '5' } } });
const { hub, paris, tokyo, lima } = fleet;

const numbered = (prefix: string, length: number) => Array.from({ length }, (_, index) => `${prefix}-${index}`);
const configMaps = (length: number) => numbered('many', length).map((name) => configMap(name));
const text = (bytes: number) => 'x'.repeat(bytes);
const onParis = placedOn('paris');
const fanOut = (count: number) => ({ ...onParis, namespaces: numbered('team', count) });
const one = [configMap('one')];

describe('the hub refuses', () => {
  test.each([
    ['1,001 manifests', { placement: onParis, manifests: configMaps(1001) }, /spec.manifests.*at most 1000/],
    ['2,001 namespaces', { placement: fanOut(2001), manifests: one }, /namespaces.*at most 2000/],
  ])('%s', async (_, spec, message) => {
    await expect(hub.apply(clusterPropagation('refused', spec))).rejects.toThrow(message);
  });
});

test('status names the limit, and nothing is written or pruned, for too many copies', async () => {
  const owner = await deliver(
    hub,
    clusterPropagation('copies', { placement: onParis, manifests: [configMap('default/copies')] }),
  );
  const recording = paris.record();
  await hub.apply(clusterPropagation('copies', { placement: fanOut(2000), manifests: configMaps(6) }));

  const failed = { state: 'Failed', reason: 'RenderFailed', message: expect.stringContaining('limit of 10000 copies') };
  await untilMember(hub, owner, 'paris', failed, PATIENT);
  expect(recording.writes()).toEqual([]);
  await hub.delete(owner);
  await untilGone(paris, noteAt('copies'));
});

test('feedback over 4096 bytes fails, and a message is cut at 1024', async () => {
  const feedback = [{ name: 'all', target: { kind: 'ConfigMap' }, expression: 'object.data.value' }];
  const placement = placedOn('lima');
  const chatty = propagation('chatty', {
    placement,
    manifests: [configMap('chatty', { value: text(5000) })],
    feedback,
  });
  await untilMember(hub, await hub.apply(chatty), 'lima', { message: expect.stringContaining('limit of 4096 bytes') });

  const badKeys = Object.fromEntries(numbered('not a key', 30).map((key) => [key, '']));
  const wordy = propagation('wordy', { placement, manifests: [configMap('wordy', badKeys)] });
  const rejected = await untilMember(hub, await hub.apply(wordy), 'lima', { reason: 'Rejected' });
  const bytes = Buffer.byteLength(memberStatusOf(rejected, 'lima').message);
  expect(bytes).toBeGreaterThan(900);
  expect(bytes).toBeLessThanOrEqual(1024);
  expect(await lima.get(noteAt('wordy'))).toBeUndefined();
});

test('a member at FLEETCAST_MAX_COPIES_PER_MEMBER takes updates, and new copies once there is room', async () => {
  const placement = placedOn('tokyo');
  const first = await deliver(hub, note('first', 'one', 'tokyo'));
  const rest = await hub.apply(propagation('rest', { placement, manifests: configMaps(5) }));

  const full = { reason: 'NotAllowed', message: expect.stringContaining('limit of 5 copies') };
  await untilMember(hub, rest, 'tokyo', full);
  await deliver(hub, note('first', 'two', 'tokyo'));
  expect(await tokyo.list('ConfigMap/default')).toHaveLength(5);

  await hub.delete(first);
  await untilReady(hub, rest);
});

test('the hub stores the status of 1,000 failing members beside a large spec', async () => {
  const names = numbered(text(59), 1000);
  const manifests = [configMap('large', { value: text(800_000) })];
  const owner = await hub.apply<any>(propagation('thousand', { placement: placedOn(...names), manifests }));
  await untilMember(hub, owner, names[999]!, { reason: 'UnknownCluster' });

  const status = aggregate({
    owner: adapt(ownerKind('Propagation')!, owner),
    revision: '5f3a9c1e',
    rows: names.map((name) => rowOf(name, { reason: 'Rejected', message: text(5000) }, '5f3a9c1e')),
    previous: undefined,
    now: '2026-01-01T00:00:00Z',
  });
  const stored = await hub.patchStatus<any>(owner, status);
  expect(stored.status.summary).toMatchObject({ failed: 1000 });
  expect(stored.status.clusters).toHaveLength(1000);
});
