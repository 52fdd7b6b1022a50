import { beforeAll, expect, test } from '@jest/globals';
import { clusterPropagation, eventually, finishRollout, placedOn, untilReady, useFleet } from '../../support/index.js';
import {
  crd,
  custom,
  deployment,
  job,
  objectOf,
  podTemplate,
  secret,
  volumeClaim,
  workload,
} from '../../support/objects.js';
import { expectNoWrites, untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const RBAC = 'rbac.authorization.k8s.io';

const container = {
  ports: [{ containerPort: 80 }, { containerPort: 53, protocol: 'UDP' }, { containerPort: 53, protocol: 'TCP' }],
  env: [
    { name: 'EMPTY', value: '' },
    { name: 'CPUS', valueFrom: { resourceFieldRef: { resource: 'limits.cpu', divisor: 1 } } },
    { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  ],
  args: [],
  resources: { requests: { cpu: 0.5, memory: '1024Mi' }, limits: { cpu: '1000m', memory: '1.5Gi' } },
  readinessProbe: { httpGet: { port: 80 }, initialDelaySeconds: 0 },
  securityContext: { allowPrivilegeEscalation: false },
  volumeMounts: [{ name: 'scratch', mountPath: '/scratch', readOnly: false }],
};
const pod = {
  hostNetwork: false,
  nodeSelector: {},
  imagePullSecrets: [],
  volumes: [{ name: 'scratch', emptyDir: {} }],
};
const template = podTemplate(container, pod);
const gizmoSchema = {
  type: 'object',
  properties: {
    size: { type: 'integer', default: 3 },
    on: { type: 'boolean' },
    parts: {
      type: 'array',
      items: { type: 'object', properties: { name: { type: 'string' }, weight: { type: 'number', default: 1 } } },
    },
  },
};

/** Every one of these is stored differently from how it is written. */
const manifests = [
  deployment('web', { replicas: 2, template, strategy: {} }),
  workload('StatefulSet', 'db', {
    template,
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: volumeClaim('data').spec }],
  }),
  workload('DaemonSet', 'agent', { template }),
  job('migrate', { resources: container.resources }),
  objectOf('batch/v1', 'CronJob', 'report', {
    metadata: { creationTimestamp: null, labels: {} },
    spec: { schedule: '@daily', suspend: false, jobTemplate: { spec: job('report').spec } },
  }),
  objectOf('v1', 'Service', 'web', {
    spec: { type: 'NodePort', clusterIP: '', selector: { app: 'web' }, ports: [{ port: 80, nodePort: 0 }] },
  }),
  objectOf('v1', 'LimitRange', 'limits', {
    spec: { limits: [{ type: 'Container', default: { cpu: 0.5, memory: '512Mi' }, max: { cpu: '2000m' } }] },
  }),
  objectOf('v1', 'ResourceQuota', 'quota', { spec: { hard: { 'limits.cpu': 64, 'limits.memory': '0.5Ti' } } }),
  objectOf('networking.k8s.io/v1', 'NetworkPolicy', 'ingress', {
    spec: { podSelector: {}, ingress: [{ from: [{ podSelector: {} }], ports: [{ port: 80 }] }], egress: [] },
  }),
  objectOf('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 5 },
  }),
  objectOf('v1', 'ServiceAccount', 'web', { automountServiceAccountToken: false, secrets: [] }),
  objectOf(`${RBAC}/v1`, 'ClusterRole', 'Shop:Pod-Reader', {
    rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
  }),
  objectOf(`${RBAC}/v1`, 'RoleBinding', 'system:Shop readers?', {
    roleRef: { kind: 'ClusterRole', name: 'Shop:Pod-Reader', apiGroup: '' },
    subjects: [
      { kind: 'User', name: 'Ann' },
      { kind: 'ServiceAccount', name: 'web', apiGroup: '' },
    ],
  }),
  secret('credentials', { password: 'pässword', empty: '' }),
  objectOf('v1', 'Secret', 'wrapped', { type: '', data: { key: 'b25lIHR3\nbyB0aHJlZQ==' } }),
  objectOf('v1', 'ConfigMap', 'settings', { data: { empty: '' }, binaryData: { blob: 'AAEC' }, immutable: false }),
  crd('Gizmo', { spec: gizmoSchema }),
  custom('Gizmo', 'one', { on: false, parts: [{ name: 'a' }] }),
];

