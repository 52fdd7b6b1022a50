import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';

/** Kubernetes makes these in every namespace. Deleting the ServiceAccount would void the tokens of running pods. */
const IN_EVERY_NAMESPACE = new Set(['/ServiceAccount/default', '/ConfigMap/kube-root-ca.crt']);

export function isInEveryNamespace(object: { apiVersion: string; kind: string; name: string }): boolean {
  return IN_EVERY_NAMESPACE.has(`${groupKindOf(object)}/${object.name}`);
}

/** What the API server makes when it starts, and the cluster needs. */
export function isBootstrapped(object: KubeObject): boolean {
  const { name, namespace, labels = {}, annotations = {} } = object.metadata;
  const kind = groupKindOf(object);
  return (
    labels['kubernetes.io/bootstrapping'] === 'rbac-defaults' ||
    'apf.kubernetes.io/autoupdate-spec' in annotations ||
    'kube-aggregator.kubernetes.io/automanaged' in labels ||
    (kind === '/Service' && namespace === 'default' && name === 'kubernetes') ||
    (kind === 'scheduling.k8s.io/PriorityClass' && name.startsWith('system-'))
  );
}
