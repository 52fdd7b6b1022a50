import { randomBytes } from 'node:crypto';
import { hostname, networkInterfaces } from 'node:os';
import { Injectable } from '@nestjs/common';
import { LEASE } from '../api/kinds.js';
import { LEADER_LEASE } from '../api/marks.js';
import { Settings } from '../config/settings.js';
import { assignLanes } from '../core/placement/lanes.js';
import { plainHash } from '../core/model/marks.js';
import { pathOf } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { Hub } from '../kube/hub.js';
import { Informer } from '../kube/informer.js';
import { EventEmitter } from '../telemetry/events.js';
import { log, messageOf } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { Expiries, type Lease, LEASE_LABEL, LEASE_SECONDS, leaseOf, renewed, REPLICA_PREFIX } from './leases.js';

const RENEW_MS = 2000;
/** Shorter than the Lease, so that this replica stops before another may start. */
const VALID_MS = LEASE_SECONDS * 1000 - 2000;
const URGENT = { urgent: true, timeoutMs: 4000 };

/**
 * Decides which lanes this replica runs and whether it leads. Each replica keeps a Lease that lists the lanes it
 * claims. It starts a lane only after writing its claim and then reading that no living replica has the same one.
 */
@Injectable()
export class Coordinator extends EventEmitter<{ change: [] }> {
  /** Why the last renewal failed. */
  problem: string | undefined = 'This replica has no Lease yet.';

