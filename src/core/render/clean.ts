import { groupKindOf, isSecret, type KubeObject, type Labels } from '../../api/kubernetes.js';
import { LAST_APPLIED_ANNOTATION, MARK_PREFIX, PRUNE_ANNOTATION, RESTARTED_ANNOTATION } from '../../api/marks.js';
import { fieldOf, filterEntries, isObject, type JsonObject, mergePatch, replaceAt } from '../model/json.js';
import { POD_ANNOTATIONS } from '../restart/restart.js';

export const TRACKING_MARK = new RegExp(
  '^(argocd\\.argoproj\\.io|(kustomize|helm)\\.toolkit\\.fluxcd\\.io|(meta\\.)?helm\\.sh|' +
    'controller\\.cert-manager\\.io|reconcile\\.external-secrets\\.io)/|^app\\.kubernetes\\.io/instance$',
);
/** Labels and annotations in which a cluster's own controllers keep their state. */
export const CONTROLLER_MARK = new RegExp(
  [
    '(deployment|pv|endpoints|control-plane\\.alpha|node\\.alpha|volumes)\\.kubernetes\\.io/.*',
    'volume\\.(beta\\.)?kubernetes\\.io/(storage-provisioner|storage-resizer|selected-node|provisioner-deletion-.*)',
    'deprecated\\.daemonset\\.template\\.generation',
    '(batch\\.kubernetes\\.io/)?(controller-uid|job-name)',
    'batch\\.kubernetes\\.io/(job-tracking|job-completion-index|cronjob-scheduled-timestamp)',
    'kubernetes\\.io/(service-account\\.uid|legacy-token-.*|limit-ranger)',
    'autoscaling\\.alpha\\.kubernetes\\.io/(conditions|current-metrics)',
    'ingress\\.kubernetes\\.io/(backends|(https-)?(forwarding-rule|target-proxy)|url-map|ssl-cert)',
    'cloud\\.google\\.com/neg-status',
    'metallb\\.(universe\\.tf|io)/ip-allocated-from-pool',
    '(field\\.cattle\\.io/publicEndpoints|cattle\\.io/status|lifecycle\\.cattle\\.io/.*)',
    'openshift\\.io/(sa\\.scc\\..*|internal-registry-pull-secret-ref)',
    'service\\.(alpha|beta)\\.openshift\\.io/serving-cert-signed-by',
    'kopf\\.zalando\\.org/.*',
  ]
    .map((key) => `^${key}$`)
    .join('|'),
);

function without(items: unknown, drop: (item: unknown) => boolean): unknown[] | null {
  return Array.isArray(items) ? items.filter((item) => !drop(item)) : null;
}

function eachOf(items: unknown, change: (item: unknown) => unknown): unknown[] | null {
  return Array.isArray(items) ? items.map(change) : null;
}

const isTokenVolume = (item: unknown): boolean => String(fieldOf(item, 'name')).startsWith('kube-api-access-');

function withoutTokenMounts(containers: unknown): unknown[] | null {
  return eachOf(containers, (container) =>
    mergePatch(container, { volumeMounts: without(fieldOf(container, 'volumeMounts'), isTokenVolume) }),
  );
}

const JOB_LABELS = Object.fromEntries(
  ['controller-uid', 'job-name'].flatMap((name) => [name, `batch.kubernetes.io/${name}`]).map((key) => [key, null]),
);

/** Per kind, a merge patch that removes what the hub allocated. */
const ALLOCATED: Record<string, (object: KubeObject, spec: JsonObject) => JsonObject> = {
  '/Service': (_, spec) => ({
    spec: {
      clusterIP: spec.clusterIP === 'None' ? 'None' : null,
      clusterIPs: null,
      ipFamilies: null,
      healthCheckNodePort: null,
      ports: eachOf(spec.ports, (port) => mergePatch(port, { nodePort: null })),
    },
  }),
  '/PersistentVolumeClaim': () => ({ spec: { volumeName: null } }),
  '/PersistentVolume': () => ({ spec: { claimRef: null } }),
  '/Namespace': () => ({ spec: null }),
  '/ServiceAccount': ({ metadata, imagePullSecrets }) => ({
    secrets: null,
    // OpenShift makes one for each ServiceAccount, for its own registry.
    imagePullSecrets: without(imagePullSecrets, (entry) =>
      String(fieldOf(entry, 'name')).startsWith(`${metadata.name}-dockercfg-`),
    ),
  }),
  '/Secret': (object) =>
    object.type === 'kubernetes.io/service-account-token'
      ? { data: { token: null, 'ca.crt': null, namespace: null } }
      : {},
  '/Pod': (_, spec) => ({
    spec: {
      nodeName: null,
      // Admission works these out from the cluster's own classes, and refuses a Pod that brings others.
      priority: null,
      preemptionPolicy: null,
      overhead: null,
      ephemeralContainers: null,
      volumes: without(spec.volumes, isTokenVolume),
      containers: withoutTokenMounts(spec.containers),
      initContainers: withoutTokenMounts(spec.initContainers),
    },
  }),
  'batch/Job': (_, spec) =>
    spec.manualSelector ? {} : { spec: { selector: null, template: { metadata: { labels: JOB_LABELS } } } },
  'rbac.authorization.k8s.io/ClusterRole': (object) => (object.aggregationRule ? { rules: null } : {}),
};

/** A hub object without what ties it to the hub. */
export function detach(object: KubeObject): KubeObject {
  const isOwn = (key: string, value: string): boolean =>
    !TRACKING_MARK.test(key) &&
    !CONTROLLER_MARK.test(key) &&
    !(key === 'app.kubernetes.io/managed-by' && value === 'Helm') &&
    // On other kinds, such as an Ingress, these are the user's requests to cert-manager.
    !(isSecret(object) && key.startsWith('cert-manager.io/'));
  const { name, namespace, labels = {}, annotations = {} } = object.metadata;
  const patch = ALLOCATED[groupKindOf(object)]?.(object, isObject(object.spec) ? object.spec : {});
  const metadata = {
    name,
    namespace,
    labels: filterEntries(labels, isOwn),
    annotations: filterEntries(annotations, isOwn),
  };
  // A restart on the hub is not one on the members, where the annotation has a writer of its own.
  const unrestarted = replaceAt(object, [...POD_ANNOTATIONS, RESTARTED_ANNOTATION], undefined);
  return withoutServerFields({ ...(mergePatch(unrestarted, patch ?? {}) as KubeObject), metadata });
}

const SERVER_METADATA = new Set([
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
]);

function withoutMarks(map: unknown): Labels | undefined {
  if (!isObject(map)) return (map ?? undefined) as undefined;
  const keep = (key: string): boolean =>
    key !== LAST_APPLIED_ANNOTATION && (key === PRUNE_ANNOTATION || !key.startsWith(MARK_PREFIX));
  const rest = filterEntries(map as Labels, keep);
  return Object.keys(rest).length > 0 ? rest : undefined;
}

/** Drops what only a server or Fleetcast may set, so that an exported object works and no mark can be forged. */
export function withoutServerFields(object: KubeObject): KubeObject {
  const metadata = {
    ...object.metadata,
    labels: withoutMarks(object.metadata.labels),
    annotations: withoutMarks(object.metadata.annotations),
  };
  return {
    ...(filterEntries(object, (field, value) => field !== 'status' && value !== undefined) as KubeObject),
    metadata: filterEntries<unknown>(metadata, (field, value) => !SERVER_METADATA.has(field) && value !== undefined),
  } as unknown as KubeObject;
}
