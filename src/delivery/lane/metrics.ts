import type { MemberReport } from '../../core/status/reports.js';
import type { JobQueues } from '../../queue/job-queues.js';
import type { Metrics, Sample } from '../../telemetry/metrics.js';
import type { Lane } from './lane.js';

export function exposeLaneMetrics(metrics: Metrics, lanes: ReadonlyMap<string, Lane>, queues: JobQueues): void {
  const perLane = (name: string, help: string, read: (lane: Lane) => number | undefined): void =>
    metrics.gauge(name, help, ['cluster'], () =>
      [...lanes].flatMap(([cluster, lane]): Sample[] => {
        const value = read(lane);
        return value === undefined ? [] : [[{ cluster }, value]];
      }),
    );
  const perCount = (name: string, help: string, read: (counts: NonNullable<MemberReport['counts']>) => number): void =>
    perLane(name, help, ({ session }) => [session?.counts()].map((counts) => counts && read(counts))[0]);
  const depthOf = async (cluster: string): Promise<Sample[]> =>
    Object.entries(await queues.depth(cluster)).map(([state, jobs]) => [{ cluster, state }, jobs]);
  const depths = async (): Promise<Sample[]> =>
    (await Promise.all([...lanes.keys()].map((cluster) => depthOf(cluster).catch(() => [])))).flat();

  perLane('fleetcast_member_reachable', '1 while the member answers.', (lane) => +(lane.state().state === 'reachable'));
  perLane('fleetcast_contested_copies', 'Copies whose repairs keep being undone.', ({ session }) =>
    session?.memory.countContested(),
  );
  perCount('fleetcast_copies', 'Copies on the member.', ({ copies }) => copies);
  perCount('fleetcast_strays', 'Copies that nothing wants and Fleetcast may not delete.', ({ strays }) => strays);
  perCount('fleetcast_deletions_held', 'Deletions that wait for approval.', ({ held }) => held?.copies ?? 0);
  metrics.gauge(
    'fleetcast_queue_depth',
    'Jobs in the lane: due, or waiting for a retry.',
    ['cluster', 'state'],
    depths,
  );
}
