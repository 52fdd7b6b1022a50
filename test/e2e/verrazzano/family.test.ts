import { beforeAll, describe, expect, test } from '@jest/globals';
import { consistently, placedOn, secretData, until, untilGone, untilReady, useFleet } from '../../support/index.js';
import { configMap, crd, objectOf, secret } from '../../support/objects.js';
import { namesIn, uidOf, untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const placement = placedOn('paris');
const MANAGED = { 'verrazzano-managed': 'true' };
const USERS = 'verrazzano.io/mc-app-configs';

const hubKind = (kind: string, name: string, spec: object, metadata?: object) =>
  objectOf('clusters.verrazzano.io/v1alpha1', kind, name, { metadata, spec: { placement, ...spec } });
const componentSpec = (image: string) => ({ workload: { kind: 'Workload', spec: { image } } });
const component = (name: string, image = 'web:1') =>
  objectOf('core.oam.dev/v1alpha2', 'Component', name, { spec: componentSpec(image) });
const wrappedComponent = (name: string, image: string) =>
  hubKind('MultiClusterComponent', name, { template: { spec: componentSpec(image) } });
const application = (name: string, components: string[], spec: object = {}) =>
  hubKind('MultiClusterApplicationConfiguration', name, {
    template: { spec: { components: components.map((componentName) => ({ componentName })) } },
    ...spec,
  });
const project = (name: string, namespaces: string[], template: object = {}, spec: object = {}) =>
  hubKind('VerrazzanoProject', `verrazzano-mc/${name}`, {
    template: { namespaces: namespaces.map((each) => ({ metadata: { name: each } })), ...template },
    ...spec,
  });
const BINDINGS = ['admin', 'verrazzano-project-admin', 'verrazzano-project-monitor', 'view'];

beforeAll(async () => {
  const crds = ['Component', 'ApplicationConfiguration'].map((kind) =>
    crd(kind, { group: 'core.oam.dev', versions: ['v1alpha2'] }),
  );
  await Promise.all([hub, paris].flatMap((cluster) => crds.map((each) => cluster.apply(each))));
  await hub.createNamespace('verrazzano-mc');
});

describe('components and applications', () => {
  test.concurrent('a shared Secret stays for an application that is held', async () => {
    await hub.apply(secret('held-shared', { k: 'v' }));
    const [first, second] = ['held-a', 'held-b'].map((name) => application(name, [], { secrets: ['held-shared'] }));
    for (const each of [second, first]) await untilReady(hub, await hub.apply(each));
    const uid = await uidOf(paris, secret('held-shared', {}));
    await hub.patch(second, { spec: { suspend: true, placement: placedOn('lima') } });
    await untilReason(hub, second, 'paris', 'Suspended');
    await hub.delete(first);
    await untilGone(hub, first);
    expect(await uidOf(paris, secret('held-shared', {}))).toBe(uid);
  });

  test.concurrent('a field of a shared Component that one application ignores is ignored by all', async () => {
    await hub.apply(component('tuned'));
    const policy = { ignoreFields: ['/spec/workload/spec/image'] };
    const users = [application('tuned-a', ['tuned'], { policy }), application('tuned-b', ['tuned'])];
    for (const each of users) await untilReady(hub, await hub.apply(each));
    await until(paris, component('tuned'), { metadata: { labels: { [USERS]: 'tuned-a_tuned-b' } } });
    await paris.patch(component('tuned'), { spec: componentSpec('web:9') });
    await consistently(async () => expect((await paris.get(component('tuned'))).spec).toEqual(componentSpec('web:9')));
  });

  test.concurrent('a project that is refused inherits nothing from one that is deleted', async () => {
    const real = await hub.apply(project('rightful', ['coveted']));
    await untilReady(hub, real);
    const pretender = await hub.apply({ ...project('x', ['coveted']), metadata: { name: 'pretender' } });
    await untilReason(hub, pretender, 'paris', 'NotAllowed');
    await hub.delete(real);
    await untilGone(hub, real);
    expect(await paris.list('RoleBinding/coveted')).toEqual([]);
  });

  test.concurrent("a Component takes its wrapper's name, and succeeds once it is written", async () => {
    const metadata = { name: 'ignored', namespace: 'ignored', labels: { app: 'web' }, annotations: { note: 'x' } };
    const template = { metadata, spec: componentSpec('web:1') };
    const owner = await hub.apply(hubKind('MultiClusterComponent', 'wrapped', { template }, { labels: { own: 'x' } }));
    await untilReason(hub, owner, 'paris', 'Applied', 'OAM Component created');
    const copy = await until(paris, component('wrapped'), {
      metadata: { labels: { app: 'web', ...MANAGED }, annotations: { note: 'x' } },
      spec: template.spec,
    });
    expect(copy.metadata.labels.own).toBeUndefined();

    await paris.patchStatus(component('wrapped'), { conditions: [{ type: 'Ready', status: 'False' }] });
    await untilReason(
      hub,
      await hub.apply(wrappedComponent('wrapped', 'web:2')),
      'paris',
      'Applied',
      'OAM Component updated',
    );
    await hub.delete(owner);
    await untilGone(paris, copy);
  });

  test.concurrent('what two applications share follows the hub, and stays until the last is gone', async () => {
    const shared = [component('shared'), secret('shared')];
    for (const each of [...shared, secret('single')]) await hub.apply(each);
    const first = await hub.apply(application('first', ['shared'], { secrets: ['shared', 'single'] }));
    await untilReason(hub, first, 'paris', 'Applied', 'OAM Application Configuration created');
    const uids = await Promise.all(shared.map((each) => uidOf(paris, each)));
    const untilUsedBy = async (users: string) => {
      const labels = { ...MANAGED, 'verrazzano.io/managed-cluster': 'paris', [USERS]: users };
      for (const [index, each] of shared.entries())
        await until(paris, each, { metadata: { uid: uids[index], labels } });
    };
    const second = await hub.apply(application('second', ['shared'], { secrets: ['shared'] }));
    await untilUsedBy('first_second');

    await hub.apply(secret('shared', { key: 'renewed' }));
    await hub.apply(component('shared', 'web:2'));
    await until(paris, secret('shared'), { data: secretData({ key: 'renewed' }) });
    await until(paris, component('shared'), { spec: componentSpec('web:2') });
    for (const owner of [first, second]) await untilReady(hub, owner);

    await hub.delete(first);
    await untilGone(hub, first);
    await untilUsedBy('second');
    expect(await paris.get(secret('single'))).toBeUndefined();

    await untilReady(hub, await hub.apply(application('second', ['shared'])));
    expect(await paris.get(secret('shared'))).toBeUndefined();
    await hub.delete(second);
    await untilGone(paris, component('shared'));
    for (const each of shared) expect(await hub.get(each)).toBeDefined();
  });

  test.concurrent('two applications that come and go together leave nothing behind', async () => {
    await hub.apply(secret('together'));
    const owners = ['left', 'right'].map((name) => application(name, [], { secrets: ['together'] }));
    await Promise.all(owners.map(async (owner) => untilReady(hub, await hub.apply(owner))));
    await until(paris, secret('together'), { metadata: { labels: { [USERS]: 'left_right' } } });

    await Promise.all(owners.map((owner) => hub.delete(owner)));
    for (const owner of owners) await untilGone(hub, owner);
    expect(await paris.get(secret('together'))).toBeUndefined();
  });

  test.concurrent('a missing Secret or Component is named, and awaited', async () => {
    const owner = await hub.apply(application('incomplete', ['late'], { secrets: ['late'] }));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'Secret default/late');
    await hub.apply(secret('late'));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'Component default/late');
    expect(await paris.get('ApplicationConfiguration/default/incomplete')).toBeUndefined();
    await hub.apply(component('late'));
    await untilReady(hub, owner);
  });

  test.concurrent('a MultiClusterComponent takes the place of a carried Component, and gives it back', async () => {
    await hub.apply(component('either', 'carried'));
    const owner = await hub.apply(application('either', ['either']));
    await untilReady(hub, owner);
    const metadata = { uid: await uidOf(paris, component('either')) };

    const wrapper = await hub.apply(wrappedComponent('either', 'wrapped'));
    await until(paris, component('either'), { metadata, spec: componentSpec('wrapped') });
    for (const each of [owner, wrapper]) await untilReady(hub, each);
    await hub.delete(wrapper);
    await until(paris, component('either'), { metadata, spec: componentSpec('carried') });
  });

  test.concurrent('an application moves to local and back, and the originals are not touched', async () => {
    const originals = [await hub.apply(component('moving')), await hub.apply(secret('moving'))];
    const copy = 'ApplicationConfiguration/default/moving';
    for (const [name, here, there] of [
      ['paris', paris, hub],
      ['local', hub, paris],
      ['paris', paris, hub],
    ] as const) {
      await untilReady(
        hub,
        await hub.apply(application('moving', ['moving'], { secrets: ['moving'], placement: placedOn(name) })),
      );
      await until(here, copy, { metadata: { labels: MANAGED } });
      expect(await there.get(copy)).toBeUndefined();
      for (const original of originals) expect(await hub.get(original)).toEqual(original);
    }
  });

  test.concurrent('a member without OAM is told apart', async () => {
    const owner = wrappedComponent('no-oam', 'web:1');
    owner.spec.placement = placedOn('paris', 'tokyo');
    await untilReason(hub, await hub.apply(owner), 'tokyo', 'Rejected', 'does not serve Component');
    await untilReason(hub, owner, 'paris', 'Applied');
  });

  test.concurrent('what Verrazzano left is adopted, and its finalizer on the hub stays', async () => {
    const left = await paris.apply<any>(configMap('kube-system/left', { key: 'old' }, { labels: MANAGED }));
    const finalizers = ['multiclusterconfigmap.verrazzano.io'];
    const owner = await hub.apply(
      hubKind('MultiClusterConfigMap', 'kube-system/left', { template: { data: { key: 'new' } } }, { finalizers }),
    );
    await until(paris, left, { metadata: { uid: left.metadata.uid }, data: { key: 'new' } });

    await hub.delete(owner);
    await untilGone(paris, left);
    await until(hub, owner, { metadata: { finalizers } });
  });
});

