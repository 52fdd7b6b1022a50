import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { cliOf } from '../../support/cli.js';
import {
  base64,
  consistently,
  eventually,
  fromBase64,
  multiClusterConfigMap,
  multiClusterSecret,
  placedOn,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';

// The service is set up away from the defaults. The commands are told its namespace, and find out its hub id.
const fleet = useFleet({ register: false, service: { env: { FLEETCAST_NAMESPACE: 'ops', FLEETCAST_HUB_ID: 'eu' } } });
const { hub, paris, tokyo, lima } = fleet;
const cli = cliOf(fleet);
const run: typeof cli.run = (line, options) => cli.run(`${line} --fleetcast-namespace ops`, options);
const start = (line: string) => cli.start(`${line} --fleetcast-namespace ops`);

const ACCOUNT = 'fleetcast-system/fleetcast-eu';
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

async function tokenOf(name: string): Promise<string> {
  const secret = await hub.get<any>(`Secret/ops/${name}-kubeconfig`);
  return parse(fromBase64(secret.data.value)).users[0].user.token;
}

describe('join', () => {
  test.concurrent('registers a cluster that has no token controller, and can be run again', async () => {
    const first = await run('join paris --member-context paris --label env=prod --label region=eu');
    expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining('membercluster/paris is Ready') });
    expect(first.stderr).toMatch(/This one ends at 20\d\d-/);
    expect(first.stdout + first.stderr).not.toContain(await tokenOf('paris'));
    await untilReady(hub, await hub.apply(multiClusterSecret('db', { password: 'one' }, placedOn('paris'))));

    expect(await run('join paris --member-context paris --label tier=1')).toMatchObject({ code: 0 });
    const { metadata } = await hub.get<any>('MemberCluster/paris');
    expect(metadata.labels).toEqual({ env: 'prod', region: 'eu', tier: '1' });
  });

  test.concurrent('limits the hub to namespaces, and keeps or changes the limit when run again', async () => {
    const join = `join tokyo --member-kubeconfig ${tokyo.kubeconfigFile}`;
    expect(await run(`${join} --namespaces shop,web`)).toMatchObject({ code: 0 });
    await hub.createNamespace('shop');
    await untilReady(hub, await hub.apply(multiClusterConfigMap('shop/inside', { a: '1' }, placedOn('tokyo'))));
    const outside = await hub.apply(multiClusterConfigMap('outside', { a: '1' }, placedOn('tokyo')));
    await untilMember(hub, outside, 'tokyo', { state: 'Failed' });
    const { status } = await hub.get<any>('MemberCluster/tokyo');
    expect(status.clusterId).toBe((await tokyo.get<any>('Namespace/kube-system')).metadata.uid);

    expect((await run(join)).stdout).toContain('may manage everything in shop, web');
    expect(await run(`${join} --namespaces shop`)).toMatchObject({ code: 0 });
    expect(await tokyo.get('RoleBinding/web/fleetcast-eu')).toBeUndefined();
    const headers = { authorization: `Bearer ${await tokenOf('tokyo')}` };
    const read = (namespace: string) =>
      tokyo.request('GET', `/api/v1/namespaces/${namespace}/secrets`, undefined, headers);
    await read('shop');
    await expect(read('web')).rejects.toMatchObject({ status: 403 });
  });

  test.concurrent("uses a controller's lasting token, and waits until the hub reaches the member", async () => {
    // What an earlier join and a token controller would have left.
    const labels = { 'fleetcast.io/joined-as': 'fleetcast-eu' };
    const metadata = { namespace: 'fleetcast-system', name: 'fleetcast-eu', labels };
    await lima.createNamespace(metadata.namespace);
    const token = await lima.serviceAccountToken(metadata.namespace, metadata.name);
    await lima.patch(`ServiceAccount/${ACCOUNT}`, { metadata });
    await lima.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations: { 'kubernetes.io/service-account.name': metadata.name } },
      type: 'kubernetes.io/service-account-token',
      data: { token: base64(token) },
    });
    expect(await run('join lima --member-context lima')).toMatchObject({ code: 0, stderr: '' });
    expect(await tokenOf('lima')).toBe(token);

    const proxy = await fleet.faultProxy(lima);
    await proxy.refuse();
    const move = `join lima --member-context lima --member-server ${proxy.url}`;
    const moving = start(move);
    await untilReady(hub, 'MemberCluster/lima', { reason: 'Unreachable' });
    expect(await run(`${move} --timeout 1s`)).toMatchObject(refusal('lima is registered, but not Ready: Unreachable'));
    expect(moving.child.exitCode).toBeNull();
    await proxy.heal();
    expect(await moving.code).toBe(0);
  });
});

