import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { cliOf } from '../../support/cli.js';
import {
  base64,
  consistently,
  eventually,
  multiClusterConfigMap,
  secretData,
  until,
  untilGone,
  untilReady,
  useFleet,
} from '../../support/index.js';

const fleet = useFleet({ register: false, service: false });
const { hub, paris, tokyo, lima } = fleet;
const { run } = cliOf(fleet);

const folder = mkdtempSync(join(tmpdir(), 'plugin-'));
afterAll(() => rmSync(folder, { recursive: true }));
const plugin = join(folder, 'plugin');
const PLUGINS = JSON.stringify([{ command: plugin, args: ['--cluster', '*'] }]);
const setPlugin = (script: string) => writeFileSync(plugin, `#!/bin/sh\n${script}\n`, { mode: 0o755 });

const CLUSTER_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'clusters.cluster.x-k8s.io' },
  spec: {
    group: 'cluster.x-k8s.io',
    scope: 'Namespaced',
    names: { kind: 'Cluster', plural: 'clusters' },
    versions: [{ name: 'v1beta1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

const cluster = (name: string, labels: object) => ({
  apiVersion: 'cluster.x-k8s.io/v1beta1',
  kind: 'Cluster',
  metadata: { namespace: 'capi', name, labels },
});

const capiSecret = (name: string, value: string) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  type: 'cluster.x-k8s.io/secret',
  metadata: { namespace: 'capi', name: `${name}-kubeconfig`, labels: { 'cluster.x-k8s.io/cluster-name': name } },
  data: secretData({ value }),
});

const argoSecret = (name: string, server: string, config: object, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: {
    namespace: 'argocd',
    name: `cluster-${name.toLowerCase()}`,
    labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels },
  },
  data: secretData({ name, server, config: JSON.stringify(config) }),
});

const tlsClientConfig = { insecure: false, caData: base64(hub.access.credentials.ca) };
const { token } = hub.access.credentials.users.fleetcast;
const labelsOf = async (name: string) => (await hub.get<any>(`MemberCluster/${name}`)).metadata.labels;
const logged = (text: string) => fleet.service.logs().filter(({ msg }) => String(msg).includes(text));

let hubProxy: Awaited<ReturnType<typeof fleet.faultProxy>>;
beforeAll(async () => {
  await Promise.all(['capi', 'argocd'].map((name) => hub.createNamespace(name)));
  hubProxy = await fleet.faultProxy(hub);
  const env = {
    FLEETCAST_IMPORT_CLUSTER_API_NAMESPACES: 'capi',
    FLEETCAST_IMPORT_ARGOCD_NAMESPACES: 'argocd, absent',
    FLEETCAST_EXEC_PLUGINS: PLUGINS,
  };
  await fleet.startService({ env, kubeconfig: hub.kubeconfig({ server: hubProxy.url }) });
});

