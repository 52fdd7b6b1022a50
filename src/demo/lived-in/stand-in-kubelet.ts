import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Cluster } from '../cluster.js';
import { hasEnded, statusOf, type Pod, type PodStatus } from './pod-status.js';

export const NODE_NAME = 'node-1';

const RETRY_MS = 500;

/** Plays the scheduler and the kubelet of a cluster with one Node. It starts no container. */
export class StandInKubelet {
  private readonly stopped = new AbortController();
  private running?: Promise<void>;

  constructor(private readonly cluster: Cluster) {}

  async start(): Promise<void> {
    const labels = { 'kubernetes.io/hostname': NODE_NAME, 'kubernetes.io/os': 'linux' };
    await this.cluster.request('POST', '/api/v1/nodes?fieldManager=kubelet', {
      metadata: { name: NODE_NAME, labels },
      status: { conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady' }] },
    });
    this.running = this.run();
  }

  async close(): Promise<void> {
    this.stopped.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopped;
    while (!signal.aborted) {
      try {
        for await (const { type, object } of this.cluster.watch<Pod>('/api/v1/pods', signal)) {
          if (type === 'ADDED' || type === 'MODIFIED') await this.sync(object).catch(ignoreOutdated);
        }
      } catch {
        // A new watch begins with every pod, so it makes up for whatever failed.
        if (!signal.aborted) await sleep(RETRY_MS);
      }
    }
  }

  /** Takes one step. Its write brings the event for the next. */
  private async sync(pod: Pod): Promise<void> {
    const { namespace, name, uid, deletionGracePeriodSeconds } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const report = (status: PodStatus): Promise<unknown> =>
      this.cluster.request(
        'PATCH',
        `${path}/status?fieldManager=kubelet`,
        { metadata: { uid }, status },
        { 'content-type': 'application/strategic-merge-patch+json' },
      );

    if (deletionGracePeriodSeconds) {
      // A Job keeps its finalizer on a pod until the pod has ended.
      if (!hasEnded(pod)) await report({ phase: 'Failed', conditions: [{ type: 'Ready', status: 'False' }] });
      await this.cluster.request('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
    } else if (deletionGracePeriodSeconds === 0 || hasEnded(pod) || pod.spec.schedulingGates?.length) {
      return;
    } else if (!pod.spec.nodeName) {
      await this.cluster.request('POST', `${path}/binding`, { metadata: { name, uid }, target: { name: NODE_NAME } });
    } else {
      const status = statusOf(pod, new Date().toISOString());
      if (summaryOf(status) !== summaryOf(pod.status)) await report(status);
    }
  }
}

function summaryOf({ phase, conditions, containerStatuses }: PodStatus): string {
  const ready = conditions?.find(({ type }) => type === 'Ready')?.status;
  return JSON.stringify([phase, ready, containerStatuses?.map(({ image }) => image)]);
}

/** The pod has gone, been replaced or moved on since the event, and a later event says so. */
function ignoreOutdated(error: unknown): void {
  if (!(error instanceof ApiError && [404, 409, 422].includes(error.status))) throw error;
}
