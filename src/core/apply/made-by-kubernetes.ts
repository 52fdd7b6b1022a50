import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';
import { fieldOf } from '../model/json.js';

/** Kubernetes makes these in every namespace. Deleting the ServiceAccount would void the tokens of running pods. */
const IN_EVERY_NAMESPACE = new Set(['/ServiceAccount/default', '/ConfigMap/kube-root-ca.crt']);

export function isInEveryNamespace(object: { apiVersion: string; kind: string; name: string }): boolean {
  return IN_EVERY_NAMESPACE.has(`${groupKindOf(object)}/${object.name}`);
}

const DEFAULT_ROLE = /^(system:.*|cluster-admin|admin|edit|view|extension-apiserver-authentication-reader)$/;
const DEFAULT_FLOW =
  /^(system.*|kube-.*|workload-.*|exempt|catch-all|global-default|leader-election|node-high|probes|service-accounts|endpoint-controller)$/;

/** What the API server makes when it starts, and the cluster needs. The name counts too, since people copy the labels. */
export function isBootstrapped(object: KubeObject): boolean {
  const { name, namespace, labels = {}, annotations = {} } = object.metadata;
  const kind = groupKindOf(object);
  return (
    (labels['kubernetes.io/bootstrapping'] === 'rbac-defaults' && DEFAULT_ROLE.test(name)) ||
    ('apf.kubernetes.io/autoupdate-spec' in annotations && DEFAULT_FLOW.test(name)) ||
    ('kube-aggregator.kubernetes.io/automanaged' in labels && !fieldOf(object.spec, 'service')) ||
    (kind === '/Service' && namespace === 'default' && name === 'kubernetes') ||
    (kind === 'scheduling.k8s.io/PriorityClass' && name.startsWith('system-'))
  );
}
