import { podTemplate, selector } from './pods.js';
import { immutable, listOf, mapOf, oneOf, type Shape, type Struct, struct, unionOf } from './shapes.js';
import { annotations, base64, DATA_KEYS, flag, labels, port, portName, protocol, text, word } from './values.js';
import { widgetSpec } from './widget.js';

export interface Kind {
  apiVersion: string;
  kind: string;
  /** Its share of the sequences. */
  weight: number;
  shape: Struct;
}

type Fields = Record<string, Shape>;

const metadata = struct({}, { labels, annotations });
const kind = (apiVersion: string, name: string, weight: number, required: Fields, optional: Fields = {}): Kind => ({
  apiVersion,
  kind: name,
  weight,
  shape: struct({ metadata, ...required }, optional),
});
const ofType = (type: string, optional: Fields = {}) => struct({ type: oneOf(type) }, optional);

const count = oneOf(0, 1, 2);
const named = listOf(struct({ name: word }), ['name']);
const labelSelector = struct(
  {},
  {
    matchLabels: labels,
    matchExpressions: listOf(struct({ key: word, operator: oneOf('In', 'NotIn'), values: listOf(word) })),
  },
);

const externalTrafficPolicy = oneOf('Cluster', 'Local');
const service = struct(
  {
    ports: listOf(struct({ name: portName, port }, { protocol, targetPort: oneOf(8080, 'http') }), ['name', 'port'], {
      key: 'port',
      also: [{ protocol: 'UDP' }],
    }),
  },
  { selector: labels, sessionAffinity: oneOf('None', 'ClientIP'), publishNotReadyAddresses: flag },
  [
    ofType('ClusterIP', { clusterIP: immutable('None', ''), internalTrafficPolicy: oneOf('Cluster', 'Local') }),
    ofType('NodePort', { externalTrafficPolicy }),
    ofType('LoadBalancer', { externalTrafficPolicy, allocateLoadBalancerNodePorts: flag }),
    struct({ type: oneOf('ExternalName'), externalName: oneOf('a.example.com', 'b.example.com') }),
    struct({}),
  ],
);

/** The last member leaves the choice to the server's defaults. */
const strategy = (other: string, rollingUpdate: Fields) =>
  unionOf(ofType('RollingUpdate', { rollingUpdate: struct({}, rollingUpdate) }), ofType(other), struct({}));
const withStrategy = (field: string, shape: Shape, required: Fields, optional: Fields) =>
  struct({ selector, template: podTemplate(), ...required }, optional, [struct({ [field]: shape }), struct({})]);

