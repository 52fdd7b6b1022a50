import type { KubeObject } from '../../api/kubernetes.js';
import {
  conditionOf,
  HEALTHY,
  isTrue,
  listAt,
  numberAt,
  progressing,
  unhealthy,
  fieldAt,
  type Health,
} from '../health/observed.js';
import { boundClaim } from './health-storage.js';

/** Assesses an object whose status is not known to be of an earlier generation. */
export type HealthRule = (object: KubeObject) => Health;

/** Reasons for a waiting container that seldom clear without a change. */
const STUCK_CONTAINER = new Set<unknown>([
  'CrashLoopBackOff',
  'CreateContainerConfigError',
  'CreateContainerError',
  'ErrImageNeverPull',
  'ImagePullBackOff',
  'InvalidImageName',
]);

export function job(object: KubeObject): Health {
  const failure = ['Failed', 'FailureTarget'].find((type) => isTrue(object, type));
  if (failure) return unhealthy('it failed', conditionOf(object, failure));
  if (isTrue(object, 'Complete')) return HEALTHY;
  return progressing(fieldAt(object, 'spec.suspend') === true ? 'it is suspended' : 'it has not completed');
}

export function pod(object: KubeObject): Health {
  const phase = fieldAt(object, 'status.phase');
  if (phase === 'Succeeded') return HEALTHY;
  const containers = [...listAt(object, 'status.initContainerStatuses'), ...listAt(object, 'status.containerStatuses')];
  const about = (container: unknown, summary: string, state: string): Health =>
    unhealthy(`container ${String(fieldAt(container, 'name'))} ${summary}`, fieldAt(container, state));
  if (phase === 'Failed') {
    const failed = containers.find((container) => numberAt(container, 'state.terminated.exitCode') !== 0);
    if (!failed || fieldAt(object, 'status.reason')) return unhealthy('it failed', object.status);
    return about(failed, `exited with code ${numberAt(failed, 'state.terminated.exitCode')}`, 'state.terminated');
  }
  const stuck = containers.find((container) => STUCK_CONTAINER.has(fieldAt(container, 'state.waiting.reason')));
  if (stuck) return about(stuck, 'cannot run', 'state.waiting');
  if (isTrue(object, 'Ready')) return HEALTHY;
  const scheduled = conditionOf(object, 'PodScheduled');
  if (scheduled?.status === 'False') return progressing('it is not scheduled', scheduled);
  return progressing('it is not ready', conditionOf(object, 'Ready'));
}

export function persistentVolumeClaim(object: KubeObject): Health {
  const phase = fieldAt(object, 'status.phase');
  if (phase === 'Lost') return unhealthy('its volume is lost');
  return phase === 'Bound' ? boundClaim(object) : progressing('it is not bound to a volume');
}

export function service(object: KubeObject): Health {
  if (fieldAt(object, 'spec.type') !== 'LoadBalancer') return HEALTHY;
  return listAt(object, 'status.loadBalancer.ingress').length > 0
    ? HEALTHY
    : progressing('its load balancer has no address');
}

export function customResourceDefinition(object: KubeObject): Health {
  const names = conditionOf(object, 'NamesAccepted');
  if (names?.status === 'False') return unhealthy('its names are not accepted', names);
  if (isTrue(object, 'Established')) return HEALTHY;
  return progressing('it is not established', conditionOf(object, 'Established'));
}

export function namespace(object: KubeObject): Health {
  return fieldAt(object, 'status.phase') === 'Terminating' ? progressing('it is being deleted') : HEALTHY;
}

/** The operator's message is in the first condition that is False, if any. */
function firstComplaint(object: KubeObject): unknown {
  return listAt(object, 'status.conditions').find((condition) => fieldAt(condition, 'status') === 'False');
}

export function httpBootConfig(object: KubeObject): Health {
  const state = fieldAt(object, 'status.state');
  if (state === 'Ready') return HEALTHY;
  if (state !== 'Error') return progressing('its state is not Ready yet');
  const complaint = firstComplaint(object);
  if (complaint) return unhealthy('its state is Error', complaint);
  // The operator records no message, and has only this cause.
  const message = 'its state is Error: its ignition Secret cannot be read, or has no key "ignition"';
  return { state: 'Unhealthy', message, quotesNothing: true };
}

export function spark(object: KubeObject): Health {
  const [reason, message] = ['failureReason', 'failureMessage'].map((field) => fieldAt(object.status, field));
  if (reason || message) return unhealthy('it failed', { reason, message });
  if (fieldAt(object, 'status.ready') !== true) return progressing('it is not ready');
  return fieldAt(object, 'status.dataSecretName') ? HEALTHY : progressing('it names no data Secret yet');
}

export function installationOutput(object: KubeObject): Health {
  const phase = fieldAt(object, 'status.phase');
  if (phase === 'Succeeded') return HEALTHY;
  const words = firstComplaint(object) ?? listAt(object, 'status.conditions').at(-1);
  if (phase === 'Failed') return unhealthy('its phase is Failed', words);
  return progressing(typeof phase === 'string' && phase ? `its phase is ${phase}` : 'it has no phase yet');
}

/** For a kind with no rule of its own. `Ready=False` may be temporary: only `Stalled` is a failure. */
export function byConventions(object: KubeObject): Health {
  const [stalled, reconciling, ready] = ['Stalled', 'Reconciling', 'Ready'].map((type) => conditionOf(object, type));
  if (stalled?.status === 'True') return unhealthy('it is stalled', stalled);
  if (ready?.status === 'False') return progressing('it is not ready', ready);
  if (reconciling?.status === 'True') return progressing('it is reconciling', reconciling);
  if (ready?.status === 'True') return HEALTHY;
  const undecided = ready ?? [stalled, reconciling].find((condition) => condition?.status === 'Unknown');
  return undecided ? progressing(`${undecided.type} is unknown`, undecided) : HEALTHY;
}
