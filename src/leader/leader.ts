import { Injectable } from '@nestjs/common';
import { OWNER_KINDS } from '../api/kinds.js';
import { rolloutStatus } from '../api/v1alpha1/rollout.js';
import { ClusterRecords } from '../clusters/records.js';
import { Registry } from '../clusters/registry.js';
import { Settings } from '../config/settings.js';
import { Coordinator } from '../coordination/coordinator.js';
import { Messages } from '../coordination/messages.js';
import { DesiredState } from '../desired/desired-state.js';
import { History } from '../desired/history.js';
import { OwnerCache } from '../desired/owner-cache.js';
import { Hub } from '../kube/hub.js';
import { JobQueues } from '../queue/job-queues.js';
import { RedisLink } from '../queue/redis-link.js';
import { Metrics, type Sample } from '../telemetry/metrics.js';
import { Planner } from './planner.js';

/** Runs a term while this replica leads. */
@Injectable()
export class Leader {
  private planner: Planner | undefined;

  constructor(
    hub: Hub,
    settings: Settings,
    coordinator: Coordinator,
    private readonly desired: DesiredState,
    owners: OwnerCache,
    history: History,
    registry: Registry,
    records: ClusterRecords,
    queues: JobQueues,
    messages: Messages,
    redis: RedisLink,
    metrics: Metrics,
  ) {
    const askLanes = (): void => this.planner && messages.publish({ type: 'reportAgain' });
    coordinator.on('change', () => {
      if (coordinator.isLeader === (this.planner !== undefined)) return;
      this.planner?.stop();
      const parts = { hub, settings, coordinator, desired, owners, history, registry, records, queues };
      this.planner = coordinator.isLeader ? new Planner(parts) : undefined;
      askLanes();
    });
    redis.on('recovered', askLanes);
    desired.on('change', (key, members) => this.planner?.ownerChanged(key, members));
    desired.on('touch', (key) => this.planner?.ownerTouched(key));
    registry.on('change', (name) => this.planner?.memberChanged(name));
    registry.on('touch', (name) => this.planner?.memberTouched(name));
    messages.on('message', (message) => this.planner?.receive(message));
    metrics.gauge('fleetcast_objects', 'Hub objects by state. Only the leader reports it.', ['kind', 'state'], () =>
      this.objectsByState(),
    );
    metrics.gauge(
      'fleetcast_rollouts',
      'Rollouts by phase. Only the leader reports it.',
      ['phase', 'waiting_for'],
      () => this.rolloutsByPhase(),
    );
  }

  private rolloutsByPhase(): Sample[] {
    if (!this.planner) return [];
    const sample = (phase: string, waitingFor: string | undefined, count: number): Sample => [
      { phase, waiting_for: waitingFor ?? 'Nothing' },
      count,
    ];
    const { phase, waitingFor } = rolloutStatus.shape;
    const zeros = phase.options.flatMap((each) =>
      each === 'Progressing'
        ? waitingFor.unwrap().options.map((what) => sample(each, what, 0))
        : [sample(each, undefined, 0)],
    );
    const rollouts = this.desired.all().flatMap(({ status }) => status?.rollout ?? []);
    return [...zeros, ...rollouts.map((rollout) => sample(rollout.phase, rollout.waitingFor, 1))];
  }

  private objectsByState(): Sample[] {
    if (!this.planner) return [];
    const zeros = OWNER_KINDS.flatMap(({ kind }) =>
      ['Pending', 'Succeeded', 'Failed'].map((state): Sample => [{ kind, state }, 0]),
    );
    const ones = this.desired
      .all()
      .map(({ owner, status }): Sample => [{ kind: owner.kind, state: status?.state ?? 'Pending' }, 1]);
    return [...zeros, ...ones];
  }
}
