interface Container {
  name: string;
  image: string;
}

export interface PodStatus {
  phase: string;
  conditions?: { type: string; status: string; lastTransitionTime?: string }[];
  containerStatuses?: Container[];
}

export interface Pod {
  metadata: { namespace: string; name: string; uid: string; deletionGracePeriodSeconds?: number };
  spec: { nodeName?: string; restartPolicy: string; containers: Container[]; schedulingGates?: unknown[] };
  status: PodStatus;
}

type Outcome = 'running' | 'unpulled' | 'crashing' | 'succeeded' | 'failed';

export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

/**
 * What a kubelet would report, going by the names of the pod's images. The pod gets no IP address, so that the API
 * server never finds an endpoint to call.
 */
export function statusOf({ spec }: Pod, now: string): PodStatus {
  const containers = spec.containers.map((container) => ({
    ...container,
    outcome: outcomeOf(container.image, spec.restartPolicy),
  }));
  const outcomes = containers.map(({ outcome }) => outcome);
  const ready = outcomes.every((outcome) => outcome === 'running') ? 'True' : 'False';
  const conditions = { Initialized: 'True', ContainersReady: ready, Ready: ready };
  return {
    phase: phaseOf(outcomes),
    conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, lastTransitionTime: now })),
    containerStatuses: containers.map(({ name, image, outcome }) => ({
      name,
      image,
      imageID: '',
      ready: outcome === 'running',
      restartCount: outcome === 'crashing' ? 1 : 0,
      state: stateOf(outcome, image, now),
    })),
  };
}

function outcomeOf(image: string, restartPolicy: string): Outcome {
  if (image.includes('typo')) return 'unpulled';
  if (image.includes('crash')) return restartPolicy === 'Always' ? 'crashing' : 'failed';
  return restartPolicy === 'Always' || image.includes('sleep') ? 'running' : 'succeeded';
}

function phaseOf(outcomes: Outcome[]): string {
  if (outcomes.includes('unpulled')) return 'Pending';
  if (outcomes.includes('running') || outcomes.includes('crashing')) return 'Running';
  return outcomes.includes('failed') ? 'Failed' : 'Succeeded';
}

function stateOf(outcome: Outcome, image: string, now: string): object {
  switch (outcome) {
    case 'running':
      return { running: { startedAt: now } };
    case 'unpulled':
      return { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } };
    case 'crashing':
      return { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 10s restarting failed container' } };
    case 'succeeded':
      return { terminated: { reason: 'Completed', exitCode: 0, startedAt: now, finishedAt: now } };
    case 'failed':
      return { terminated: { reason: 'Error', exitCode: 1, startedAt: now, finishedAt: now } };
  }
}
