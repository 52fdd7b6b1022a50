// Today's build starts on what the release stored: test/release/scene, as that build left it. The tests build on each other.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import type { Recording } from '../../../src/demo/audit.js';
import type { Cluster } from '../../../src/demo/cluster.js';
import { kubeconfigSecret } from '../../../src/demo/registration.js';
import { Build, fixturePath } from '../../release/build.js';
import { SCENE_SETTINGS } from '../../release/scene.js';
import { serveSources, withAddresses } from '../../release/sources.js';
import { finishJob, untilStatus, untilSucceeded } from '../../release/steps.js';
import { restoreObjects } from '../../release/stored.js';
import { consistently, eventually, finishRollout, freePort, until, untilGone, useFleet } from '../../support/index.js';

const fleet = useFleet({ service: false, register: false });
const { hub, paris, tokyo, lima, members } = fleet;
const WEB = 'Propagation/default/web';
const UNCHECKED = 'Not checked since the upgrade';

const stored: Record<string, any[]> = {};
let owners: any[];
let sources: Awaited<ReturnType<typeof serveSources>>;
let onHub: Recording;
let onMembers: Recording[];

const storedObject = (cluster: Cluster, kind: string, name: string) =>
  stored[cluster.name]!.find((object) => object.kind === kind && object.metadata.name === name);
const cli = (line: string) => Build.today.run([...line.split(' '), '-n', 'default'], hub);
const outcomeOf = ({ status }) => status.clusters.map(({ name, state, reason }) => ({ name, state, reason }));

/** The objects that the service has written on members since it started, or since `expectWritten` was last called. */
const written = () =>
  onMembers.flatMap((recording, index) =>
    recording.writes().map(({ resource, name }) => `${members[index]!.name} ${resource}/${name}`),
  );

/** The next recording starts before this one ends, so that a late write fails the next test. */
async function expectWritten(...expected: string[]) {
  // The audit log can lag behind the effect of a request.
  await eventually(() => expect(written()).toEqual(expect.arrayContaining(expected)));
  const [next, seen] = [members.map((member) => member.record()), written()];
  onMembers = next;
  expect([...new Set(seen)].sort()).toEqual(expected.sort());
}

beforeAll(async () => {
  const fixture = (name: string) => readFileSync(fixturePath(`stored/${name}.yaml`), 'utf8');
  sources = await serveSources(fleet.sandbox, parse(fixture('sources')));
  const port = String(await freePort());
  const addresses = { ...sources.addresses, ARTIFACTS_URL: `http://127.0.0.1:${port}` };
  for (const cluster of [hub, ...members]) {
    stored[cluster.name] = await restoreObjects(cluster, withAddresses(fixture(cluster.name), addresses));
  }
  for (const member of members) await hub.apply(kubeconfigSecret(member.name, member.kubeconfig()));
  owners = stored.hub!.filter(({ status }) => status?.clusters);
  // The stored status is true already. A message that has to be replaced shows when today's build has looked.
  for (const owner of owners) {
    await hub.patchStatus(owner, {
      clusters: owner.status.clusters.map((entry) => ({ ...entry, message: UNCHECKED })),
    });
  }

  onHub = hub.record();
  onMembers = members.map((member) => member.record());
  await fleet.startService({ env: { ...SCENE_SETTINGS, FLEETCAST_ARTIFACT_PORT: port } });
});

afterAll(() => sources?.close());

test('it rewrites no copy, restarts no workload and reruns no hook', async () => {
  expect(owners).toHaveLength(10);
  for (const owner of owners) {
    await eventually(async () => {
      const now = await hub.get<any>(owner);
      expect(now.status.clusters.map(({ message }) => message)).not.toContain(UNCHECKED);
      expect(outcomeOf(now)).toEqual(outcomeOf(owner));
    }).catch((error) => {
      // A write is the likelier cause, and says more.
      expect(written()).toEqual([]);
      throw error;
    });
  }
  await consistently(() => expect(written()).toEqual([]));
  await expectWritten();
  // The project has copies on the hub too.
  expect([...onHub.writes({ resource: 'namespaces' }), ...onHub.writes({ namespace: 'team' })]).toEqual([]);
});

// A new revision would start a rollout again, and a released replica would ignore the results for it.
test('it keeps every revision, the history and the renders', async () => {
  for (const owner of owners) await until(hub, owner, { status: { revision: owner.status.revision } });
  for (const owner of owners.filter(({ spec }) => spec.rollout)) {
    const { revision, stableRevision, phase, history } = owner.status.rollout;
    await until(hub, owner, { status: { rollout: { revision, stableRevision, phase, history } } });
  }
  expect(onHub.writes({ resource: 'secrets' })).toEqual([]);
});

test('it goes on with the rollout after an approval', async () => {
  await cli(`rollout approve propagation/web --revision ${storedObject(hub, 'Propagation', 'web').status.revision}`);

  await untilStatus(hub, WEB, { state: 'Succeeded', rollout: { phase: 'Complete' } });
  await until(paris, 'ConfigMap/default/web', { data: { version: '3' } });
  await expectWritten('paris configmaps/web', 'paris configmaps/web-extra');
});