describe('a command that would do harm', () => {
  test.concurrent.each([
    ['join again --member-context paris --namespaces shop', 'already registered as paris'],
    ['join self --member-context hub', 'the hub itself'],
    ['join Bad_Name --member-context paris', 'RFC 1123'],
    ['join x --member-context paris --label env', '"env" is not a label'],
    ['join x --member-context nowhere', 'no context named "nowhere"'],
    ['unjoin paris', '--drain deletes them, --orphan leaves them'],
    ['unjoin paris --orphan --member-context tokyo', 'does not lead to an admin of paris'],
  ])('is refused: %s', async (line, cause) => {
    expect(await run(line)).toMatchObject(refusal(cause));
    expect((await hub.list('MemberCluster')).map(({ metadata }) => metadata.name)).toEqual(['lima', 'paris', 'tokyo']);
    expect((await paris.get<any>('ClusterRole/fleetcast-eu')).rules[0].resources).toEqual(['*']);
  });
});

describe('unjoin', () => {
  test.concurrent('--drain deletes the copies, the registration and, given a context, the access', async () => {
    expect(await run('unjoin paris --drain --member-context paris')).toMatchObject({ code: 0 });
    for (const gone of ['Secret/default/db', `ServiceAccount/${ACCOUNT}`, 'ClusterRoleBinding/fleetcast-eu'])
      expect(await paris.get(gone)).toBeUndefined();
    expect(await hub.get('MemberCluster/paris')).toBeUndefined();
    expect(await hub.get('Secret/ops/paris-kubeconfig')).toBeUndefined();
  });

  test.concurrent('--orphan leaves the copies, and prints a command that ends the access', async () => {
    const { code, stderr } = await run('unjoin tokyo --orphan');
    expect(code).toBe(0);
    await untilMember(hub, 'MultiClusterConfigMap/shop/inside', 'tokyo', { reason: 'UnknownCluster' });
    expect(await tokyo.get('ConfigMap/shop/inside')).toBeDefined();

    expect(await tokyo.kubectl(/kubectl (.*)/.exec(stderr)![1]!.split(' '))).toMatchObject({ code: 0 });
    expect(await tokyo.get(`ServiceAccount/${ACCOUNT}`)).toBeUndefined();
    expect(await tokyo.get('Role/shop/fleetcast-eu')).toBeUndefined();
  });
});

test('uninstall asks first and, with the service running, deletes the CRDs and no copy', async () => {
  const names = Array.from({ length: 10 }, (_, index) => `kept-${index}`);
  for (const name of names) await hub.apply(multiClusterConfigMap(name, { a: '1' }, placedOn('lima')));
  for (const name of names) await untilReady(hub, `MultiClusterConfigMap/default/${name}`);
  // Without our category it stands for Verrazzano's own, which has to stay.
  const foreign = 'CustomResourceDefinition/multiclustersecrets.clusters.verrazzano.io';
  await hub.patch(foreign, { spec: { names: { categories: null } } });

  expect(await run('uninstall', { input: '' })).toMatchObject(refusal('Nothing was changed'));
  expect(await hub.list('MultiClusterConfigMap')).toHaveLength(12);

  const onLima = lima.record();
  expect(await run('uninstall', { input: 'y\n' })).toMatchObject(refusal('stop it, and run this again'));
  await untilGone(hub, 'CustomResourceDefinition/memberclusters.fleetcast.io');
  expect(await hub.list('CustomResourceDefinition')).toHaveLength(1);
  await consistently(() => expect(onLima.writes()).toEqual([]), { forMs: 500 });
  for (const name of names) expect(await lima.get(`ConfigMap/default/${name}`)).toBeDefined();

  await fleet.service.terminate();
  expect(await run('uninstall --yes')).toMatchObject({ code: 0, stdout: '1 finalizer released\n' });
  await eventually(async () => !(await hub.get<any>('MultiClusterSecret/default/db')).metadata.finalizers);
});
