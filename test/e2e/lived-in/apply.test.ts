import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { PATIENT } from '../../support/fault-scenes.js';
import { base64, eventually, INJECTED, outputOf, runCommand, until, untilGone } from '../../support/index.js';
import { expectLeftAlone, kubectlApply, patchAs, useLivedInFleet } from '../../support/lived-in.js';
import { configMap, crd, custom, deployment, objectOf, podTemplate, secret, workload } from '../../support/objects.js';
import { expectNoWrites, marksOn, uidOf } from '../../support/outcomes.js';
import { writeFiles } from '../../support/remote.js';

const scene = useLivedInFleet();
const { fleet, hub, deliver, write, untilStatus } = scene;
const get = (target: string) => scene.oslo.get<any>(target);
const containerOf = async (namespace: string) =>
  (await get(`Deployment/${namespace}/web`)).spec.template.spec.containers[0];
const web = (container: object, pod: object = {}, spec: object = {}) =>
  deployment('web', { template: podTemplate(container, pod), ...spec });
const service = (ports: object[], spec: object = {}) => objectOf('v1', 'Service', 'web', { spec: { ports, ...spec } });
const account = (name: string, ...names: string[]) =>
  objectOf('v1', 'ServiceAccount', name, { imagePullSecrets: names.map((each) => ({ name: each })) });
const pullSecretsOf = async (target: string) =>
  ((await get(target)).imagePullSecrets ?? []).map(({ name }) => name).sort();
const inNamespace = (namespace: string, rest: string, root = '/api/v1') => `${root}/namespaces/${namespace}/${rest}`;
const webIn = (namespace: string) => inNamespace(namespace, 'deployments/web', '/apis/apps/v1');
const typed = (properties: object) => ({ type: 'object', properties });
const TEXT = { type: 'string' };
const probe = { readinessProbe: { httpGet: { port: 80 } } };

