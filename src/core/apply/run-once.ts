import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';
import { fieldAt, isTrue } from '../health/observed.js';

/** Jobs have the first, and JobSets, Kubeflow's and Ray's jobs and Argo's Workflows have one of them. */
const TTL_FIELDS = ['spec.ttlSecondsAfterFinished', 'spec.runPolicy.ttlSecondsAfterFinished', 'spec.ttlStrategy'];

/** Kubernetes clears these away some time after they have succeeded. */
const COLLECTED = new Set(['/Pod', 'certificates.k8s.io/CertificateSigningRequest']);

export type Ending = 'succeeded' | 'failed';
/** `interrupted`: it was seen to be deleted before it had finished. */
export type CopyState = 'delivered' | 'interrupted' | Ending;

/** Whether the object asks to be deleted once it has finished. */
function hasTtl(object: KubeObject): boolean {
  return TTL_FIELDS.some((field) => (fieldAt(object, field) ?? undefined) !== undefined);
}

/** Any Job may, since a policy on the member can give it a TTL. */
export function mayEnd(object: KubeObject): boolean {
  return hasTtl(object) || COLLECTED.has(groupKindOf(object)) || groupKindOf(object) === 'batch/Job';
}

/** How an object has ended, if it is one whose deletion afterwards is no drift. */
export function endingOf(live: KubeObject): Ending | undefined {
  const phase = fieldAt(live, 'status.phase') ?? fieldAt(live, 'status.jobStatus');
  const has = (...words: string[]): boolean =>
    words.some(
      (word) => isTrue(live, word) || (typeof phase === 'string' && phase.toLowerCase() === word.toLowerCase()),
    );
  // An evicted Pod has failed too, and is to be created again.
  if (has('Failed', 'Error')) return hasTtl(live) ? 'failed' : undefined;
  const isCollected = hasTtl(live) || COLLECTED.has(groupKindOf(live));
  return isCollected && has('Complete', 'Completed', 'Succeeded', 'Approved') ? 'succeeded' : undefined;
}

/** How an object that is gone has ended. One with a TTL that went while nobody watched is taken to have succeeded. */
export function endingWhenGone(wanted: KubeObject, state: CopyState = 'delivered'): Ending | undefined {
  if (state === 'delivered') return hasTtl(wanted) ? 'succeeded' : undefined;
  return state === 'interrupted' ? undefined : state;
}
