import { z } from 'zod';
import type { KubeObject } from '../../api/kubernetes.js';
import { FORMAT_ANNOTATION } from '../../api/marks.js';
import type { Inventory } from '../apply/inventory.js';
import { ownerHashOf, plainHash } from './marks.js';
import type { DeletionOrder } from './model.js';

/** The stored form of a cluster's record: ConfigMaps with one JSON value per key. Every later release must read it. */
export const RECORD_LABEL = 'fleetcast.io/cluster-id';
export const RECORD_FORMAT = { [FORMAT_ANNOTATION]: '1' };

const recordedKind = z.object({ apiVersion: z.string(), kind: z.string(), namespace: z.string().optional() });
/** A kind that was delivered. It has a namespace if the credentials cannot list it across the cluster. */
export type RecordedKind = z.infer<typeof recordedKind>;

const order = z.object({
  owner: z.string(),
  uid: z.string(),
  generation: z.number(),
  cluster: z.string(),
  orphan: z.boolean(),
});

const inventory = z.object({ owner: z.string(), copies: z.record(z.string(), z.string()) });

export interface RecordPage {
  clusterId: string;
  kinds: RecordedKind[];
  /** By owner. */
  orders: Map<string, DeletionOrder[]>;
  /** By owner. */
  inventories: Map<string, Inventory>;
  /** Keys that cannot be read, and are ignored. */
  unreadable: string[];
}

export function recordPageOf({ metadata, data = {} }: KubeObject): RecordPage {
  const unreadable: string[] = [];
  const read = <T>(prefix: string, schema: z.ZodType<T>): T[] =>
    Object.entries(data as Record<string, string>).flatMap(([key, text]) => {
      try {
        return key.startsWith(prefix) ? [schema.parse(JSON.parse(text))] : [];
      } catch {
        unreadable.push(key);
        return [];
      }
    });
  return {
    clusterId: metadata.labels?.[RECORD_LABEL] ?? '',
    kinds: read('kind.', recordedKind),
    orders: Map.groupBy(read('order.', order), ({ owner }) => owner),
    inventories: new Map(read('inventory.', inventory).map(({ owner, copies }) => [owner, copies])),
    unreadable,
  };
}

export const kindsPage = (clusterId: string): string => `fleetcast-cluster-${clusterId}`;
export const kindKey = (kind: RecordedKind): string => `kind.${plainHash(kind, 12)}`;

/** Orders are spread over 16 ConfigMaps, and inventories over another 16, since one holds only 1 MiB. */
export const SHARDS = [...'0123456789abcdef'];
export const shardOf = (ownerKey: string): string => plainHash(ownerKey, 1);
export const ordersPage = (clusterId: string, shard: string): string => `${kindsPage(clusterId)}-owed-${shard}`;
export const orderKey = ({ uid, cluster }: DeletionOrder): string => `order.${plainHash([uid, cluster], 20)}`;
export const inventoryPage = (clusterId: string, shard: string): string => `${kindsPage(clusterId)}-inventory-${shard}`;
export const inventoryKey = (ownerKey: string): string => `inventory.${ownerHashOf(ownerKey)}`;
