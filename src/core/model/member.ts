import type { KubeObject } from '../../api/kubernetes.js';
import { SUSPEND_ANNOTATION } from '../../api/marks.js';
import { LOCAL, type MemberClusterSpec } from '../../api/v1alpha1/member-cluster.js';
import { fieldOf } from './json.js';
import type { Member } from './model.js';

/** The hub, while it has no MemberCluster. */
export const UNREGISTERED_LOCAL: Member = {
  name: LOCAL,
  registered: false,
  labels: {},
  values: {},
  suspend: false,
  drain: false,
};

/** Whether an owner or a MemberCluster is suspended, by its spec or by the annotation. */
export function isSuspended({ metadata, spec }: KubeObject): boolean {
  return fieldOf(spec, 'suspend') === true || metadata.annotations?.[SUSPEND_ANNOTATION] === 'true';
}

export function memberOf(object: KubeObject): Member {
  const { name, labels = {} } = object.metadata;
  const { values = {}, drain = false, allowedHubNamespaces } = (object.spec ?? {}) as MemberClusterSpec;
  return { name, registered: true, labels, values, suspend: isSuspended(object), drain, allowedHubNamespaces };
}
