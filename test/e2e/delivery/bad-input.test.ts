import { describe, expect, test } from '@jest/globals';
import { installRefusal, setRefusal } from '../../support/admission.js';
import {
  eventually,
  memberStatusOf,
  multiClusterConfigMap,
  multiClusterSecret,
  placedOn,
  propagation,
  secretData,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { crd, custom, objectOf } from '../../support/objects.js';
import { eventsAbout } from '../../support/warnings.js';

const fleet = useFleet();
const { hub, paris, tokyo, lima } = fleet;

const VALUE = 'correct-horse-battery';
const secret = (name, template, ...members) => multiClusterSecret(name, {}, placedOn(...members), { template });
const configMap = (name, template, ...members) => multiClusterConfigMap(name, {}, placedOn(...members), { template });
const copyOf = ({ kind, metadata }) => `${kind.replace('MultiCluster', '')}/${metadata.namespace}/${metadata.name}`;

/** The failure is in status and in an Event, and holds up no other object on that member. */
async function expectFailure(owner, member, reason, words) {
  const message = expect.stringMatching(words);
  const { status } = await untilMember(hub, owner, member, { state: 'Failed', reason, message });
  expect(status.state).toBe('Failed');
  expect(JSON.stringify(status)).not.toContain(VALUE);
  await eventually(async () =>
    expect(await eventsAbout(hub, owner)).toContainEqual(expect.objectContaining({ type: 'Warning', reason, message })),
  );
  await untilReady(hub, await hub.apply(configMap(`beside-${owner.metadata.name}`, {}, member)));
}

describe('a template that a member rejects', () => {
  test.concurrent.each([
    ['bad-key', { stringData: { 'no spaces': VALUE } }, /data\[no spaces\].*valid config key/],
    ['half-tls', { type: 'kubernetes.io/tls', stringData: { 'tls.key': VALUE } }, /tls\.crt.*Required/],
    [
      'bad-json',
      { type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': VALUE } },
      /dockerconfig/,
    ],
    ['bad-label', { metadata: { labels: { team: 'a b' } } }, /metadata\.labels/],
    ['too-large', { stringData: { big: 'x'.repeat(1024 * 1024 + 1) } }, /Too long/],
  ])('is Rejected until it is mended: %s', async (name, template, words) => {
    const owner = await hub.apply(secret(name, template, 'paris'));
    await expectFailure(owner, 'paris', 'Rejected', words);
    expect(await paris.get(copyOf(owner))).toBeUndefined();

    await untilReady(hub, await hub.apply(secret(name, { stringData: { a: VALUE } }, 'paris')));
    expect((await paris.get(copyOf(owner))).data).toEqual(secretData({ a: VALUE }));
  });

  test.concurrent('includes one with a misspelt field, in a built-in or a custom kind', async () => {
    await paris.apply(crd('Gadget', { spec: { type: 'object', properties: { size: { type: 'integer' } } } }));
    const misspelt = {
      dta: objectOf('v1', 'ConfigMap', 'dta', { dta: {} }),
      sise: custom('Gadget', 'sise', { sise: 1 }),
    };
    for (const [field, manifest] of Object.entries(misspelt)) {
      const owner = await hub.apply(propagation(field, { placement: placedOn('paris'), manifests: [manifest] }));
      await expectFailure(owner, 'paris', 'Rejected', new RegExp(`\\.${field}: field not declared`));
    }
  });

  test.concurrent('leaves the last good copy, which status shows by its revision, and can be deleted', async () => {
    const good = await untilReady(hub, await hub.apply(configMap('broken', { data: { a: '1' } }, 'paris')));
    const copy = await paris.get(copyOf(good));

    const owner = await hub.apply(configMap('broken', { data: { a: '2' }, binaryData: { a: 'AA==' } }, 'paris'));
    await expectFailure(owner, 'paris', 'Rejected', /duplicate/);
    const broken = await hub.get(owner);
    expect(broken.status.revision).not.toBe(good.status.revision);
    expect(memberStatusOf(broken, 'paris').revision).toBe(good.status.revision);
    expect(await paris.get(copy)).toEqual(copy);

    await hub.delete(owner);
    await untilGone(paris, copy);
  });

  test.concurrent("by a policy holds up no other member, and clears when the member's admin relents", async () => {
    await Promise.all([hub.createNamespace('strict'), installRefusal(paris, 'closed', "'closed for the night'")]);
    await setRefusal(paris, 'strict', 'closed');
    const owner = await hub.apply(secret('strict/policed', { stringData: { a: VALUE } }, 'paris', 'tokyo'));
    await expectFailure(owner, 'paris', 'Rejected', /closed for the night/);
    await untilMember(hub, owner, 'tokyo', { state: 'Succeeded' });

    await setRefusal(paris, 'strict', undefined);
    await untilReady(hub, owner);
  });
});

describe('a change to an immutable field', () => {
  const stringData = { password: VALUE };

  test.concurrent("is Immutable until it is taken back: a Secret's type", async () => {
    const before = secret('retyped', { stringData }, 'paris');
    const copy = await paris.get(copyOf(await untilReady(hub, await hub.apply(before))));
    const owner = await hub.apply(
      secret('retyped', { type: 'kubernetes.io/basic-auth', stringData }, 'paris', 'tokyo'),
    );
    await expectFailure(owner, 'paris', 'Immutable', /type is immutable/);
    await untilMember(hub, owner, 'tokyo', { state: 'Succeeded' });
    expect(await paris.get(copy)).toEqual(copy);

    await untilReady(hub, await hub.apply(before));
  });

  test.concurrent("is Immutable until the copy is deleted by hand: a ConfigMap's data", async () => {
    await untilReady(hub, await hub.apply(configMap('frozen', { immutable: true, data: { a: '1' } }, 'paris')));
    const owner = await hub.apply(configMap('frozen', { immutable: true, data: { a: '2' } }, 'paris'));
    await expectFailure(owner, 'paris', 'Immutable', /data is immutable/);

    await paris.delete(copyOf(owner));
    await untilReady(hub, owner);
    expect((await paris.get(copyOf(owner))).data).toEqual({ a: '2' });
  });
});

describe('a member that is not there', () => {
  test('an unknown cluster is named, holds up neither the others nor deletion, and clears on registration', async () => {
    await hub.delete('MemberCluster/lima');
    const [owner, deleted] = await Promise.all(
      ['early', 'typo'].map((name) => hub.apply(secret(name, { stringData: { a: VALUE } }, 'paris', 'quito'))),
    );
    const message = 'There is no MemberCluster named quito';
    await untilMember(hub, owner, 'quito', { state: 'Pending', reason: 'UnknownCluster', message });
    await untilMember(hub, owner, 'paris', { state: 'Succeeded' });
    await untilReady(hub, deleted, { status: 'False', reason: 'UnknownCluster' });
    await hub.delete(deleted);
    await untilGone(hub, deleted);

    await fleet.register(lima, { name: 'quito' });
    await untilReady(hub, owner);
    expect(await lima.list('Secret/default')).toMatchObject([{ metadata: { name: 'early' } }]);
  });

  test('a missing or broken kubeconfig shows on each object placed there, deletes nothing, and clears', async () => {
    const version = (n) => hub.apply(secret('stranded', { stringData: { n } }, 'paris', 'tokyo'));
    const stranded = (words) => ({ state: 'Pending', reason: 'Unreachable', message: expect.stringMatching(words) });
    const owner = await untilReady(hub, await version('1'));

    await hub.delete('Secret/fleetcast-system/tokyo-kubeconfig');
    await untilMember(hub, owner, 'tokyo', stranded(/tokyo-kubeconfig does not exist/));
    await fleet.register(tokyo, { kubeconfig: `token: "${VALUE}` });
    await untilMember(hub, await version('2'), 'tokyo', stranded(/not valid YAML/));
    const { status } = await untilMember(hub, owner, 'paris', { state: 'Succeeded' });
    expect(JSON.stringify(status)).not.toContain(VALUE);
    expect((await tokyo.get(copyOf(owner))).data).toEqual(secretData({ n: '1' }));

    await fleet.register(tokyo);
    await untilReady(hub, owner);
    expect((await tokyo.get(copyOf(owner))).data).toEqual(secretData({ n: '2' }));
  });
});
