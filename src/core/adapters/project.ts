import type { z } from 'zod';
import type { KubeObject } from '../../api/kubernetes.js';
import { LOCAL } from '../../api/v1alpha1/member-cluster.js';
import type { verrazzanoProjectSpec } from '../../api/v1alpha1/verrazzano.js';
import type { Finding, Owner } from '../model/model.js';
import { MANAGED, VERRAZZANO } from './wrappers.js';

/** A project makes namespaces and grants roles, so the right to create one is tied to one namespace. */
const PROJECT_NAMESPACE = 'verrazzano-mc';
const RBAC = 'rbac.authorization.k8s.io';

type Template = z.infer<typeof verrazzanoProjectSpec>['template'];

function problemOf({ namespaces, networkPolicies = [] }: Template, owner: Owner): Finding | undefined {
  if (owner.namespace !== PROJECT_NAMESPACE) {
    return { reason: 'NotAllowed', message: `A VerrazzanoProject is honoured only in namespace ${PROJECT_NAMESPACE}` };
  }
  const listed = new Set(namespaces.map(({ metadata }) => metadata.name));
  const outside = networkPolicies.find(({ metadata }) => !listed.has(metadata.namespace))?.metadata;
  if (!outside) return undefined;
  return {
    reason: 'NotAllowed',
    message: `NetworkPolicy ${outside.name} is not in a namespace that the project lists`,
  };
}

function bindingsOf({ security }: Template, project: string, namespace: string): KubeObject[] {
  const groups = [
    { given: security?.projectAdminSubjects, group: 'admins', roles: ['verrazzano-project-admin', 'admin'] },
    { given: security?.projectMonitorSubjects, group: 'monitors', roles: ['verrazzano-project-monitor', 'view'] },
  ];
  return groups.flatMap(({ given, group, roles }) =>
    roles.map((role) => ({
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name: role, namespace },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: given?.length ? given : [{ kind: 'Group', name: `verrazzano-project-${project}-${group}` }],
    })),
  );
}

export function adaptProject({ template }: { template: Template }, owner: Owner): Partial<Owner> {
  const namespaces = template.namespaces.map(({ metadata, spec }) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { ...metadata, name: metadata.name ?? '', labels: { ...MANAGED, ...metadata.labels } },
    spec,
  }));
  const policies = (template.networkPolicies ?? []).map(({ metadata, spec }) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { ...metadata, name: metadata.name ?? '' },
    spec,
  }));
  const bindings = namespaces.flatMap(({ metadata }) => bindingsOf(template, owner.name, metadata.name));
  return {
    problem: problemOf(template, owner),
    placement: { ...owner.placement, names: [...owner.placement.names, LOCAL] },
    manifests: [...namespaces, ...policies, ...bindings],
    ...VERRAZZANO,
    templateNoun: 'VerrazzanoProject',
    claimsNamespaces: true,
    inheritedLabel: { from: 'verrazzano-system', label: 'istio-injection', fallback: 'enabled' },
  };
}
