import { Injectable } from '@nestjs/common';
import { connectionIdOf } from '../../clusters/registry.js';
import { RedisLink } from '../../queue/redis-link.js';
import type { Sample } from '../../telemetry/metrics.js';
import { HubSide } from '../context.js';
import { Lane } from './lane.js';

/** Keeps a lane running for each member that the coordinator gives to this replica. */
@Injectable()
export class Lanes {
  private readonly lanes = new Map<string, Lane>();

  constructor(
    private readonly hub: HubSide,
    private readonly redis: RedisLink,
  ) {
    const { coordinator, registry, desired, records, messages } = hub;
    const reportAgain = (): void => this.lanes.forEach((lane) => lane.reportAgain());
    coordinator.on('change', () => this.adjust());
    registry.on('change', (name) => this.memberChanged(name));
    desired.on('change', (key, members) => {
      for (const [name, lane] of this.lanes) if (members?.has(name) ?? true) lane.session?.ownerChanged(key);
    });
    desired.on('touch', (key) => this.lanes.forEach((lane) => lane.session?.checkApprovals(key)));
    registry.on('touch', (name) => this.lanes.get(name)?.session?.checkApprovals());
    records.on('owed', (clusterId, key) => {
      for (const { session } of this.lanes.values()) if (session?.memory.clusterId === clusterId) session.wake(key);
    });
    messages.on('message', ({ type }) => void (type === 'reportAgain' && reportAgain()));
    redis.on('recovered', reportAgain);
    this.exposeMetrics();
  }

  /** Tells the coordinator which lanes there are. */
  announce(): void {
    this.hub.coordinator.setLanes(this.hub.registry.all().map(({ member }) => member.name));
  }

  private memberChanged(name: string): void {
    const { registry, queues, metrics } = this.hub;
    if (!registry.get(name)) {
      void queues.forget(name, { erase: this.lanes.has(name) });
      metrics.forgetCluster(name);
    }
    this.announce();
    this.adjust();
    this.lanes.get(name)?.memberChanged();
  }

  private adjust(): void {
    const { coordinator, registry } = this.hub;
    for (const [name, lane] of this.lanes) {
      const registration = registry.get(name);
      if (coordinator.holds(name) && registration && connectionIdOf(registration) === lane.identity) continue;
      lane.close();
      this.lanes.delete(name);
    }
    for (const name of coordinator.heldLanes) {
      const registration = registry.get(name);
      if (registration && !this.lanes.has(name)) this.lanes.set(name, new Lane(this.hub, registration));
    }
  }

  private exposeMetrics(): void {
    const { metrics, queues, settings } = this.hub;
    const perLane = (name: string, help: string, read: (lane: Lane) => number | undefined): void =>
      metrics.gauge(name, help, ['cluster'], () =>
        [...this.lanes].flatMap(([cluster, lane]): Sample[] => {
          const value = read(lane);
          return value === undefined ? [] : [[{ cluster }, value]];
        }),
      );
    perLane('fleetcast_member_reachable', '1 while the member answers.', (lane) =>
      Number(lane.state().state === 'reachable'),
    );
    perLane('fleetcast_copies', 'Copies on the member.', (lane) => lane.state().counts?.copies);
    perLane(
      'fleetcast_strays',
      'Copies that nothing wants and Fleetcast may not delete.',
      (lane) => lane.state().counts?.strays,
    );
    perLane('fleetcast_deletions_held', 'Deletions that wait for approval.', (lane) => {
      const { counts } = lane.state();
      return counts && (counts.held?.copies ?? 0);
    });
    perLane('fleetcast_contested_copies', 'Copies whose repairs keep being undone.', (lane) =>
      lane.session?.memory.countContested(),
    );
    metrics.gauge('fleetcast_paused', '1 while all delivery is paused.', [], () => [[{}, Number(settings.paused)]]);
    metrics.gauge('fleetcast_redis_up', '1 while Redis can be used.', [], () => [[{}, Number(!this.redis.problem)]]);
    metrics.gauge(
      'fleetcast_queue_depth',
      'Jobs in the lane: due, or waiting for a retry.',
      ['cluster', 'state'],
      async () => {
        const depths = await Promise.allSettled(
          [...this.lanes.keys()].map(async (cluster): Promise<Sample[]> => {
            const depth = await queues.depth(cluster);
            return Object.entries(depth).map(([state, jobs]) => [{ cluster, state }, jobs]);
          }),
        );
        return depths.flatMap((depth) => (depth.status === 'fulfilled' ? depth.value : []));
      },
    );
  }
}
