import { type Inventory, updatedInventory } from '../../core/apply/inventory.js';
import { isSameJson } from '../../core/model/json.js';
import { messageOf } from '../../telemetry/log.js';
import { type SyncProblem, type Pass, Superseded } from '../context.js';
import type { Delivered } from './object-applier.js';

export function inventoryOf({ hub, member, key }: Pass): Inventory | undefined {
  return hub.records.inventoryOf(member.memory.clusterId, key);
}

/** Brings the owner's inventory on the hub up to date. An owner that needs none causes no request. */
export async function saveInventory(
  pass: Pass,
  wantedKeys: Iterable<string>,
  objects: readonly Delivered[],
): Promise<SyncProblem[]> {
  const { hub, member, key, fence } = pass;
  const news = objects.flatMap(({ wanted, entry }) => (entry === undefined ? [] : [[wanted.key, entry] as const]));
  const before = inventoryOf(pass);
  const inventory = updatedInventory(before, wantedKeys, new Map(news));
  if (isSameJson(inventory, before)) return [];
  pass.beginWork();
  try {
    await hub.records.setInventory(member.memory.clusterId, key, inventory, { guard: fence.guard });
    return [];
  } catch (error) {
    if (error instanceof Superseded) throw error;
    return [
      { reason: 'Progressing', message: `The hub cannot store the inventory: ${messageOf(error)}`, requeue: 'soon' },
    ];
  }
}
