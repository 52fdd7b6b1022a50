import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { createCredentials } from '../../../src/demo/credentials.js';
import { kubeconfigSecret } from '../../../src/demo/registration.js';
import {
  base64,
  conditionOf,
  eventually,
  multiClusterConfigMap,
  placedOn,
  SYSTEM_NAMESPACE,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { eventsAbout } from '../../support/warnings.js';

const fleet = useFleet({ register: false, service: { env: { FLEETCAST_UNREACHABLE_SECONDS: '1' } } });
const { hub, paris, tokyo, lima } = fleet;

const memberCluster = (name, spec, labels) =>
  hub.apply({ apiVersion: 'fleetcast.io/v1alpha1', kind: 'MemberCluster', metadata: { name, labels }, spec });

async function expectDelivery(member, name, registeredAs = member.name) {
  const owner = await hub.apply(multiClusterConfigMap(name, { name }, placedOn(registeredAs)));
  await untilReady(hub, owner);
  expect(await member.get(`ConfigMap/default/${name}`)).toMatchObject({ data: { name } });
}

async function expectNotReady(registration, reason, words) {
  const object = await untilReady(hub, registration, { status: 'False', reason });
  expect(conditionOf(object).message).toMatch(words);
  return object;
}

describe('credentials', () => {
  test.concurrent('a token works, and a rotated one is used at once', async () => {
    const tokenOf = async (name) => {
      await paris.apply({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRoleBinding',
        metadata: { name },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
        subjects: [{ kind: 'ServiceAccount', namespace: 'default', name }],
      });
      return paris.serviceAccountToken('default', name);
    };
    const registration = await untilReady(hub, await fleet.register(paris, { token: await tokenOf('old') }));
    expect(registration.status).toMatchObject({
      kubernetesVersion: (await paris.request('GET', '/version')).gitVersion,
      clusterId: (await paris.get('Namespace/kube-system')).metadata.uid,
    });
    await expectDelivery(paris, 'before-rotation');

    const onParis = paris.record();
    const user = 'system:serviceaccount:default:new';
    await hub.apply(kubeconfigSecret('paris', paris.kubeconfig({ token: await tokenOf('new') })));
    await eventually(() => onParis.requests({ user, verb: 'watch' }).length > 0);
    await paris.delete('ClusterRoleBinding/old');

    await expectDelivery(paris, 'after-rotation');
    await paris.delete('ConfigMap/default/before-rotation');
    await until(paris, 'ConfigMap/default/before-rotation');
    await eventually(() => expect(onParis.writes().map((write) => write.user)).toEqual([user, user]));
    expect((await hub.get(registration)).status).toEqual(registration.status);
  });

  test.concurrent('a client certificate works with tls-server-name, under any key of any Secret', async () => {
    const kubeconfig = tokyo.kubeconfig({
      auth: 'certificate',
      clusterFields: { 'tls-server-name': 'kubernetes.default' },
    });
    const metadata = { namespace: 'default', name: 'access' };
    // As an editor on Windows saves it.
    const config = base64(`\uFEFF# Tokyo\n${kubeconfig}`.replaceAll('\n', '\r\n'));
    await hub.apply({ apiVersion: 'v1', kind: 'Secret', metadata, data: { config } });
    await untilReady(hub, await memberCluster('tokyo', { kubeconfigSecretRef: { ...metadata, key: 'config' } }));
    await expectDelivery(tokyo, 'by-certificate');
  });

  test.concurrent('proxy-url carries the traffic, over connections that are kept alive', async () => {
    const proxy = await fleet.connectProxy();
    const clusterFields = { 'proxy-url': proxy.url };
    await untilReady(hub, await fleet.register(lima, { auth: 'certificate', clusterFields }));
    await expectDelivery(lima, 'by-proxy');
    expect(new Set(proxy.tunnels)).toEqual(new Set([new URL(lima.url).host]));

    const before = proxy.tunnels.length;
    for (let index = 0; index < 6; index++) await expectDelivery(lima, `by-proxy-${index}`);
    expect(proxy.tunnels.length - before).toBeLessThan(3);
  });

  test.concurrent('local is the hub: it can be named at once, and selected once it has labels', async () => {
    await expectDelivery(hub, 'named', 'local');
    const placement = { clusterSelector: { matchLabels: { role: 'hub' } } };
    const owner = await hub.apply(multiClusterConfigMap('selected', { a: '1' }, placement));
    await untilReady(hub, owner, { status: 'False', reason: 'NoClusters' });

    await untilReady(hub, await memberCluster('local', {}, { role: 'hub' }));
    await untilMember(hub, owner, 'local', { state: 'Succeeded' });
    expect(await hub.get('ConfigMap/default/selected')).toMatchObject({ data: { a: '1' } });
    await hub.delete(owner);
    await untilGone(hub, 'ConfigMap/default/selected');
  });
});

describe('Ready names the cause', () => {
  test.concurrent('Unreachable', async () => {
    const proxy = await fleet.faultProxy(paris);
    await proxy.refuse();
    await expectNotReady(await fleet.register(paris, { name: 'down', server: proxy.url }), 'Unreachable', /refused/);
  });

  test.concurrent('Unauthorized, also as an Event, and without the token', async () => {
    const registration = await fleet.register(paris, { name: 'expired', token: 'expired-member-token' });
    const { status } = await expectNotReady(registration, 'Unauthorized', /401/);
    await eventually(async () =>
      expect(await eventsAbout(hub, registration)).toMatchObject([{ type: 'Warning', reason: 'Unauthorized' }]),
    );
    expect(JSON.stringify(status) + fleet.service.output()).not.toContain('expired-member-token');
  });

  test.concurrent('Forbidden, and nothing else first, though the answer comes after a short grace time', async () => {
    const proxy = await fleet.faultProxy(paris);
    proxy.slow(1200, { times: 1 });
    proxy.fail(403);
    await expectNotReady(await fleet.register(paris, { name: 'barred', server: proxy.url }), 'Forbidden', /403/);
    expect(fleet.service.logs().find(({ cluster }) => cluster === 'barred')).toMatchObject({ reason: 'Forbidden' });
  });

  test.concurrent.each([
    ['other-ca', async () => ({ 'certificate-authority-data': base64((await createCredentials()).ca) })],
    ['no-ca', async () => ({ 'certificate-authority-data': undefined })],
    ['other-name', async () => ({ 'tls-server-name': 'other.example' })],
    [
      'other-name-by-proxy',
      async () => ({ 'tls-server-name': 'other.example', 'proxy-url': (await fleet.connectProxy()).url }),
    ],
  ])('TLSError: %s', async (name, fields) => {
    const registration = await fleet.register(paris, { name, clusterFields: await fields() });
    await expectNotReady(registration, 'TLSError', /certificate authority and tls-server-name/);
  });

  test.concurrent('KubeconfigMissing: no reference, no Secret, no key', async () => {
    await expectNotReady(await memberCluster('bare', undefined), 'KubeconfigMissing', /kubeconfigSecretRef is not set/);
    const registration = await memberCluster('bare', { kubeconfigSecretRef: { name: 'later' } });
    await expectNotReady(registration, 'KubeconfigMissing', /Secret fleetcast-system\/later does not exist/);
    const metadata = { namespace: SYSTEM_NAMESPACE, name: 'later' };
    await hub.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { other: '' } });
    await untilReady(hub, registration, { message: expect.stringContaining('has no key value') });
  });

  test.concurrent('KubeconfigInvalid, without quoting the file', async () => {
    const registration = await fleet.register(paris, { name: 'torn', kubeconfig: 'users:\n  - token: "torn-token' });
    const { status } = await expectNotReady(registration, 'KubeconfigInvalid', /torn-kubeconfig.*not valid YAML/);
    expect(JSON.stringify(status) + fleet.service.output()).not.toContain('torn-token');
  });

  test.concurrent('Duplicate: the hub under another name', async () => {
    await expectNotReady(await fleet.register(hub, { name: 'hub-again' }), 'Duplicate', /registered as local/);
  });
});