describe('import', () => {
  test.concurrent('waits for the Cluster that has the labels, and follows them and the kubeconfig', async () => {
    await hub.apply(capiSecret('paris', paris.kubeconfig({ token: 'expired' })));
    await eventually(() => logged('does not serve clusters.cluster.x-k8s.io').length > 0);
    await hub.apply(CLUSTER_CRD);
    expect(await hub.get('MemberCluster/paris')).toBeUndefined();

    await hub.apply(cluster('paris', { env: 'prod', old: 'yes' }));
    expect((await until(hub, 'MemberCluster/paris')).metadata.labels).toEqual({ env: 'prod', old: 'yes' });
    await untilReady(hub, 'MemberCluster/paris', { reason: 'Unauthorized' });
    await hub.apply(capiSecret('paris', paris.kubeconfig({ auth: 'certificate' })));
    await untilReady(hub, 'MemberCluster/paris');

    await hub.patch('MemberCluster/paris', { metadata: { labels: { ring: 'canary' } } });
    await hub.apply(cluster('paris', { env: 'prod', region: 'eu' }));
    await eventually(async () =>
      expect(await labelsOf('paris')).toEqual({ env: 'prod', region: 'eu', ring: 'canary' }),
    );
  });

  test.concurrent("reads Argo CD's Secret in place, and follows its address", async () => {
    const labels = { env: 'prod', 'app.kubernetes.io/instance': 'clusters' };
    const proxy = await fleet.faultProxy(tokyo);
    await proxy.refuse();
    await hub.apply(argoSecret('Tokyo', proxy.url, { bearerToken: token, tlsClientConfig }, labels));
    await hub.apply(argoSecret('in-cluster', 'https://kubernetes.default.svc', {}));
    await untilReady(hub, 'MemberCluster/tokyo', { reason: 'Unreachable' });
    expect(await labelsOf('tokyo')).toEqual({ env: 'prod' });
    expect(await hub.get('MemberCluster/in-cluster')).toBeUndefined();

    await hub.apply(argoSecret('Tokyo', tokyo.url, { bearerToken: token, tlsClientConfig }, labels));
    await untilReady(hub, 'MemberCluster/tokyo');
  });

  test.concurrent('runs a plugin only as allowed, and keeps its output to itself', async () => {
    const exec = (...args: string[]) => ({
      tlsClientConfig,
      execProviderConfig: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: plugin, args },
    });
    setPlugin(`echo "$@" >> ${folder}/runs; echo hunter2; echo hunter2 >&2; exit 3`);
    await hub.apply(argoSecret('lima', lima.url, exec('--cluster', '--debug')));
    const message = expect.stringContaining('arguments are not allowed');
    await untilReady(hub, 'MemberCluster/lima', { reason: 'KubeconfigInvalid', message });

    await hub.apply(argoSecret('lima', lima.url, exec('--cluster', 'first')));
    const failed = await untilReady(hub, 'MemberCluster/lima', { reason: 'PluginFailed' });
    expect(JSON.stringify([failed, await hub.list('Event')]) + fleet.service.output()).not.toContain('hunter2');
    expect(readFileSync(join(folder, 'runs'), 'utf8')).toMatch(/^(--cluster first\n)+$/);

    setPlugin(`echo '${JSON.stringify({ status: { token } })}'`);
    await hub.apply(argoSecret('lima', lima.url, exec('--cluster', 'second'), { env: 'prod' }));
    await untilReady(hub, 'MemberCluster/lima');
  });
});

test('imported members get copies, and the CLI reaches them by the same rules', async () => {
  const placement = { clusterSelector: { matchLabels: { env: 'prod' } } };
  await until(hub, await hub.apply(multiClusterConfigMap('motd', { a: '1' }, placement)), {
    status: { progress: '3/3' },
  });
  const [allowed, refused, unjoin] = await Promise.all([
    run('diff motd', { env: { FLEETCAST_EXEC_PLUGINS: PLUGINS } }),
    run('diff motd'),
    run('unjoin tokyo --drain'),
  ]);
  expect(allowed).toMatchObject({ code: 0, stderr: '' });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/on lima: .*FLEETCAST_EXEC_PLUGINS/) });
  expect(unjoin).toMatchObject({ code: 1, stderr: expect.stringContaining('fleetcast.io/import=false') });
});

test('it writes nothing after a restart, over a name that is taken, or while lists fail', async () => {
  const own = { apiVersion: 'fleetcast.io/v1alpha1', kind: 'MemberCluster', metadata: { name: 'own' }, spec: {} };
  await untilReady(hub, await hub.apply(own), { status: 'False' });
  const onHub = hub.record();
  await hub.apply(argoSecret('own', lima.url, {}));
  await eventually(() => logged('the name own is taken').length === 1);

  await fleet.service.terminate();
  hubProxy.fail(500, { path: /\/argocd\/secrets\?.*secret-type/ });
  await fleet.service.start();
  await eventually(() => logged('Nothing is imported or removed for Secret/argocd/').length === 1);
  await hubProxy.heal();
  await eventually(() => logged('the name own is taken').length === 2);
  await consistently(() => expect(onHub.writes({ resource: 'memberclusters' })).toEqual([]), { forMs: 500 });
});

test('a member goes with its origin and leaves its copies, unless someone has added to it', async () => {
  await hub.delete('Secret/argocd/cluster-tokyo');
  await hub.delete('Cluster/capi/paris');
  await hub.patch('Secret/argocd/cluster-lima', { metadata: { annotations: { 'fleetcast.io/import': 'false' } } });

  await untilGone(hub, 'MemberCluster/tokyo');
  await eventually(() => logged('MemberCluster paris is kept').length === 1);
  await eventually(async () => !(await hub.get<any>('MemberCluster/lima')).metadata.annotations);
  await until(hub, 'MultiClusterConfigMap/default/motd', { status: { progress: '2/2' } });
  for (const member of fleet.members) expect(await member.get('ConfigMap/default/motd')).toBeDefined();
});
