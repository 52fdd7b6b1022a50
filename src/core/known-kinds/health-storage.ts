import type { KubeObject } from '../../api/kubernetes.js';
import { conditionOf, fieldAt, HEALTHY, isTrue, progressing, unhealthy, type Health } from '../health/observed.js';

/** Earlier versions of Kubernetes say `Failed` for `Infeasible`. */
const RESIZE_REFUSED = new Set<unknown>([
  'ControllerResizeFailed',
  'ControllerResizeInfeasible',
  'NodeResizeFailed',
  'NodeResizeInfeasible',
]);

/** Uses what the driver reports. Some drivers never resize, so a request above the capacity proves nothing. */
export function boundClaim(object: KubeObject): Health {
  const errorOf = (...types: string[]): unknown =>
    types.filter((type) => isTrue(object, type)).map((type) => conditionOf(object, type))[0];
  const resizeError = errorOf('ControllerResizeError', 'NodeResizeError');
  const modification = fieldAt(object, 'status.modifyVolumeStatus.status');

  if (RESIZE_REFUSED.has(fieldAt(object, 'status.allocatedResourceStatuses.storage')))
    return unhealthy('its volume cannot be resized', resizeError);
  if (modification === 'Infeasible') return unhealthy('its volume cannot be modified', errorOf('ModifyVolumeError'));
  // The file system grows only once a pod mounts it, which may be never.
  if (resizeError || (isTrue(object, 'Resizing') && !isTrue(object, 'FileSystemResizePending')))
    return progressing('its volume is being resized', resizeError);
  return modification ? progressing('its volume is not modified yet', errorOf('ModifyVolumeError')) : HEALTHY;
}

export function persistentVolume(object: KubeObject): Health {
  if (fieldAt(object, 'status.phase') !== 'Failed') return HEALTHY;
  return unhealthy('it could not be reclaimed', object.status);
}

/** The attacher tries again after an error. */
export function volumeAttachment(object: KubeObject): Health {
  if (fieldAt(object, 'status.attached') === true) return HEALTHY;
  return progressing('it is not attached', fieldAt(object, 'status.attachError'));
}
