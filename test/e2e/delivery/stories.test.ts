import { expect, test } from '@jest/globals';
import {
  finishRollout,
  projectPath,
  secretData,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo, lima } = fleet;

async function kubectl(verb: string, file: string, ...flags: string[]) {
  const { code, stderr } = await hub.kubectl([verb, '-f', projectPath(`examples/${file}`), ...flags]);
  expect({ code, stderr }).toMatchObject({ code: 0 });
}

test.concurrent('a renewed certificate reaches every labelled namespace of every production member', async () => {
  for (const member of fleet.members) await member.createNamespace('shop', { tls: 'wildcard' });
  await paris.createNamespace('blog');
  await kubectl('apply', 'wildcard-certificate.yaml');
  await untilReady(hub, 'ClusterPropagation/wildcard-tls');
  for (const member of [paris, tokyo]) await until(member, 'Secret/shop/tls', { type: 'kubernetes.io/tls' });
  expect([await lima.get('Secret/shop/tls'), await paris.get('Secret/blog/tls')]).toEqual([undefined, undefined]);

  await paris.createNamespace('blog', { tls: 'wildcard' });
  await tokyo.createNamespace('wiki', { tls: 'wildcard' });
  const data = secretData({ 'tls.crt': 'renewed certificate', 'tls.key': 'renewed key' });
  await hub.patch('Secret/default/wildcard-tls', { data });
  for (const name of ['shop', 'blog']) await until(paris, `Secret/${name}/tls`, { data });
  for (const name of ['shop', 'wiki']) await until(tokyo, `Secret/${name}/tls`, { data });

  await paris.patch('Namespace/shop', { metadata: { labels: { tls: null } } });
  await untilGone(paris, 'Secret/shop/tls');
  expect(await tokyo.get('Secret/shop/tls')).toBeDefined();
});

test.concurrent('an application runs with different replicas per region', async () => {
  await kubectl('apply', 'regional-app.yaml');
  await until(paris, 'Deployment/default/web', { spec: { replicas: 5 } });
  await until(tokyo, 'Deployment/default/web', { spec: { replicas: 2 } });

  await finishRollout(paris, 'Deployment/default/web');
  await until(hub, 'Propagation/default/web', { status: { summary: { total: 2, succeeded: 1, pending: 1 } } });
  await finishRollout(tokyo, 'Deployment/default/web');
  await untilReady(hub, 'Propagation/default/web');
  expect(await lima.get('Service/default/web')).toBeUndefined();
});

test.concurrent('an operator comes before the resources that need it, and leaves after them', async () => {
  const [owner, operator, backup] = [
    'Propagation/default/nightly-backup',
    'Deployment/backup-system/backup-operator',
    'Backup/default/nightly',
  ];
  await kubectl('apply', 'operator.yaml');
  await untilReason(hub, owner, 'paris', 'WaitingForDependency', 'ClusterPropagation/backup-operator');

  await finishRollout(paris, operator);
  await until(paris, backup, { spec: { bucket: 'backups-paris' } });
  await paris.patchStatus(backup, { phase: 'Scheduled', nextRun: '03:00' });
  await untilMember(hub, owner, 'paris', { state: 'Succeeded', feedback: { nextRun: '03:00' } });
  await untilReason(hub, owner, 'tokyo', 'WaitingForDependency');
  await until(tokyo, operator);
  expect(await tokyo.get(backup)).toBeUndefined();

  await paris.patch(backup, { metadata: { finalizers: ['example.com/clean-up'] } });
  await kubectl('delete', 'operator.yaml', '--wait=false');
  await untilReason(hub, 'ClusterPropagation/backup-operator', 'paris', 'Deleting', `Waiting for ${owner}`);
  await until(paris, backup, { metadata: { deletionTimestamp: expect.any(String) } });
  expect(await paris.get(operator)).toBeDefined();

  await paris.patch(backup, { metadata: { finalizers: null } });
  await untilGone(hub, 'ClusterPropagation/backup-operator');
  expect(await paris.get(operator)).toBeUndefined();
});