describe('what a server-side apply would refuse', () => {
  test.concurrent.each([
    ['Deployment', 'strategy', 'Recreate'],
    ['StatefulSet', 'updateStrategy', 'OnDelete'],
  ])('a %s changes its defaulted %s in place', async (kind, field, type) => {
    const name = `union-${kind.toLowerCase()}`;
    await deliver(name, { manifests: [workload(kind, 'web')] });
    const uid = await uidOf(scene.oslo, `${kind}/${name}/web`);
    await deliver(name, { manifests: [workload(kind, 'web', { [field]: { type } })] });
    const live = await get(`${kind}/${name}/web`);
    expect([live.metadata.uid, live.spec[field]]).toEqual([uid, { type }]);
    const ours = live.metadata.managedFields.filter(({ manager }) => manager === 'fleetcast');
    expect(ours.map(({ operation }) => operation)).toEqual(['Apply']);
  });

  test.concurrent('a port whose number was edited is put back, alone, and a port that was added stays', async () => {
    await deliver('ports', { manifests: [service([{ name: 'web', port: 80 }])] });
    await patchAs('kubectl-edit', scene.oslo, inNamespace('ports', 'services/web'), [
      { op: 'replace', path: '/spec/ports/0/port', value: 81 },
      { op: 'add', path: '/spec/ports/-', value: { name: 'debug', port: 9000 } },
    ]);
    await until(scene.oslo, 'Service/ports/web', { spec: { ports: [{ port: 80 }, { port: 9000 }] } }, PATIENT);
  });

  test.concurrent('a probe whose handler was swapped is put back', async () => {
    await deliver('handler', { manifests: [web(probe)] });
    const path = '/spec/template/spec/containers/0/readinessProbe';
    await patchAs('kubectl-edit', scene.oslo, webIn('handler'), [
      { op: 'replace', path, value: { tcpSocket: { port: 1 } } },
    ]);
    await eventually(
      async () => expect((await containerOf('handler')).readinessProbe).toHaveProperty('httpGet'),
      PATIENT,
    );
    expect((await containerOf('handler')).readinessProbe).not.toHaveProperty('tcpSocket');
  });

  test.concurrent('repeated keys are delivered as written, repaired, and can be dropped', async () => {
    const env = [
      { name: 'LEVEL', value: 'info' },
      { name: 'LEVEL', value: 'debug' },
    ];
    await deliver('repeats', { manifests: [web({ env })] });
    expect((await containerOf('repeats')).env).toEqual(env);
    const path = '/spec/template/spec/containers/0/env/1/value';
    await patchAs('kubectl-edit', scene.oslo, webIn('repeats'), [{ op: 'replace', path, value: 'trace' }]);
    await eventually(async () => expect((await containerOf('repeats')).env).toEqual(env), PATIENT);
    await deliver('repeats', { manifests: [web({ env: env.slice(0, 1) })] });
    expect((await containerOf('repeats')).env).toEqual(env.slice(0, 1));
    await deliver('repeats', { manifests: [web({})] });
    expect((await containerOf('repeats')).env).toBeUndefined();
  });

  test.concurrent("a chart's blank values and unknown fields are read as Helm reads them", async () => {
    const source = await scene.chart('blanks', {
      'values.yaml': 'note: ""',
      'crds/memos.yaml': crd('Memo', { spec: typed({ note: TEXT, title: TEXT }) }),
      'templates/secret.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  note: {{ .Values.note | b64enc }}',
      'templates/memo.yaml': 'apiVersion: example.com/v1\nkind: Memo\nmetadata: {name: m}\nspec:\n  title: t\n  note:',
      'templates/service.yaml': service([{ port: 80 }], { misplaced: true, selector: null }),
    });
    await deliver('blanks', { source });
    expect((await get('Secret/blanks/db')).data).toEqual({ note: '' });
    expect((await get('Memo/blanks/m')).spec).toEqual({ title: 't' });
    expect((await scene.diff('blanks', { source })).filter(({ action }) => action !== 'Unchanged')).toEqual([]);
  });

  test.concurrent('a manifest with an unknown field is refused, as kubectl refuses it', async () => {
    await write('unknown', { manifests: [service([{ port: 80 }], { misplaced: true })] });
    await untilStatus('unknown', { reason: 'Rejected', message: expect.stringContaining('misplaced') });
  });

  test.concurrent('an entry of managedFields in a version that is gone stops no change', async () => {
    const versions = (...names: string[]) => crd('Gizmo', { versions: names });
    await scene.oslo.apply(versions('v1', 'v1beta1'));
    await deliver('versions', { manifests: [custom('Gizmo', 'g', { size: 1 })] });
    const uid = await uidOf(scene.oslo, 'Gizmo/versions/g');
    const old = inNamespace('versions', 'gizmos/g', '/apis/example.com/v1beta1');
    await patchAs('labeller', scene.oslo, old, { metadata: { labels: { team: 'a' } } });
    await scene.oslo.apply(versions('v1'));
    await eventually(() => expect(scene.oslo.request('GET', old)).rejects.toMatchObject({ status: 404 }));
    await deliver('versions', { manifests: [custom('Gizmo', 'g', { size: 2 })] });
    expect(await get('Gizmo/versions/g')).toMatchObject({
      metadata: { uid, labels: { team: 'a' } },
      spec: { size: 2 },
    });
  });

  test.concurrent('a copy whose managedFields were wiped still loses the fields that are dropped', async () => {
    await deliver('wiped', { manifests: [configMap('c', { a: '1', b: '2' })] });
    await scene.oslo.patch('ConfigMap/wiped/c', { metadata: { managedFields: [{}] } });
    await eventually(async () => expect((await get('ConfigMap/wiped/c')).metadata.managedFields).toBeDefined());
    await deliver('wiped', { manifests: [configMap('c', { a: '1' })] });
    expect((await get('ConfigMap/wiped/c')).data).toEqual({ a: '1' });
  });

  test.concurrent('keys that mean something to JavaScript are keys like any other', async () => {
    const data = JSON.parse('{"__proto__": "a", "constructor": "b", "toString": "c"}');
    await deliver('keys', { manifests: [configMap('c', data), secret('s', data)] });
    await hub.apply({
      apiVersion: 'clusters.verrazzano.io/v1alpha1',
      kind: 'MultiClusterConfigMap',
      metadata: { name: 'keys' },
      spec: { template: { data }, placement: { clusters: [{ name: 'oslo' }] } },
    });
    await until(scene.oslo, 'ConfigMap/default/keys');
    for (const target of ['ConfigMap/keys/c', 'Secret/keys/s', 'ConfigMap/default/keys'])
      expect(Object.keys((await get(target)).data).sort()).toEqual(Object.keys(data));
  });
});

