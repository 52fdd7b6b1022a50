import type { Repairs } from '../../core/drift/contest.js';
import { type CopyState, endingOf } from '../../core/apply/run-once.js';
import type { Finding, DeletionOrder, RestartMarks } from '../../core/model/model.js';
import type { SyncResult } from '../../core/status/reports.js';
import { BrakeMemory } from '../prune/brake-memory.js';
import { type LiveCopy, objectOf } from '../cache/copy-cache.js';

/** How long a finished deletion is remembered, for a write that was delayed on its way and lands after it. */
const ORDER_MEMORY_MS = 10 * 60_000;

/** What a lane remembers of one wanted copy. */
export interface CopyMemory {
  /** The content and the object that were last seen in step. */
  digest?: string;
  uid?: string;
  restart?: RestartMarks;
  /** Someone else's object is there, so look before trying to create. */
  occupied?: boolean;
  /** A refusal that the same request would get again. */
  refused?: { request: string; finding: Finding };
  /** When it was last taken back from another writer with our hub id. */
  takenBackAt?: number;
  repairs?: Repairs;
  /** The state in which a dry run showed that a difference is a webhook's doing. */
  mutated?: string;
  /** What last became of it, if it is an object that ends. */
  state?: CopyState;
}

export interface OwnerMemory {
  uid: string | undefined;
  copies: Map<string, CopyMemory>;
  result?: SyncResult;
  /** The last sync action that was carried out. */
  syncRequest?: string;
  /** The stamp whose delivery time has been measured. */
  measured?: string;
  retries: number;
  /** When the queued retry is due, by `performance.now()`. */
  retryAt: number;
  /** When the owner was first seen to be deleting. */
  deletingSince?: number;
  /** How many of its copies were contested in its last sync. */
  contested?: number;
}

/** What a lane remembers of one cluster across reconnects. Losing it costs requests, and nothing else. */
export class LaneMemory {
  /** By owner: the keys of its strays. */
  readonly strays = new Map<string, string[]>();
  readonly brake = new BrakeMemory();

  private readonly owners = new Map<string, OwnerMemory>();
  private readonly orders = new Map<string, { order: DeletionOrder; until: number }>();

  constructor(
    readonly clusterId: string,
    /** The member was another cluster before, so what status says of it no longer holds. */
    readonly rebuilt: boolean,
  ) {}

  peek(key: string): OwnerMemory | undefined {
    return this.owners.get(key);
  }

  ownerKeys(): string[] {
    return [...this.owners.keys(), ...this.strays.keys(), ...this.brake.tickets.keys()];
  }

  /** An owner that was created again starts afresh. */
  of(key: string, uid: string | undefined): OwnerMemory {
    const known = this.owners.get(key);
    if (known && known.uid === uid) return known;
    const fresh = { uid, copies: new Map(), retries: 0, retryAt: 0 };
    this.owners.set(key, fresh);
    return fresh;
  }

  forget(key: string): void {
    this.owners.delete(key);
  }

  /** The last state of an object that ends says whether it is to be created again. */
  noteDeleted(copy: LiveCopy, missed: boolean): void {
    const memory = this.owners.get(copy.marks?.owner ?? '')?.copies.get(copy.key);
    if (!memory?.state || memory.uid !== copy.uid) return;
    memory.state = endingOf(objectOf(copy)) ?? (missed ? memory.state : 'interrupted');
  }

  countContested(): number {
    return this.owners.values().reduce((sum, { contested = 0 }) => sum + contested, 0);
  }

  /** Queued retries are gone when Redis is. */
  forgetRetries(): void {
    for (const owner of this.owners.values()) [owner.retries, owner.retryAt] = [0, 0];
  }

  rememberOrder(order: DeletionOrder): void {
    const now = performance.now();
    this.orders.delete(order.owner);
    this.orders.set(order.owner, { order, until: now + ORDER_MEMORY_MS });
    for (const [key, { until }] of this.orders) {
      if (until > now) break;
      this.orders.delete(key);
    }
  }

  /** For an owner that a restore has brought back. */
  forgetOrder(key: string, uid: string): void {
    if (this.orders.get(key)?.order.uid === uid) this.orders.delete(key);
  }

  ordersFor(key: string): DeletionOrder[] {
    const known = this.orders.get(key);
    return known && known.until > performance.now() ? [known.order] : [];
  }
}