describe('a kubeconfig may not', () => {
  async function expectRefused(name, options, words) {
    const proxy = await fleet.faultProxy(paris);
    const registration = await fleet.register(paris, { name, server: proxy.url, ...options });
    await expectNotReady(registration, 'KubeconfigInvalid', words);
    expect(proxy.requests).toEqual([]);
  }

  test.concurrent.each([
    ['exec', (file) => ({ apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [file] })],
    ['auth-provider', (file) => ({ name: 'gcp', config: { 'cmd-path': 'touch', 'cmd-args': file } })],
  ])('run a command by %s', async (key, entry) => {
    const file = join(fleet.sandbox.newFolder('command'), 'ran');
    await expectRefused(key, { userFields: { token: undefined, [key]: entry(file) } }, `has ${key}, which could run`);
    expect(existsSync(file)).toBe(false);
  });

  test.concurrent.each([
    ['tokenFile', 'userFields', ({ users }) => users.fleetcast.token],
    ['client-certificate', 'userFields', ({ users }) => users.fleetcast.cert],
    ['client-key', 'userFields', ({ users }) => users.fleetcast.key],
    ['certificate-authority', 'clusterFields', ({ ca }) => ca],
  ])('read a file by %s', async (key, entry, content) => {
    const file = join(fleet.sandbox.newFolder('file'), key);
    writeFileSync(file, content(paris.access.credentials));
    await expectRefused(key.toLowerCase(), { [entry]: { [key]: file } }, `has ${key}, which would read a file`);
  });
});