  private readonly process = randomBytes(6).toString('hex');
  private readonly expiries = new Expiries();
  private name = '';
  private ownVersion: string | undefined;
  private lanes: readonly string[] = [];
  private peers: Lease[] = [];
  private held = new Set<string>();
  private leading = false;
  private validUntil = 0;
  private watch: Informer<Lease> | undefined;
  private round: Promise<void> | undefined;
  private again = false;
  private timer: NodeJS.Timeout | undefined;
  private lapseTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly settings: Settings,
    metrics: Metrics,
  ) {
    super();
    metrics.gauge('fleetcast_leader', '1 on the replica that plans and writes status.', [], () => [
      [{}, Number(this.isLeader)],
    ]);
    metrics.gauge('fleetcast_lanes', 'Lanes that this replica runs.', [], () => [[{}, this.heldLanes.length]]);
  }

  /** Read from the clock, so a process that was paused knows it before any timer has fired. */
  private get valid(): boolean {
    return performance.now() < this.validUntil;
  }

  get isLeader(): boolean {
    return this.leading && this.valid;
  }

  get heldLanes(): string[] {
    return this.valid ? [...this.held] : [];
  }

  holds(lane: string): boolean {
    return this.valid && this.held.has(lane);
  }

  /** The replica that runs a lane, as of the last reading of the Leases. */
  holderOf(lane: string): string | undefined {
    return this.holds(lane) ? this.name : this.peers.find(({ lanes }) => lanes.includes(lane))?.name;
  }

  /** `address` is where this process listens. A restarted process gets the same name, and so its lanes back at once. */
  async start(address: string): Promise<void> {
    const host = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map((a) => a.address));
    this.name = `${REPLICA_PREFIX}${plainHash([hostname(), host.sort(), address], 12)}`;
    this.watch = new Informer(this.hub, LEASE, {
      namespace: this.settings.namespace,
      labelSelector: `${LEASE_LABEL}=replica`,
      keep: leaseOf,
      onChange: (now, before): void => {
        if ((now ?? before)?.name === this.name) return;
        if (now) this.expiries.observe(now);
        else if (before) this.expiries.forget(before.name);
        if (now?.lanes.join() !== before?.lanes.join()) this.wake();
      },
    });
    this.wake();
    await this.round;
  }

  setLanes(lanes: readonly string[]): void {
    if (lanes.join() === this.lanes.join()) return;
    this.lanes = lanes;
    this.wake();
  }

  /** Gives everything up, so that the other replicas take over at once. */
  async stop(): Promise<void> {
    if (!this.watch) return;
    this.watch.stop();
    this.watch = undefined;
    clearTimeout(this.timer);
    await this.round;
    clearTimeout(this.lapseTimer);
    this.validUntil = 0;
    this.take(new Set(), false);
    await this.remove({ name: this.name }).catch(() => undefined);
  }

  private wake(): void {
    if (!this.watch) return;
    this.again = true;
    clearTimeout(this.timer);
    this.round ??= this.runRounds().then((pauseMs) => {
      this.round = undefined;
      if (this.watch) this.timer = setTimeout(() => this.wake(), this.again ? 0 : pauseMs);
    });
  }

  private async runRounds(): Promise<number> {
    try {
      let pauseMs = RENEW_MS;
      while (this.again && this.watch) {
        this.again = false;
        pauseMs = await this.runRound();
      }
      this.problem = undefined;
      return pauseMs;
    } catch (error) {
      const problem = `This replica cannot renew its Lease on the hub: ${messageOf(error)}.`;
      if (problem !== this.problem) log.warn(problem);
      this.problem = problem;
      this.again = false;
      return 500;
    }
  }

  private async runRound(): Promise<number> {
    const claims = this.claims();
    this.take(this.held.intersection(claims), this.leading);
    await this.renew(claims);

    const leases: Lease[] = [];
    const options = { ...URGENT, query: { labelSelector: LEASE_LABEL } };
    await this.hub.list(LEASE, this.settings.namespace, options, (object) => leases.push(leaseOf(object)));
    const others = leases.filter(({ name }) => name.startsWith(REPLICA_PREFIX) && name !== this.name);
    this.peers = others.filter((lease) => this.expiries.observe(lease) > 0);
    const leading = await this.lead(leases.find(({ name }) => name === LEADER_LEASE));

    const next = this.claims();
    if (this.valid && this.watch) this.take(claims.intersection(next), leading);
    if (next.symmetricDifference(claims).size > 0) this.again = true;
    for (const dead of others) if (!this.peers.includes(dead)) await this.remove(dead);
    return Math.min(RENEW_MS, ...this.peers.map((lease) => this.expiries.observe(lease) + 10));
  }

  private claims(): Set<string> {
    const assignment = assignLanes(this.lanes, [this.name, ...this.peers.map(({ name }) => name)]);
    const taken = new Set(this.peers.flatMap(({ lanes }) => lanes));
    // A claim made against a lane that we already run loses: its maker reads ours before starting.
    const isFree = (lane: string): boolean => this.holds(lane) || !taken.has(lane);
    return new Set(this.lanes.filter((lane) => assignment.get(lane) === this.name && isFree(lane)));
  }

  private async renew(claims: Set<string>): Promise<void> {
    const { namespace } = this.settings;
    const sentAt = performance.now();
    const lease = { name: this.name, resourceVersion: this.ownVersion, holder: this.process, lanes: [...claims] };
    try {
      this.ownVersion = (await this.hub.apply(LEASE, renewed(this.settings, lease), URGENT)).metadata.resourceVersion;
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
      const current = await this.hub.get(LEASE, { namespace, name: this.name }, URGENT);
      if (current && leaseOf(current).holder !== this.process) {
        this.name = `${REPLICA_PREFIX}${this.process}`;
        this.validUntil = 0;
      }
      this.ownVersion = undefined;
      return this.renew(claims);
    }
    if (!this.valid) this.take(new Set(), false);
    this.validUntil = sentAt + VALID_MS;
    clearTimeout(this.lapseTimer);
    this.lapseTimer = setTimeout(() => this.take(new Set(), false), Math.max(0, this.validUntil - performance.now()));
  }

  /** The leader's Lease is free once its holder is not a living replica. */
  private async lead(lease: Lease | undefined): Promise<boolean> {
    if (this.peers.some(({ name }) => name === lease?.holder)) return false;
    // A stale version creates the Lease if it is absent, and fails if another replica was first.
    const claim = { name: LEADER_LEASE, resourceVersion: lease?.resourceVersion ?? '1', holder: this.name, lanes: [] };
    const written = await this.hub.apply(LEASE, renewed(this.settings, claim), URGENT).catch(ignoring(409));
    return written !== undefined;
  }

  private async remove({ name, resourceVersion }: Partial<Lease>): Promise<void> {
    const path = pathOf(LEASE, { namespace: this.settings.namespace, name });
    await this.hub
      .request('DELETE', path, { ...URGENT, body: { preconditions: { resourceVersion } } })
      .catch(ignoring(404, 409));
  }

  private take(lanes: Set<string>, leading: boolean): void {
    if (leading === this.leading && lanes.symmetricDifference(this.held).size === 0) return;
    if (leading !== this.leading) log.info({ replica: this.name }, leading ? 'Leading' : 'No longer leading');
    this.held = lanes;
    this.leading = leading;
    this.emit('change');
  }
}
