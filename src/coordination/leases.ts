import { Injectable } from '@nestjs/common';
import { LEASE } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { HUB_ID_ANNOTATION, LEADER_LEASE } from '../api/marks.js';
import { Settings } from '../config/settings.js';
import { ignoring } from '../kube/errors.js';
import { Hub } from '../kube/hub.js';
import { Informer } from '../kube/informer.js';

export const LEASE_SECONDS = 10;
const LEASE_LABEL = 'fleetcast.io/lease';
const LANES_ANNOTATION = 'fleetcast.io/lanes';
const CLOCK_SKEW_MS = 5000;
const URGENT = { urgent: true, timeoutMs: 4000 };

export interface Lease {
  name: string;
  resourceVersion: string | undefined;
  holder: string | undefined;
  lanes: string[];
  renewTime: string | undefined;
}

function leaseOf(object: KubeObject): Lease {
  const { name, resourceVersion, annotations } = object.metadata;
  const spec = object.spec as { holderIdentity?: string; renewTime?: string } | undefined;
  const lanes = annotations?.[LANES_ANNOTATION]?.split(',').filter(Boolean) ?? [];
  return { name, resourceVersion, holder: spec?.holderIdentity, lanes, renewTime: spec?.renewTime };
}

function renewed({ namespace, hubId }: Settings, lease: Omit<Lease, 'renewTime'>): KubeObject {
  return {
    apiVersion: LEASE.apiVersion,
    kind: LEASE.kind,
    metadata: {
      namespace,
      name: lease.name,
      resourceVersion: lease.resourceVersion,
      labels: { [LEASE_LABEL]: lease.name === LEADER_LEASE ? 'leader' : 'replica' },
      annotations: {
        [HUB_ID_ANNOTATION]: hubId,
        ...(lease.lanes.length > 0 && { [LANES_ANNOTATION]: lease.lanes.join() }),
      },
    },
    spec: {
      holderIdentity: lease.holder,
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    },
  };
}

/** The Leases in Fleetcast's namespace on the hub. */
@Injectable()
export class LeaseStore {
  constructor(
    private readonly hub: Hub,
    private readonly settings: Settings,
  ) {}

  async list(): Promise<Lease[]> {
    const leases: Lease[] = [];
    const options = { ...URGENT, query: { labelSelector: LEASE_LABEL } };
    await this.hub.list(LEASE, this.settings.namespace, options, (object) => leases.push(leaseOf(object)));
    return leases;
  }

  async get(name: string): Promise<Lease | undefined> {
    const object = await this.hub.get(LEASE, { namespace: this.settings.namespace, name }, URGENT);
    return object && leaseOf(object);
  }

  /** Creates or renews a Lease. Returns `undefined` if it exists with another resourceVersion than the one given. */
  async renew(lease: Omit<Lease, 'renewTime'>): Promise<Lease | undefined> {
    const object = await this.hub.apply(LEASE, renewed(this.settings, lease), URGENT).catch(ignoring(409));
    return object && leaseOf(object);
  }

  /** Does nothing if the Lease has another resourceVersion than the one given. */
  async delete(name: string, resourceVersion?: string): Promise<void> {
    const options = { ...URGENT, body: { preconditions: { resourceVersion } } };
    await this.hub.delete(LEASE, { namespace: this.settings.namespace, name }, options).catch(ignoring(409));
  }

  watchReplicas(onChange: (now?: Lease, before?: Lease) => void): { stop(): void } {
    const selection = { namespace: this.settings.namespace, labelSelector: `${LEASE_LABEL}=replica` };
    return new Informer(this.hub, LEASE, { ...selection, keep: leaseOf, onChange });
  }
}

/** When other replicas' Leases expire. Clocks differ, so each counts from when this process saw it renewed. */
export class Expiries {
  private readonly seen = new Map<string, { renewTime: string | undefined; expiresAt: number }>();

  /** Milliseconds that the Lease has left. */
  observe({ name, renewTime }: Lease): number {
    const known = this.seen.get(name);
    if (known && known.renewTime === renewTime) return known.expiresAt - performance.now();
    // A Lease that was already old when we first saw it need not be waited out in full.
    const age = known ? 0 : Math.max(0, Date.now() - Date.parse(renewTime ?? '') - CLOCK_SKEW_MS || 0);
    const left = LEASE_SECONDS * 1000 - age;
    this.seen.set(name, { renewTime, expiresAt: performance.now() + left });
    return left;
  }

  forget(name: string): void {
    this.seen.delete(name);
  }
}