describe('projects', () => {
  const denyAll = (namespace: string) => ({ metadata: { name: 'deny', namespace }, spec: { podSelector: {} } });

  test.concurrent(
    'namespaces, bindings and policies reach the hub too, and only the namespaces outlive it',
    async () => {
      await paris.createNamespace('old', { team: 'shop' });
      await paris.createNamespace('verrazzano-system', { 'istio-injection': 'disabled' });
      await paris.apply(
        objectOf('networking.k8s.io/v1', 'NetworkPolicy', 'old/foreign', { spec: { podSelector: {} } }),
      );
      const security = { projectAdminSubjects: [{ kind: 'User', name: 'ann' }] };
      const owner = await hub.apply(project('shop', ['old', 'new'], { security, networkPolicies: [denyAll('old')] }));
      const { status } = await untilReady(hub, owner);

      expect(status.clusters).toMatchObject(
        ['local', 'paris'].map((name) => ({ name, message: 'VerrazzanoProject created' })),
      );
      await until(paris, 'Namespace/old', {
        metadata: { labels: { ...MANAGED, team: 'shop', 'istio-injection': 'disabled' } },
      });
      await until(hub, 'Namespace/new', { metadata: { labels: { ...MANAGED, 'istio-injection': 'enabled' } } });
      for (const cluster of [hub, paris]) {
        expect(await namesIn(cluster, 'RoleBinding/new')).toEqual(BINDINGS);
        await until(cluster, 'RoleBinding/old/admin', {
          roleRef: { name: 'admin' },
          subjects: security.projectAdminSubjects,
        });
        await until(cluster, 'RoleBinding/old/view', {
          subjects: [{ kind: 'Group', name: 'verrazzano-project-shop-monitors' }],
        });
        await until(cluster, 'NetworkPolicy/old/deny');
      }
      expect(await tokyo.get('Namespace/new')).toBeUndefined();

      await hub.delete(owner);
      await untilGone(hub, owner);
      expect(await namesIn(paris, 'NetworkPolicy/old')).toEqual(['foreign']);
      for (const cluster of [hub, paris]) {
        expect(await namesIn(cluster, 'RoleBinding/old')).toEqual([]);
        await until(cluster, 'Namespace/new', { metadata: { labels: MANAGED }, status: { phase: 'Active' } });
      }
    },
  );

  test.concurrent("Verrazzano's unlabelled role bindings need Adopt", async () => {
    await paris.createNamespace('inherited', MANAGED);
    const roleRef = { kind: 'ClusterRole', name: 'view' };
    const binding = await paris.apply<any>(
      objectOf('rbac.authorization.k8s.io/v1', 'RoleBinding', 'inherited/view', { roleRef }),
    );
    await untilReason(
      hub,
      await hub.apply(project('inherited', ['inherited'])),
      'paris',
      'Conflict',
      'RoleBinding inherited/view',
    );

    await untilReady(hub, await hub.apply(project('inherited', ['inherited'], {}, { policy: { existing: 'Adopt' } })));
    await until(paris, binding, { metadata: { uid: binding.metadata.uid }, subjects: [{ kind: 'Group' }] });
  });

  test.concurrent('a namespace belongs to one project', async () => {
    await untilReady(hub, await hub.apply(project('senior', ['contested'])));
    const junior = await hub.apply(project('junior', ['contested'], { networkPolicies: [denyAll('contested')] }));
    await untilReason(hub, junior, 'paris', 'Conflict', 'belongs to VerrazzanoProject/verrazzano-mc/senior');
    await until(paris, 'RoleBinding/contested/admin', { subjects: [{ name: 'verrazzano-project-senior-admins' }] });
    expect(await namesIn(paris, 'NetworkPolicy/contested')).toEqual([]);
  });

  test.concurrent.each<[string, any, RegExp]>([
    [
      'misplaced',
      { ...project('misplaced', ['misplaced']), metadata: { name: 'misplaced' } },
      /only in namespace verrazzano-mc/,
    ],
    [
      'reaching',
      project('reaching', ['reaching'], { networkPolicies: [denyAll('default')] }),
      /NetworkPolicy deny is not in/,
    ],
  ])('a %s project delivers nothing', async (name, owner, message) => {
    await untilReason(hub, await hub.apply(owner), 'paris', 'NotAllowed', message);
    for (const cluster of [hub, paris]) expect(await cluster.get(`Namespace/${name}`)).toBeUndefined();
  });

  test.concurrent('a project with no namespace is refused', async () => {
    await expect(hub.apply(project('empty', []))).rejects.toThrow(/namespaces.*at least 1 item/);
  });
});
