import { groupKindOf, groupOf, isBuiltIn } from '../../api/kubernetes.js';

const OTHER_BUILT_IN = 'built-in';
const CUSTOM = 'custom';

const WAVES: string[][] = [
  ['/Namespace', 'apiextensions.k8s.io/CustomResourceDefinition'],
  ['/ResourceQuota', '/LimitRange', '/ServiceAccount', '/Secret', '/ConfigMap', '/PersistentVolume'].concat(
    ['rbac.authorization.k8s.io/Role', 'rbac.authorization.k8s.io/ClusterRole', 'networking.k8s.io/NetworkPolicy'],
    ['scheduling.k8s.io/PriorityClass', 'storage.k8s.io/StorageClass', 'node.k8s.io/RuntimeClass'],
  ),
  ['rbac.authorization.k8s.io/RoleBinding', 'rbac.authorization.k8s.io/ClusterRoleBinding'].concat([
    '/PersistentVolumeClaim',
    '/Service',
    'core.oam.dev/Component',
  ]),
  [OTHER_BUILT_IN],
  // It sends requests to a workload, and serves custom resources.
  ['apiregistration.k8s.io/APIService'],
  // After the workloads, so that they are deleted while the operator that finalizes them still runs.
  [CUSTOM],
  // Last, because they would judge the objects above, through workloads that may not answer yet.
  ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']
    .concat('MutatingAdmissionPolicyBinding', 'ValidatingAdmissionPolicyBinding')
    .map((kind) => `admissionregistration.k8s.io/${kind}`),
];
const WAVE_OF_KIND = new Map(WAVES.flatMap((kinds, wave) => kinds.map((kind) => [kind, wave] as const)));
const [BUILT_IN_WAVE = 0, CUSTOM_WAVE = 0] = [OTHER_BUILT_IN, CUSTOM].map((name) => WAVE_OF_KIND.get(name));

/** A copy that an operator finalizes, such as an Ingress, is deleted with the custom resources, unless it is a workload. */
export function waveOf(kind: { apiVersion: string; kind: string; finalized?: true }): number {
  if (kind.finalized && groupOf(kind.apiVersion) !== 'apps')
    return Math.max(CUSTOM_WAVE, waveOf({ ...kind, finalized: undefined }));
  return WAVE_OF_KIND.get(groupKindOf(kind)) ?? (isBuiltIn(kind) ? BUILT_IN_WAVE : CUSTOM_WAVE);
}

/** Groups items so that what others need comes first. Deletion takes the groups in reverse. */
export function inWaves<T>(items: readonly T[], kindOf: (item: T) => Parameters<typeof waveOf>[0]): T[][] {
  const waves = Map.groupBy(items, (item) => waveOf(kindOf(item)));
  return [...waves].sort(([a], [b]) => a - b).map(([, wave]) => wave);
}