test('it undoes to a revision that only the stored history has, and prunes what came later', async () => {
  const { history, revision, stableRevision } = storedObject(hub, 'Propagation', 'web').status.rollout;
  const first = history.find((entry) => ![revision, stableRevision].includes(entry.revision));
  await cli(`rollout undo propagation/web --to-revision ${first.revision}`);

  for (const member of [paris, lima]) {
    await until(member, 'ConfigMap/default/web', { data: { version: '1' } });
    await untilGone(member, 'ConfigMap/default/web-extra');
  }
  await untilStatus(hub, WEB, { rollout: { phase: 'RolledBack' } });
  await expectWritten(
    ...['paris', 'lima'].flatMap((name) => [`${name} configmaps/web`, `${name} configmaps/web-extra`]),
  );
});

test('held deletions stay held until they are approved', async () => {
  const { heldDeletions } = storedObject(hub, 'Propagation', 'flags').status.clusters[0];
  await untilStatus(hub, 'Propagation/default/flags', { clusters: [{ reason: 'DeletionHeld', heldDeletions }] });
  await cli('approve propagation/flags');

  await untilSucceeded(hub, 'Propagation/default/flags');
  for (const name of ['b', 'c', 'd']) await untilGone(paris, `ConfigMap/default/flag-${name}`);
  await expectWritten('paris configmaps/flag-b', 'paris configmaps/flag-c', 'paris configmaps/flag-d');
});

test("it makes the deletion that a cluster's record owes", async () => {
  await until(tokyo, 'ConfigMap/default/farewell');
  await hub.patch('MemberCluster/tokyo', { spec: { suspend: false } });

  await untilGone(tokyo, 'ConfigMap/default/farewell');
  await expectWritten('tokyo configmaps/farewell');
});

test('it prunes a dropped manifest', async () => {
  const owner = storedObject(hub, 'ClusterPropagation', 'awkward');
  const index = owner.spec.manifests.findIndex(({ kind }) => kind === 'NetworkPolicy');
  // A merge patch of the list would drop the nulls from the other manifests.
  await hub.patch(owner, [{ op: 'remove', path: `/spec/manifests/${index}` }]);

  await untilGone(paris, 'NetworkPolicy/awkward/closed');
  await untilSucceeded(hub, owner);
  await expectWritten('paris networkpolicies/closed');
});

test('the next change of a Secret restarts its consumer once', async () => {
  const { generation } = storedObject(lima, 'Deployment', 'billing').metadata;
  const owner = await hub.patch('MultiClusterSecret/default/db', {
    spec: { template: { stringData: { password: 'third' } } },
  });

  await until(lima, 'Deployment/default/billing', { metadata: { generation: generation + 1 } });
  await finishRollout(lima, 'Deployment/default/billing');
  await untilSucceeded(hub, owner);
  await until(lima, 'Deployment/default/billing', { metadata: { generation: generation + 1 } });
  await expectWritten('lima secrets/db', 'lima deployments/billing');
});

test("a repair takes the chart's password from the stored render", async () => {
  await lima.delete('Secret/store/store');

  await until(lima, 'Secret/store/store', { data: storedObject(lima, 'Secret', 'store').data });
  await expectWritten('lima secrets/store');
});

test('new values are an upgrade of the chart, and no second install', async () => {
  const owner = await hub.patch('ClusterPropagation/store', { spec: { source: { values: { greeting: 'again' } } } });
  await finishJob(lima, 'Job/store/migrate');

  await untilSucceeded(hub, owner);
  await until(lima, 'ConfigMap/store/store', { data: { greeting: 'again' } });
  await expectWritten('lima jobs/migrate', 'lima configmaps/store', 'lima secrets/store');
});

test('the copies take a change, in place and with the fields of others left alone', async () => {
  const names = [
    'ClusterPropagation/awkward',
    ...['jobs', 'scaled', 'from-hub'].map((name) => `Propagation/default/${name}`),
  ];
  const copies = stored.paris!.filter(({ kind, metadata }) => {
    const owner = metadata.annotations?.['fleetcast.io/owner'];
    // One was pruned above, and overrides do not reach a carried copy.
    return (
      kind !== 'NetworkPolicy' && metadata.name !== 'api-settings' && /\/(awkward|jobs|scaled|from-hub)$/.test(owner)
    );
  });
  expect(copies).toHaveLength(15);
  const labels = { upgraded: 'true' };
  for (const name of names) await hub.patch(name, { spec: { overrides: [{ merge: { metadata: { labels } } }] } });

  for (const copy of copies) {
    await until(paris, copy, { metadata: { uid: copy.metadata.uid, labels } });
    if (copy.kind === 'Deployment') await finishRollout(paris, copy);
  }
  for (const name of names) await untilSucceeded(hub, name);
  await until(paris, 'Deployment/default/scaled', { spec: { replicas: 5 } });
  await until(paris, 'ClusterRole/readers', { rules: storedObject(paris, 'ClusterRole', 'readers').rules });
});

test('deleting an owner deletes its copies', async () => {
  await hub.delete('Propagation/default/from-hub');

  await untilGone(hub, 'Propagation/default/from-hub');
  for (const copy of ['Deployment/default/api', 'Service/default/api', 'ConfigMap/default/api-settings']) {
    await untilGone(paris, copy);
  }
});
