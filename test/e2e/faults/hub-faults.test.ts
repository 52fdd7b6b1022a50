import { beforeAll, describe, expect, test } from '@jest/globals';
import type { ApiServer } from '../../../src/demo/api-server.js';
import { SYSTEM_NAMESPACE } from '../../../src/demo/registration.js';
import { installRefusal, setRefusal } from '../../support/admission.js';
import { deliver, note, noteAt, PATIENT, untilNote } from '../../support/fault-scenes.js';
import {
  eventually,
  placedOn,
  propagation,
  register,
  until,
  untilGone,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap } from '../../support/objects.js';
import { uidOf } from '../../support/outcomes.js';

const fleet = useFleet({ service: false, register: false });
const { paris, tokyo } = fleet;
let hub: ApiServer;

beforeAll(async () => {
  hub = await fleet.startHub();
  await Promise.all([register(hub, paris), register(hub, tokyo)]);
  await fleet.startService({ kubeconfig: hub.kubeconfig() });
});

const untilStrays = (member: string, strays: number) =>
  until(hub, `MemberCluster/${member}`, { status: { strays } }, PATIENT);
const app = (value: string, names: string[], members: string[]) =>
  propagation('app', { placement: placedOn(...members), manifests: names.map((name) => configMap(name, { value })) });

describe('the hub', () => {
  test('restarts: the service says so, touches no member, and goes on', async () => {
    await deliver(hub, note('steady', 'one', 'paris'));
    const recording = paris.record();

    await hub.stop();
    await eventually(async () => expect((await fleet.service.get('/readyz')).status).toBe(503));
    // Long enough for its Lease to run out.
    await eventually(async () => expect(await fleet.service.metric('fleetcast_lanes')).toBe(0), PATIENT);
    expect((await fleet.service.get('/healthz')).status).toBe(200);
    await hub.start();

    await deliver(hub, note('after-restart', 'one', 'paris'));
    expect(recording.writes().map(({ name }) => name)).toEqual(['after-restart']);
    await fleet.service.ready();
  });

  test("refuses a lane's write of the record: status blames the hub, not the member, and delivery follows", async () => {
    await installRefusal(hub, 'frozen', '"frozen"');
    await setRefusal(hub, SYSTEM_NAMESPACE, 'frozen');
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'new-kind' } };
    const owner = await hub.apply(propagation('new-kind', { placement: placedOn('paris'), manifests: [account] }));

    const message = expect.stringContaining('a request to the hub failed');
    await until(hub, owner, { status: { clusters: [{ state: 'Pending', reason: 'Progressing', message }] } }, PATIENT);
    expect(await paris.get('ServiceAccount/default/new-kind')).toBeUndefined();

    await setRefusal(hub, SYSTEM_NAMESPACE, undefined);
    await untilReady(hub, owner, { status: 'True' }, PATIENT);
    await hub.delete(owner);
    await untilGone(hub, owner);
  });

  test('is restored to older generations: older content comes back, and later copies stay as strays', async () => {
    const owner = await deliver(hub, app('one', ['app'], ['paris']));
    const revived = await deliver(hub, note('revived', 'one', 'paris'));
    const backup = await hub.backup();
    await deliver(hub, app('two', ['app', 'app-later'], ['paris', 'tokyo']));
    await deliver(hub, note('later', 'one', 'paris'));
    await hub.delete(revived);
    await untilGone(hub, revived);
    const uid = await uidOf(paris, noteAt('app'));
    const recordings = [paris.record(), tokyo.record()];

    await hub.restore(backup);

    expect((await untilNote(paris, 'app', 'one')).metadata.uid).toBe(uid);
    await untilNote(paris, 'revived', 'one');
    await untilStrays('paris', 2);
    await untilStrays('tokyo', 2);
    expect((await untilReady(hub, owner)).status.clusters).toMatchObject([{ name: 'paris' }]);
    expect(recordings.flatMap((recording) => recording.writes({ verb: 'delete' }))).toEqual([]);
  });

  test('is restored with new UIDs: copies are taken back in place, and only those can be deleted', async () => {
    const owner = await deliver(hub, note('taken-back', 'one', 'paris'));
    const backup = await hub.backup();
    await deliver(hub, note('taken-back', 'two', 'paris', 'tokyo'));
    const uid = await uidOf(paris, noteAt('taken-back'));
    const recordings = [paris.record(), tokyo.record()];

    await hub.restore(backup, { newUids: true });

    const restored = await untilReady(hub, owner, { status: 'True' }, PATIENT);
    expect(restored.metadata.uid).not.toBe(owner.metadata.uid);
    expect(await paris.get(noteAt('taken-back'))).toMatchObject({
      metadata: { uid, annotations: { 'fleetcast.io/owner-uid': restored.metadata.uid } },
      data: { value: 'one' },
    });
    await untilStrays('tokyo', 3);
    expect(recordings.flatMap((recording) => recording.writes({ verb: 'delete' }))).toEqual([]);

    await hub.delete(owner);
    await untilGone(hub, owner);
    expect(await paris.get(noteAt('taken-back'))).toBeUndefined();
    await untilNote(tokyo, 'taken-back', 'two');
  });
});