const maxUnavailable = oneOf(1, 2, '50%');
const deployment = withStrategy(
  'strategy',
  strategy('Recreate', { maxUnavailable, maxSurge: oneOf(0, 1, '25%') }),
  {},
  { replicas: count, minReadySeconds: count, paused: flag },
);
const claimTemplates = immutable([
  { metadata: { name: 'data' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
]);
const statefulSet = withStrategy(
  'updateStrategy',
  strategy('OnDelete', { partition: count }),
  { serviceName: immutable('web') },
  { replicas: count, volumeClaimTemplates: claimTemplates },
);
const daemonSet = withStrategy(
  'updateStrategy',
  strategy('OnDelete', { maxUnavailable }),
  {},
  { minReadySeconds: count },
);
const cronJob = struct(
  {
    schedule: oneOf('0 0 29 2 *', '30 4 29 2 *'),
    jobTemplate: struct({
      spec: struct({ template: podTemplate({ restartPolicy: oneOf('Never', 'OnFailure') }) }, { backoffLimit: count }),
    }),
  },
  { suspend: flag, concurrencyPolicy: oneOf('Allow', 'Forbid'), successfulJobsHistoryLimit: count },
);

const host = oneOf('a.example.com', 'b.example.com', '*.example.com');
const backend = unionOf(
  struct({ service: struct({ name: word, port: unionOf(struct({ number: port }), struct({ name: portName })) }) }),
  struct({ resource: struct({ apiGroup: oneOf('example.com'), kind: oneOf('Bucket'), name: word }) }),
);
const paths = listOf(struct({ path: oneOf('/', '/a', '/b'), pathType: oneOf('Prefix', 'Exact'), backend }), ['path']);
const ingress = struct(
  { rules: listOf(struct({ host }, { http: struct({ paths }) }), ['host']) },
  {
    defaultBackend: backend,
    ingressClassName: word,
    tls: listOf(struct({ hosts: listOf(host) }, { secretName: word })),
  },
);

const peers = listOf(
  unionOf(
    struct({ ipBlock: struct({ cidr: oneOf('192.0.2.0/24', '198.51.100.0/24') }) }),
    struct({ podSelector: labelSelector }),
    struct({ namespaceSelector: labelSelector }),
  ),
);
const policyPorts = listOf(struct({ port }, { protocol }), ['port']);
const networkPolicy = struct(
  { podSelector: labelSelector },
  {
    ingress: listOf(struct({}, { from: peers, ports: policyPorts })),
    egress: listOf(struct({}, { to: peers, ports: policyPorts })),
    policyTypes: listOf(oneOf('Ingress', 'Egress')),
  },
);

const RBAC = 'rbac.authorization.k8s.io';
const rule = struct(
  {
    apiGroups: listOf(oneOf('', 'apps')),
    resources: listOf(oneOf('pods', 'deployments', 'pods/log')),
    verbs: listOf(oneOf('get', 'list', 'watch')),
  },
  { resourceNames: listOf(word) },
);
const subject = struct({ name: word }, {}, [
  struct({ kind: oneOf('ServiceAccount'), namespace: oneOf('shop', 'bank') }),
  struct({ kind: oneOf('User') }, { apiGroup: oneOf(RBAC) }),
  struct({ kind: oneOf('Group') }),
]);

const target = unionOf(
  struct({ type: oneOf('Utilization'), averageUtilization: oneOf(50, 80) }),
  struct({ type: oneOf('AverageValue'), averageValue: oneOf('500m', '0.25') }),
);
const scaling = struct({}, { stabilizationWindowSeconds: oneOf(0, 60), selectPolicy: oneOf('Max', 'Min') });
const autoscaler = struct(
  {
    scaleTargetRef: immutable({ apiVersion: 'apps/v1', kind: 'Deployment', name: 'absent' }),
    maxReplicas: oneOf(3, 5),
  },
  {
    minReplicas: oneOf(1, 2),
    metrics: listOf(struct({ type: oneOf('Resource'), resource: struct({ name: oneOf('cpu', 'memory'), target }) })),
    behavior: struct({}, { scaleUp: scaling, scaleDown: scaling }),
  },
);

const budget = struct(
  {},
  { selector: labelSelector, unhealthyPodEvictionPolicy: oneOf('AlwaysAllow', 'IfHealthyBudget') },
  [struct({ minAvailable: oneOf(0, 1, '50%') }), struct({ maxUnavailable })],
);

const claim = struct(
  {
    accessModes: immutable(['ReadWriteOnce']),
    resources: immutable({ requests: { storage: '1Gi' } }, { requests: { storage: '1024Mi' } }),
  },
  { storageClassName: immutable('', 'fast'), volumeMode: immutable('Filesystem', 'Block') },
);

const amounts = mapOf(['cpu', 'memory'], oneOf('4Gi', '8192Mi', 5e9));
// None of these types limits the objects of other sequences.
const limits = listOf(struct({ type: oneOf('example.com/a', 'example.com/b', 'example.com/c'), max: amounts }), [
  'type',
]);

export const KINDS: Kind[] = [
  kind('v1', 'ConfigMap', 2, {}, { data: mapOf(DATA_KEYS, text), binaryData: mapOf(['bin', 'valueOf'], base64) }),
  kind(
    'v1',
    'Secret',
    2,
    {},
    {
      type: immutable('Opaque', 'example.com/own'),
      data: mapOf(DATA_KEYS, base64),
      stringData: mapOf(DATA_KEYS, text),
    },
  ),
  kind('v1', 'Service', 4, { spec: service }),
  kind('v1', 'ServiceAccount', 1, {}, { imagePullSecrets: named, secrets: named, automountServiceAccountToken: flag }),
  kind('v1', 'PersistentVolumeClaim', 1, { spec: claim }),
  kind('v1', 'LimitRange', 1, { spec: struct({}, { limits }) }),
  // The scope keeps it from holding up the pods of other sequences.
  kind('v1', 'ResourceQuota', 1, { spec: struct({ scopes: immutable(['Terminating']) }, { hard: amounts }) }),
  kind('apps/v1', 'Deployment', 5, { spec: deployment }),
  kind('apps/v1', 'StatefulSet', 2, { spec: statefulSet }),
  kind('apps/v1', 'DaemonSet', 2, { spec: daemonSet }),
  kind('batch/v1', 'CronJob', 1, { spec: cronJob }),
  kind('networking.k8s.io/v1', 'Ingress', 1, { spec: ingress }),
  kind('networking.k8s.io/v1', 'NetworkPolicy', 1, { spec: networkPolicy }),
  kind(`${RBAC}/v1`, 'Role', 1, {}, { rules: listOf(rule) }),
  kind(
    `${RBAC}/v1`,
    'RoleBinding',
    1,
    { roleRef: immutable({ apiGroup: RBAC, kind: 'Role', name: 'absent' }, { kind: 'Role', name: 'absent' }) },
    { subjects: listOf(subject, ['name']) },
  ),
  kind('autoscaling/v2', 'HorizontalPodAutoscaler', 1, { spec: autoscaler }),
  kind('policy/v1', 'PodDisruptionBudget', 1, { spec: budget }),
  kind('example.com/v1', 'Widget', 4, { spec: widgetSpec }),
];