describe('what another controller fills or extends', () => {
  const RBAC = 'rbac.authorization.k8s.io/v1';

  test.concurrent('an aggregated role keeps its rules, also through a change', async () => {
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const part = objectOf(RBAC, 'ClusterRole', 'part', { metadata: { labels: { into: 'whole' } }, rules });
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { into: 'whole' } }] };
    const whole = (labels = {}) =>
      objectOf(RBAC, 'ClusterRole', 'whole', { metadata: { labels }, aggregationRule, rules: [] });
    await deliver('roles', { manifests: [part, whole()] });
    await expectLeftAlone(scene.oslo, { name: 'whole' }, () => until(scene.oslo, 'ClusterRole/whole', { rules }));
    await deliver('roles', { manifests: [part, whole({ a: 'b' })] });
    const { metadata } = await until(scene.oslo, 'ClusterRole/whole', { rules });
    expect(JSON.stringify(metadata.managedFields.find(({ manager }) => manager === 'fleetcast'))).not.toContain(
      'f:rules',
    );
  });

  test.concurrent.each([
    ['empty', '', {}],
    ['newline', 'Cg==', {}],
    ['dummy', base64('dummy'), { 'cert-manager.io/inject-ca-from': 'a/b' }],
  ])('an injected CA stays in place of the %s one', async (word, caBundle, annotations) => {
    const name = `ca-${word}`;
    const ca = base64(scene.oslo.access.credentials.ca);
    const hook = { name: 'a.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'] };
    const clientConfig = { caBundle, service: { name: 'a', namespace: name } };
    const manifest = (timeoutSeconds: number) =>
      objectOf('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
        metadata: { annotations },
        webhooks: [{ ...hook, clientConfig, timeoutSeconds }],
      });
    await deliver(name, { manifests: [manifest(5)] });
    const path = `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${name}`;
    const inject = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: ca }];
    await expectLeftAlone(scene.oslo, { name }, () => patchAs('cainjector', scene.oslo, path, inject));
    await deliver(name, { manifests: [manifest(7)] });
    expect((await get(`ValidatingWebhookConfiguration/${name}`)).webhooks).toMatchObject([
      { timeoutSeconds: 7, clientConfig: { caBundle: ca } },
    ]);
  });

  test.concurrent("a ServiceAccount keeps others' pull secrets beside ours", async () => {
    const [target, path] = ['ServiceAccount/pull/app', inNamespace('pull', 'serviceaccounts/app')];
    await deliver('pull', { manifests: [account('app', 'ours')] });
    const add = [{ op: 'add', path: '/imagePullSecrets/0', value: { name: 'theirs' } }];
    await expectLeftAlone(scene.oslo, { namespace: 'pull' }, () => patchAs('kubectl-patch', scene.oslo, path, add));
    await deliver('pull', { manifests: [account('app', 'newer')] });
    expect(await pullSecretsOf(target)).toEqual(['newer', 'theirs']);
    await patchAs('kubectl-patch', scene.oslo, path, { imagePullSecrets: [{ name: 'theirs' }] });
    await eventually(async () => expect(await pullSecretsOf(target)).toEqual(['newer', 'theirs']));
    await deliver('pull', { manifests: [objectOf('v1', 'ServiceAccount', 'app')] });
    expect(await pullSecretsOf(target)).toEqual(['theirs']);
  });

  test.concurrent('a controller may fill an empty value, a person may not, and nobody may open a policy', async () => {
    const policy = objectOf('networking.k8s.io/v1', 'NetworkPolicy', 'closed', {
      spec: { podSelector: {}, ingress: [] },
    });
    const manifests = (other: string) => [secret('tls', { crt: '', note: '', other }), policy];
    const path = inNamespace('empty', 'secrets/tls');
    await deliver('empty', { manifests: manifests('1') });
    await expectLeftAlone(scene.oslo, { namespace: 'empty' }, () =>
      patchAs('cert-rotator', scene.oslo, path, { data: { crt: base64('filled') } }),
    );
    await patchAs('kubectl-edit', scene.oslo, path, { data: { note: base64('edited') } });
    const closed = inNamespace('empty', 'networkpolicies/closed', '/apis/networking.k8s.io/v1');
    await patchAs('some-operator', scene.oslo, closed, { spec: { ingress: [{}] } });
    await eventually(async () => expect((await get('NetworkPolicy/empty/closed')).spec.ingress).toBeUndefined());
    await deliver('empty', { manifests: manifests('2') });
    expect((await get('Secret/empty/tls')).data).toEqual({ crt: base64('filled'), note: '', other: base64('2') });
  });

  test.concurrent("an exported manifest leaves the controller's annotation to it", async () => {
    const manifest = {
      ...web({}),
      metadata: { name: 'web', annotations: { 'deployment.kubernetes.io/revision': '7' } },
    };
    await deliver('exported', { manifests: [manifest] });
    await expectLeftAlone(scene.oslo, { namespace: 'exported' }, () =>
      until(scene.oslo, 'Deployment/exported/web', {
        metadata: { annotations: { 'deployment.kubernetes.io/revision': '1' } },
      }),
    );
  });

  test.concurrent("a hub's Deployment leaves its replicas to the member's autoscaler", async () => {
    await hub.createNamespace('followed');
    await hub.apply(deployment('followed/web', { replicas: 1 }));
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const spec = { scaleTargetRef, minReplicas: 2, maxReplicas: 3 };
    await write('followed', {
      resources: [{ apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'followed', name: 'web' }],
      manifests: [objectOf('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec })],
    });
    await until(scene.oslo, 'HorizontalPodAutoscaler/followed/web');
    await expectLeftAlone(scene.oslo, { namespace: 'followed', resource: 'deployments', code: 200 }, () =>
      until(scene.oslo, 'Deployment/followed/web', { status: { readyReplicas: 2 } }, PATIENT),
    );
  });

  test.concurrent('an injected sidecar stays, and an ignored field is found in our own container', async () => {
    await scene.oslo.createNamespace('injected', { inject: 'enabled' });
    const policy = { ignoreDifferences: [{ jsonPointers: ['/spec/template/spec/containers/0/image'] }] };
    await deliver('injected', { policy, manifests: [web({ env: [] })] });
    await patchAs('mesh', scene.oslo, webIn('injected'), [
      { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:2' },
      { op: 'add', path: '/spec/template/spec/containers/0', value: { name: 'proxy', image: 'proxy:1' } },
    ]);
    await deliver('injected', {
      policy,
      manifests: [web({ env: [], args: ['a'] }, {}, { strategy: { type: 'Recreate' } })],
    });
    const { containers } = (await get('Deployment/injected/web')).spec.template.spec;
    expect(containers).toMatchObject([
      { name: 'proxy' },
      { name: 'web', image: 'web:2', args: ['a'] },
      INJECTED.container,
    ]);
  });
});

describe('taking over', () => {
  const env = (...names: string[]) => names.map((name) => ({ name, value: name }));
  const first = web({ env: env('A', 'B'), ...probe }, { nodeSelector: { disk: 'ssd' } });
  const policy = { existing: 'Adopt' };
  async function helmInstall(namespace: string, files: Record<string, string>) {
    const folder = fleet.sandbox.newFolder('chart');
    writeFiles(folder, { 'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0', ...files });
    const flags = ['--kubeconfig', scene.oslo.kubeconfigFile, '-n', namespace, '--server-side=false'];
    await outputOf(runCommand('helm', ['install', 'web', folder, ...flags]));
  }

  test.concurrent.each([
    ['kubectl', (name: string) => kubectlApply(scene.oslo, name, first)],
    ['server-side', (name: string) => kubectlApply(scene.oslo, name, first, '--server-side')],
    ['helm', (name: string) => helmInstall(name, { 'templates/web.yaml': JSON.stringify(first) })],
  ])('what %s made loses dropped fields, though its status is written all the time', async (tool, make) => {
    const name = `adopt-${tool}`;
    await scene.oslo.createNamespace(name);
    await make(name);
    let busy = true;
    const writing = (async () => {
      for (let count = 1; busy; count++, await sleep(20))
        await scene.oslo.patchStatus(`Deployment/${name}/web`, {
          collisionCount: 0,
          terminatingReplicas: null,
          conditions: [{ type: 'Noise', status: 'True', message: `${count}` }],
        });
    })();
    try {
      await write(name, { policy, manifests: [first] });
      await until(
        scene.oslo,
        `Deployment/${name}/web`,
        { metadata: { labels: { 'fleetcast.io/hub': 'default' } } },
        PATIENT,
      );
      await write(name, { policy, manifests: [web({ env: env('A') })] });
      await eventually(async () => expect((await containerOf(name)).env).toEqual(env('A')), PATIENT);
    } finally {
      busy = false;
      await writing;
    }
    expect(await containerOf(name)).not.toHaveProperty('readinessProbe');
    expect((await get(`Deployment/${name}/web`)).spec.template.spec).not.toHaveProperty('nodeSelector');
  });

  test.concurrent("what only kubectl's last manifest had goes, as diff says, and what others added stays", async () => {
    await scene.oslo.createNamespace('successor');
    await kubectlApply(scene.oslo, 'successor', secret('s', undefined, { labels: { old: 'hidden-value' } }));
    await patchAs('labeller', scene.oslo, inNamespace('successor', 'secrets/s'), {
      metadata: { labels: { team: 'a' } },
    });
    const spec = { policy, manifests: [secret('s')] };
    const [diff] = await scene.diff('successor', spec);
    expect(diff.action).toBe('Adopt');
    expect(diff.changes.filter(({ wanted }) => wanted === undefined)).toEqual([
      { path: '/metadata/labels/old', live: '[redacted]' },
    ]);
    await deliver('successor', spec);
    const { labels, annotations } = (await get('Secret/successor/s')).metadata;
    expect([labels.old, labels.team]).toEqual([undefined, 'a']);
    expect(annotations).not.toHaveProperty(['kubectl.kubernetes.io/last-applied-configuration']);
  });

  test.concurrent("a chart takes over Helm's release as an upgrade would", async () => {
    await scene.oslo.createNamespace('upgrade');
    await helmInstall('upgrade', { 'templates/web.yaml': JSON.stringify(first) });
    await deliver('upgrade', {
      policy,
      source: await scene.chart('upgrade', { 'templates/web.yaml': web({ env: env('A') }) }),
    });
    expect((await containerOf('upgrade')).env).toEqual(env('A'));
    expect((await get('Deployment/upgrade/web')).metadata.annotations).toHaveProperty(
      ['meta.helm.sh/release-name'],
      'web',
    );
  });

  test.concurrent('diff shows the fields that a recreation would lose', async () => {
    const spec = (value: string) => ({
      policy: { immutable: 'Recreate' },
      manifests: [{ ...configMap('c', { value }), immutable: true }],
    });
    await deliver('recreate', spec('1'));
    await patchAs('labeller', scene.oslo, inNamespace('recreate', 'configmaps/c'), {
      metadata: { labels: { team: 'a' } },
    });
    const [diff] = await scene.diff('recreate', spec('2'));
    expect([diff.action, diff.changes[0]]).toEqual(['Recreate', { path: '/metadata/labels/team', live: '[redacted]' }]);
  });

  test.concurrent('the default ServiceAccount loses our entries, and is not deleted', async () => {
    const target = 'ServiceAccount/chosen/default';
    await scene.oslo.createNamespace('chosen', { pull: 'yes' });
    const uid = await uidOf(scene.oslo, target);
    await scene.oslo.patch(target, { imagePullSecrets: [{ name: 'theirs' }] });
    const placement = { clusters: [{ name: 'oslo' }], namespaceSelector: { matchLabels: { pull: 'yes' } } };
    const spec = { placement, targetNamespace: undefined, policy };
    await deliver('accounts', { ...spec, manifests: [account('default', 'ours')] });
    expect(await pullSecretsOf(target)).toEqual(['ours', 'theirs']);
    const diff = await scene.diff('accounts', { ...spec, manifests: [] });
    expect(diff).toMatchObject([
      { action: 'Orphan', changes: expect.arrayContaining([expect.objectContaining({ live: 'ours' })]) },
    ]);
    await scene.oslo.patch('Namespace/chosen', { metadata: { labels: { pull: null } } });
    await eventually(async () => expect(marksOn(await get(target))).toEqual([]), PATIENT);
    expect([await uidOf(scene.oslo, target), await pullSecretsOf(target)]).toEqual([uid, ['theirs']]);
  });

  test.concurrent('what the API server makes for itself is never deleted', async () => {
    const role = objectOf('rbac.authorization.k8s.io/v1', 'ClusterRole', 'system:basic-user', {
      metadata: { labels: { a: 'b' } },
    });
    const owner = await deliver('bootstrapped', { policy, manifests: [role] });
    await hub.delete(owner);
    await untilGone(hub, owner, PATIENT);
    expect((await get('ClusterRole/system:basic-user')).rules).not.toHaveLength(0);
  });
});

test('a restart writes to none of these copies', async () => {
  await hub.delete('ClusterPropagation/unknown');
  await untilGone(hub, 'ClusterPropagation/unknown');
  const sweeps = () =>
    fleet.service.logs().filter(({ msg, cluster }) => msg === 'Compared every copy' && cluster === 'oslo').length;
  const before = sweeps();
  await expectNoWrites(
    [scene.oslo],
    async () => {
      await fleet.service.restart();
      await eventually(() => sweeps() > before, PATIENT);
    },
    3000,
  );
});
