import type { KubeObject } from '../../api/kubernetes.js';
import { listAt, fieldAt } from '../health/observed.js';

/** A Secret or ConfigMap in the namespace of the object that names it. */
export interface ObjectReference {
  kind: 'Secret' | 'ConfigMap';
  name: string;
  /** The object works without it. */
  optional: boolean;
  /** `container`: by env, envFrom, a volume or a projected volume. `pull`: for images. `controller`: anything else. */
  use: 'container' | 'pull' | 'controller';
}

export type ReferenceRule = (object: KubeObject) => ObjectReference[];

/** The reference whose name is at a dotted path, if there is one. `optional` is a sibling of the name. */
export function referenceAt(
  holder: unknown,
  path: string,
  kind: ObjectReference['kind'],
  use: ObjectReference['use'] = 'controller',
): ObjectReference[] {
  const name = fieldAt(holder, path);
  if (typeof name !== 'string' || name === '') return [];
  return [{ kind, name, optional: fieldAt(holder, path.replace(/\w+$/, 'optional')) === true, use }];
}

function readByContainers(holders: unknown[], secretPath: string, configMapPath: string): ObjectReference[] {
  return holders.flatMap((holder) => [
    ...referenceAt(holder, secretPath, 'Secret', 'container'),
    ...referenceAt(holder, configMapPath, 'ConfigMap', 'container'),
  ]);
}

/** Where a volume names the credentials of its storage driver. */
const DRIVER_SECRETS = ['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos']
  .map((driver) => `${driver}.secretRef.name`)
  .concat('azureFile.secretName', 'csi.nodePublishSecretRef.name');

/** The rule for a kind that has the spec of a pod at this dotted path. */
export function podSpecAt(path: string): ReferenceRule {
  return (object) => {
    const within = (holders: unknown[], list: string): unknown[] => holders.flatMap((holder) => listAt(holder, list));
    const pod = [fieldAt(object, path)];
    const containers = ['initContainers', 'containers', 'ephemeralContainers'].flatMap((list) => within(pod, list));
    const volumes = within(pod, 'volumes');
    return [
      ...readByContainers(within(containers, 'env'), 'valueFrom.secretKeyRef.name', 'valueFrom.configMapKeyRef.name'),
      ...readByContainers(within(containers, 'envFrom'), 'secretRef.name', 'configMapRef.name'),
      ...readByContainers(volumes, 'secret.secretName', 'configMap.name'),
      ...readByContainers(within(volumes, 'projected.sources'), 'secret.name', 'configMap.name'),
      ...volumes.flatMap((volume) => DRIVER_SECRETS.flatMap((field) => referenceAt(volume, field, 'Secret'))),
      ...within(pod, 'imagePullSecrets').flatMap((entry) => referenceAt(entry, 'name', 'Secret', 'pull')),
    ];
  };
}

export const ingressCertificates: ReferenceRule = (object) =>
  listAt(object, 'spec.tls').flatMap((entry) => referenceAt(entry, 'secretName', 'Secret'));
