import { setTimeout as sleep } from 'node:timers/promises';
import { LOCAL } from '../../api/v1alpha1/member-cluster.js';
import { MemberConnection } from '../../clusters/connection.js';
import { connectionIdOf, type Registration } from '../../clusters/registry.js';
import { isSameJson } from '../../core/model/json.js';
import type { MemberReport, Message } from '../../core/status/reports.js';
import { log, messageOf } from '../../telemetry/log.js';
import type { HubSide } from '../context.js';
import { LaneMemory } from './memory.js';
import { Session } from './session.js';

const HEARTBEAT_MS = 5000;
const COUNTS_DELAY_MS = 500;

/** Everything that this replica does for one member. */
export class Lane {
  readonly identity: string;
  session: Session | undefined;

  private readonly name: string;
  private readonly connection: MemberConnection;
  private readonly heartbeat: NodeJS.Timeout;
  private memory: LaneMemory | undefined;
  private countsTimer: NodeJS.Timeout | undefined;
  private holdsTimer: NodeJS.Timeout | undefined;
  private lastReport: MemberReport | undefined;
  private caughtUp = false;
  private closed = false;

  constructor(
    private readonly hub: HubSide,
    private readonly registration: Registration,
  ) {
    this.name = registration.member.name;
    this.identity = connectionIdOf(registration);
    this.connection = new MemberConnection(hub.hub, registration, hub.settings, () => this.update());
    this.heartbeat = setInterval(() => this.report({ always: true }), HEARTBEAT_MS);
    // Without a zero before it, Prometheus would not see the first restart as an increase.
    hub.metrics.restarts.inc({ cluster: this.name }, 0);
    void this.catchUp();
  }

  close(): void {
    this.closed = true;
    clearInterval(this.heartbeat);
    clearTimeout(this.countsTimer);
    clearTimeout(this.holdsTimer);
    this.connection.close();
    this.session?.close();
  }

  state(): MemberReport {
    return { ...this.connection.reachability, registration: this.identity, counts: this.session?.counts() };
  }

  memberChanged(): void {
    const running = this.session;
    this.update();
    if (running && running === this.session) running.memberChanged();
  }

  reportAgain(): void {
    this.report({ always: true });
    this.session?.resync();
  }

  /**
   * The replica that ran this lane before may have known more than our caches do. After one catch-up they are at
   * least as new as anything it wrote, and they never go back, so no later write can put back older content.
   */
  private async catchUp(): Promise<void> {
    while (!this.closed && !this.caughtUp) {
      try {
        await this.hub.freshness.catchUp();
        this.caughtUp = true;
      } catch (error) {
        if (!this.closed)
          log.warn({ cluster: this.name }, `The lane waits, as the hub cannot be read: ${messageOf(error)}`);
        await sleep(1000);
      }
    }
    this.update();
  }

  private update(): void {
    if (this.closed) return;
    const { endpoint, reachability } = this.connection;
    const { clusterId } = reachability;
    // The leader gives each cluster to one registration.
    const granted = this.name === LOCAL || clusterId === this.hub.registry.get(this.name)?.status.clusterId;
    const active = this.caughtUp && granted && endpoint !== undefined && clusterId !== undefined;
    if (!active || this.session?.endpoint !== endpoint || this.session.memory.clusterId !== clusterId) {
      this.session?.close();
      this.session = undefined;
    }
    if (active && !this.session) {
      const formerId = this.memory?.clusterId ?? this.registration.status.clusterId ?? clusterId;
      if (this.memory?.clusterId !== clusterId) this.memory = new LaneMemory(clusterId, formerId !== clusterId);
      const hooks = {
        send: (message: Message) => this.send(message),
        onCounts: () => this.reportSoon(),
        onHolds: () => this.reportHolds(),
      };
      this.session = new Session(this.hub, this.name, endpoint, this.memory, hooks);
    }
    this.report();
  }

  private reportSoon(): void {
    this.countsTimer ??= setTimeout(() => {
      this.countsTimer = undefined;
      this.report();
    }, COUNTS_DELAY_MS);
  }

  /** Many holds change together, and one report is enough for them. */
  private reportHolds(): void {
    this.holdsTimer ??= setTimeout(() => {
      this.holdsTimer = undefined;
      this.report();
    });
  }

  private report({ always = false } = {}): void {
    const report = this.state();
    if (!always && isSameJson(report, this.lastReport)) return;
    this.lastReport = report;
    this.send({ type: 'member', member: this.name, report });
  }

  private send(message: Message): void {
    const { coordinator, messages } = this.hub;
    if (!this.closed && coordinator.holds(this.name)) messages.publish(message, { localOnly: coordinator.isLeader });
  }
}
