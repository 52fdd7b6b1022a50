import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Cluster } from '../../src/demo/cluster.js';
import { register } from '../../src/demo/registration.js';
import { eventually } from '../../src/demo/wait.js';
import { finishRollout } from '../support/workload.js';
import type { Build, Servers } from './build.js';
import { withAddresses } from './sources.js';
import { finishJob, untilStatus, untilSucceeded } from './steps.js';

export const SCENE = fileURLToPath(new URL('scene', import.meta.url));

/** They let a few objects trip the brake, and a deletion be recorded as owed with no long wait. */
export const SCENE_SETTINGS = { FLEETCAST_DELETION_BRAKE_COPIES: '2', FLEETCAST_DELETION_TIMEOUT_SECONDS: '2' };

const WEB = 'Propagation/default/web';

/** Has a running build deliver the files in `scene`, and leaves it with work half done. */
export async function playScene(build: Build, servers: Servers, addresses: Record<string, string>): Promise<void> {
  const { hub, members } = servers;
  const [paris, tokyo, lima] = members as [Cluster, Cluster, Cluster];
  const read = (file: string) => withAddresses(readFileSync(`${SCENE}/${file}`, 'utf8'), addresses);

  for (const member of members) await register(hub, member);
  await hub.createNamespace('verrazzano-mc');
  await lima.applyYaml(read('lima.yaml'));
  await hub.applyYaml(read('hub.yaml'));

  await letControllersWrite(servers);
  await paris.patch('Deployment/default/scaled', { spec: { replicas: 5 } });
  for (const name of ['awkward/empties', 'default/scaled', 'default/api']) {
    await finishRollout(paris, `Deployment/${name}`);
  }
  for (const name of ['once', 'expiring']) await finishJob(paris, `Job/default/${name}`);
  for (const name of ['migrate', 'seed']) await finishJob(lima, `Job/store/${name}`);

  await restartConsumer(hub, lima);
  await rollOutHalfWay(build, hub);

  const { spec } = await untilSucceeded(hub, 'Propagation/default/flags');
  await hub.patch('Propagation/default/flags', { spec: { manifests: spec.manifests.slice(0, 1) } });
  await untilStatus(hub, 'Propagation/default/flags', { clusters: [{ reason: 'DeletionHeld' }] });
  await untilStatus(hub, 'MemberCluster/paris', { heldDeletions: { copies: 3 } });

  await oweDeletion(hub, tokyo);

  for (const name of ['awkward', 'store']) await untilSucceeded(hub, `ClusterPropagation/${name}`);
  for (const name of ['jobs', 'scaled', 'from-hub', 'site']) await untilSucceeded(hub, `Propagation/default/${name}`);
  await untilSucceeded(hub, 'VerrazzanoProject/verrazzano-mc/team');
}

/** The real controllers number the Deployments' revisions and fill the aggregated role, and so own those fields. */
async function letControllersWrite({ hub, members: [paris], sandbox }: Servers) {
  const untilField = (cluster: Cluster, target: string, read: (object: any) => unknown) =>
    eventually(async () => assert.ok(read(await cluster.get(target)), `No controller has written ${target}`));
  const revision = ({ metadata }) => metadata.annotations['deployment.kubernetes.io/revision'];
  const start = (cluster: Cluster) =>
    sandbox.startProgram('kube-controller-manager', [
      `--kubeconfig=${cluster.kubeconfigFile}`,
      '--controllers=deployment-controller,clusterrole-aggregation-controller',
      '--leader-elect=false',
      '--secure-port=0',
    ]);

  const onHub = await start(hub);
  await untilField(hub, 'Deployment/default/api', revision);
  await onHub.kill();
  await finishRollout(hub, 'Deployment/default/api');

  const onParis = await start(paris!);
  for (const name of ['awkward/empties', 'default/scaled', 'default/api']) {
    await untilField(paris!, `Deployment/${name}`, (object) => revision(object) && object.status.observedGeneration);
  }
  await untilField(paris!, 'ClusterRole/readers', ({ rules }) => rules.length);
  await onParis.kill();
}

async function restartConsumer(hub: Cluster, lima: Cluster) {
  const db = await untilSucceeded(hub, 'MultiClusterSecret/default/db');
  await hub.patch(db, { spec: { template: { stringData: { password: 'second' } } } });
  await eventually(async () => (await lima.get<any>('Deployment/default/billing')).metadata.generation === 2);
  await finishRollout(lima, 'Deployment/default/billing');
  await untilSucceeded(hub, db);
}

async function rollOutHalfWay(build: Build, hub: Cluster) {
  const configMap = (name: string, version: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name },
    data: { version },
  });
  for (const manifests of [[configMap('web', '2')], [configMap('web', '3'), configMap('web-extra', '3')]]) {
    await untilStatus(hub, WEB, { rollout: { waitingFor: 'Approval' } });
    await build.run(['rollout', 'approve', 'propagation/web', '-n', 'default'], hub);
    await untilStatus(hub, WEB, { rollout: { phase: 'Complete' } });
    await hub.patch(WEB, { spec: { manifests } });
  }
  await untilStatus(hub, WEB, { rollout: { waitingFor: 'Approval' } });
}

async function oweDeletion(hub: Cluster, tokyo: Cluster) {
  const owner = await untilSucceeded(hub, 'MultiClusterConfigMap/default/farewell');
  await hub.patch('MemberCluster/tokyo', { spec: { suspend: true } });
  await untilStatus(hub, owner, { clusters: [{ reason: 'Suspended' }] });
  await hub.delete(owner);
  await eventually(async () => (await hub.get(owner)) === undefined);
  assert.ok(await tokyo.get('ConfigMap/default/farewell'));
}
