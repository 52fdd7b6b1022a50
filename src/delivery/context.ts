import { Injectable } from '@nestjs/common';
import type { Schemas } from '../member/schemas.js';
import { ClusterRecords } from '../clusters/records.js';
import { type Registration, Registry } from '../clusters/registry.js';
import { Settings } from '../config/settings.js';
import { Coordinator } from '../coordination/coordinator.js';
import { Messages } from '../coordination/messages.js';
import type { Finding } from '../core/model/model.js';
import { ChartRenders } from '../charts/chart-renders.js';
import { DesiredState, type ResolvedOwner } from '../desired/desired-state.js';
import { DigestKey } from '../coordination/digest-key.js';
import { CacheVerifier } from '../desired/cache-verifier.js';
import type { KubeClient, RequestOptions } from '../kube/client.js';
import type { Discovery } from '../kube/discovery.js';
import { Hub } from '../kube/hub.js';
import { JobQueues } from '../queue/job-queues.js';
import { Metrics } from '../telemetry/metrics.js';
import type { Consumers } from './restart/consumers.js';
import type { CopyCache } from './cache/copy-cache.js';
import type { LaneMemory, OwnerMemory } from './lane/memory.js';
import { LaneScheduler } from './lane/scheduler.js';
import type { StorageClasses } from './cache/storage-classes.js';
import type { Wants } from './render.js';

/** The hub side, as every lane of this replica sees it. */
@Injectable()
export class HubSide {
  constructor(
    readonly hub: Hub,
    readonly settings: Settings,
    readonly coordinator: Coordinator,
    readonly registry: Registry,
    readonly records: ClusterRecords,
    readonly desired: DesiredState,
    readonly charts: ChartRenders,
    readonly freshness: CacheVerifier,
    readonly digestKey: DigestKey,
    readonly queues: JobQueues,
    readonly messages: Messages,
    readonly metrics: Metrics,
    readonly pacer: LaneScheduler,
  ) {}
}

/** One member, while it answers. */
export interface MemberSide {
  name: string;
  client: KubeClient;
  discovery: Discovery;
  schemas: Schemas;
  storageClasses: StorageClasses;
  copies: CopyCache;
  wants: Wants;
  consumers: Consumers;
  memory: LaneMemory;
  /** Creates that are on their way, which count towards the limit of copies. */
  creating: number;
  /** A write got no clear answer, so the cache may lack a copy that exists. */
  inDoubt: boolean;
  /** Queues a sync of another owner. */
  wake(ownerKey: string): void;
  /** The brake has held more deletions here. */
  onHolds(): void;
}

/** When to look again: after a passing fault, for a change that no watch shows, in case someone mends it, or in so many ms. */
export type Requeue = 'soon' | 'poll' | 'slowly' | number;

/** Why one object is not as it should be. */
export interface SyncProblem extends Finding {
  requeue?: Requeue;
}

/** One sync of one owner on one member. */
export interface Pass {
  hub: HubSide;
  member: MemberSide;
  key: string;
  entry: ResolvedOwner | undefined;
  registration: Registration;
  memory: OwnerMemory;
  /** Call before any request about an object. In a pass that only compares, it throws `WorkNeeded`. */
  beginWork(): void;
  /** For every write: it stops the request if the lane was lost or the owner has changed. */
  fence: RequestOptions;
  /** The sync action asked for it: drift that is only reported is repaired, and a failed Job that is gone runs again. */
  forced?: boolean;
}

/** A comparison found a difference, which becomes a job. */
export class WorkNeeded extends Error {}

/** The pass worked from knowledge that no longer holds. */
export class Superseded extends Error {}
