import type { JobQueues } from '../../queue/job-queues.js';
import type { Metrics, Sample } from '../../telemetry/metrics.js';
import type { Lane } from './lane.js';

const GAUGES: [name: string, help: string, read: (lane: Lane) => number | undefined][] = [
  ['fleetcast_member_reachable', '1 while the member answers.', (lane) => Number(lane.state().state === 'reachable')],
  ['fleetcast_copies', 'Copies on the member.', (lane) => lane.session?.counts()?.copies],
  [
    'fleetcast_strays',
    'Copies that nothing wants and Fleetcast may not delete.',
    (lane) => lane.session?.counts()?.strays,
  ],
  [
    'fleetcast_deletions_held',
    'Deletions that wait for approval.',
    (lane) => lane.session?.counts() && (lane.session.memory.brake.waiting()?.copies ?? 0),
  ],
  [
    'fleetcast_contested_copies',
    'Copies whose repairs keep being undone.',
    (lane) => lane.session?.memory.countContested(),
  ],
];

export function exposeLaneMetrics(metrics: Metrics, lanes: ReadonlyMap<string, Lane>, queues: JobQueues): void {
  for (const [name, help, read] of GAUGES) {
    metrics.gauge(name, help, ['cluster'], () =>
      [...lanes].flatMap(([cluster, lane]): Sample[] => {
        const value = read(lane);
        return value === undefined ? [] : [[{ cluster }, value]];
      }),
    );
  }
  const depthOf = async (cluster: string): Promise<Sample[]> =>
    Object.entries(await queues.depth(cluster)).map(([state, jobs]) => [{ cluster, state }, jobs]);
  metrics.gauge(
    'fleetcast_queue_depth',
    'Jobs in the lane: due, or waiting for a retry.',
    ['cluster', 'state'],
    async () => (await Promise.all([...lanes.keys()].map((cluster) => depthOf(cluster).catch(() => [])))).flat(),
  );
}
