import type { ClusterRecords } from '../../clusters/records.js';
import { updatedInventory } from '../../core/apply/inventory.js';
import { isSameJson } from '../../core/model/json.js';
import { messageOf } from '../../telemetry/log.js';
import type { SyncContext } from '../context.js';
import { problemOf, type SyncProblem } from '../problems.js';
import type { Applied } from './object-applier.js';

/** Brings the owner's inventory on the hub up to date. An owner that needs none causes no request. */
export async function saveInventory(
  records: ClusterRecords,
  { clusterId, key, guard }: SyncContext,
  wantedKeys: Iterable<string>,
  objects: readonly Applied[],
): Promise<SyncProblem[]> {
  const news = objects.flatMap(({ wanted, entry }) => (entry === undefined ? [] : [[wanted.key, entry] as const]));
  const before = records.inventoryOf(clusterId, key);
  const inventory = updatedInventory(before, wantedKeys, new Map(news));
  if (isSameJson(inventory, before)) return [];
  return records.setInventory(clusterId, key, inventory, { guard }).then(
    () => [],
    (error: unknown) => [{ ...problemOf(error), message: `The hub cannot store the inventory: ${messageOf(error)}` }],
  );
}
