import { describe, expect, test } from '@jest/globals';
import {
  clusterPropagation,
  consistently,
  placedOn,
  propagation,
  until,
  untilGone,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap, deployment, objectOf } from '../../support/objects.js';
import { namesIn, untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo, lima } = fleet;

const untilPlacedOn = (owner: any, ...members: string[]) =>
  until(hub, owner, { status: { clusters: members.map((name) => ({ name, state: 'Succeeded' })) } });
const relabel = (member: string, labels: object) => hub.patch(`MemberCluster/${member}`, { metadata: { labels } });

describe('selectors and fan-out', () => {
  test.concurrent('placement is the union of names and selector, and follows labels', async () => {
    const placement = {
      ...placedOn('lima'),
      clusterSelector: { matchExpressions: [{ key: 'gpu', operator: 'Exists' }] },
    };
    const owner = await hub.apply(propagation('union', { placement, manifests: [configMap('union')] }));
    await untilPlacedOn(owner, 'lima');

    await relabel('tokyo', { gpu: 'yes' });
    await untilPlacedOn(owner, 'lima', 'tokyo');
    await until(tokyo, 'ConfigMap/default/union');

    await relabel('tokyo', { gpu: null });
    await untilPlacedOn(owner, 'lima');
    expect(await tokyo.get('ConfigMap/default/union')).toBeUndefined();
    expect(await paris.get('ConfigMap/default/union')).toBeUndefined();
  });

  test.concurrent('a selector that matches no member is Pending', async () => {
    const placement = { clusterSelector: { matchLabels: { env: 'none' } } };
    const owner = await hub.apply(propagation('nobody', { placement, manifests: [configMap('nobody')] }));
    expect((await untilReady(hub, owner, { status: 'False', reason: 'NoClusters' })).status.state).toBe('Pending');
  });

  test.concurrent('named namespaces are created, and win over the namespace of a manifest', async () => {
    const role = objectOf('rbac.authorization.k8s.io/v1', 'ClusterRole', 'once');
    const into = (...namespaces: string[]) =>
      clusterPropagation('named', {
        placement: { ...placedOn('paris'), namespaces },
        manifests: [configMap('own/named'), role],
      });
    await untilReason(hub, await hub.apply(into('north', 'south')), 'paris', 'Applied', '3 objects');
    expect(await paris.get('Namespace/own')).toBeUndefined();
    await until(paris, 'ConfigMap/south/named');

    await untilReady(hub, await hub.apply(into('north')));
    expect(await paris.get('ConfigMap/south/named')).toBeUndefined();
    await until(paris, 'ConfigMap/north/named');
    await until(paris, 'Namespace/south', { status: { phase: 'Active' } });
  });

  test.concurrent('a conflict in one namespace holds up neither delivery nor pruning in another', async () => {
    await paris.createNamespace('taken');
    const placement = { ...placedOn('paris'), namespaces: ['free', 'taken'] };
    await untilReady(hub, await hub.apply(clusterPropagation('apart', { placement, manifests: [configMap('old')] })));
    const foreign = await paris.apply(configMap('taken/new', { key: 'foreign' }));

    const owner = await hub.apply(clusterPropagation('apart', { placement, manifests: [configMap('new')] }));
    await untilReason(hub, owner, 'paris', 'Conflict', 'ConfigMap taken/new');
    expect(await namesIn(paris, 'ConfigMap/free')).toEqual(['new']);
    expect(await namesIn(paris, 'ConfigMap/taken')).toEqual(['new', 'old']);
    expect(await paris.get(foreign)).toEqual(foreign);
  });

  test.concurrent('a selected namespace that is being deleted is given up', async () => {
    await lima.createNamespace('closing', { fan: 'out' });
    const placement = { ...placedOn('lima'), namespaceSelector: { matchLabels: { fan: 'out' } } };
    const owner = await hub.apply(clusterPropagation('closing', { placement, manifests: [configMap('copy')] }));
    await untilReason(hub, owner, 'lima', 'Applied', '1 object');

    await lima.delete('Namespace/closing');
    await untilReason(hub, owner, 'lima', 'Applied', '0 objects');
    await untilGone(lima, 'ConfigMap/closing/copy');
  });
});

test('an empty selector is every member, and local only once it is registered', async () => {
  const spec = { placement: { clusterSelector: {} }, manifests: [configMap('everywhere')] };
  const owner = await hub.apply(propagation('everywhere', spec));
  await untilPlacedOn(owner, 'lima', 'paris', 'tokyo');

  await hub.apply(objectOf('fleetcast.io/v1alpha1', 'MemberCluster', 'local'));
  await untilPlacedOn(owner, 'lima', 'local', 'paris', 'tokyo');

  await hub.delete('MemberCluster/local');
  await untilPlacedOn(owner, 'lima', 'paris', 'tokyo');
  await consistently(async () => expect(await hub.get('ConfigMap/default/everywhere')).toBeDefined(), { forMs: 500 });
});

describe('differences between members', () => {
  const setValues = (member: string, values: object) => hub.patch(`MemberCluster/${member}`, { spec: { values } });

  test.concurrent('expressions keep their type, follow the values of a member, and fail for it alone', async () => {
    await setValues('paris', { replicas: 3 });
    const owner = propagation('typed', {
      placement: placedOn('paris', 'tokyo'),
      substitute: true,
      manifests: [deployment('typed', { replicas: '${{ cluster.values.replicas * 2 }}' })],
      overrides: [{ merge: { metadata: { labels: { site: '${{ cluster.name }}-${{ cluster.labels.region }}' } } } }],
    });
    await hub.apply(owner);
    await until(paris, 'Deployment/default/typed', {
      metadata: { labels: { site: 'paris-eu' } },
      spec: { replicas: 6 },
    });
    await untilReason(hub, owner, 'tokyo', 'RenderFailed', /manifests\[0\] \(Deployment typed\): spec\.replicas/);

    await Promise.all([setValues('paris', { replicas: 1 }), setValues('tokyo', { replicas: 2 })]);
    await until(paris, 'Deployment/default/typed', { spec: { replicas: 2 } });
    await until(tokyo, 'Deployment/default/typed', { spec: { replicas: 4 } });
  });

  test.concurrent('values and hub objects stay text, as does everything without substitute', async () => {
    const awkward = 'a"\nother: ${{ cluster.name }}\n---\nkind: Secret';
    const data = { key: '${{ cluster.values.awkward }}' };
    await setValues('lima', { awkward });
    await hub.apply(configMap('from-hub', data));
    const placement = placedOn('lima');
    const resources = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'from-hub' }];
    const manifests = [configMap('evaluated', data)];
    await untilReady(
      hub,
      await hub.apply(propagation('evaluated', { placement, substitute: true, manifests, resources })),
    );
    await untilReady(hub, await hub.apply(propagation('plain', { placement, manifests: [configMap('plain', data)] })));

    expect((await until(lima, 'ConfigMap/default/evaluated')).data).toEqual({ key: awkward });
    for (const name of ['from-hub', 'plain']) await until(lima, `ConfigMap/default/${name}`, { data });
  });
});