// No controller runs here, so every kind counts as healthy as it is.
const healthChecks = manifests.slice(0, 4).map(({ apiVersion, kind }) => ({ apiVersion, kind, healthy: 'true' }));
const ownerFor = (member: string, drift: string) =>
  clusterPropagation(member, {
    placement: placedOn(member),
    targetNamespace: 'shop',
    manifests,
    healthChecks,
    policy: { drift },
  });
const repairing = ownerFor('paris', 'Repair');
const reporting = ownerFor('tokyo', 'Report');

beforeAll(async () => {
  for (const owner of [repairing, reporting]) await hub.apply(owner);
  for (const owner of [repairing, reporting]) await untilReady(hub, owner);
});

test('what servers normalise, and what others add, causes no write and no Drifted, after a restart too', async () => {
  await expectNoWrites([hub, paris, tokyo], async () => {
    for (const member of [paris, tokyo]) {
      const annotate = (manifest: any) =>
        member.patch(
          { ...manifest, metadata: { ...manifest.metadata, namespace: 'shop' } },
          { metadata: { annotations: { seen: 'yes' } } },
        );
      await Promise.all(manifests.map(annotate));
      await finishRollout(member, 'Deployment/shop/web');
      const sidecar = { op: 'add', path: '/spec/template/spec/containers/0', value: { name: 'proxy', image: 'proxy' } };
      await member.patch('DaemonSet/shop/agent', [sidecar]);
    }
    await fleet.service.restart();
    for (const cluster of ['paris', 'tokyo']) {
      await eventually(async () =>
        expect(await fleet.service.metric('fleetcast_copies', { cluster })).toBe(manifests.length),
      );
    }
  });
  for (const owner of [repairing, reporting]) await untilReady(hub, owner);
});

const CONTAINER = '/spec/template/spec/containers/0';

test.each<[string, string, string, unknown]>([
  ['Deployment/shop/web', 'replace', `${CONTAINER}/image`, 'web:2'],
  ['Deployment/shop/web', 'remove', `${CONTAINER}/securityContext/allowPrivilegeEscalation`, undefined],
  ['Deployment/shop/web', 'replace', '/spec/replicas', 0],
  ['ServiceAccount/shop/web', 'remove', '/automountServiceAccountToken', undefined],
  ['Service/shop/web', 'add', '/spec/selector/track', 'canary'],
  ['NetworkPolicy/shop/ingress', 'add', '/spec/podSelector/matchLabels', { app: 'none' }],
  ['NetworkPolicy/shop/ingress', 'replace', '/spec/ingress/0/from/0', { namespaceSelector: {} }],
  ['ClusterRole/Shop:Pod-Reader', 'add', '/rules/0/verbs/-', 'delete'],
  ['ClusterRole/Shop:Pod-Reader', 'add', '/rules/0/resourceNames', ['one']],
  ['ConfigMap/shop/settings', 'remove', '/data/empty', undefined],
  ['Gizmo/shop/one', 'remove', '/spec/on', undefined],
])('%s: %s %s is repaired, or reported until it is undone', async (target, op, path, value) => {
  const contentOf = ({ metadata, status, ...content }: any) => content;
  const [onParis, onTokyo] = [await paris.get<any>(target), await tokyo.get<any>(target)];
  for (const member of [paris, tokyo]) await member.patch(target, [{ op, path, value }]);

  await eventually(async () => expect(contentOf(await paris.get(target))).toEqual(contentOf(onParis)));
  await untilReason(hub, reporting, 'tokyo', 'Drifted', target.replace('/', ' '));

  await tokyo.patch(
    target,
    Object.entries(contentOf(onTokyo)).map(([field, value]) => ({ op: 'add', path: `/${field}`, value })),
  );
  await finishRollout(tokyo, 'Deployment/shop/web');
  await untilReady(hub, reporting);
});
