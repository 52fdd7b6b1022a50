import type { Writer } from '../../core/model/marks.js';
import type { Marks } from '../../core/model/model.js';
import type { SyncProblem } from '../problems.js';
import type { CopyMemory } from '../lane/memory.js';

/** How long to leave a copy to another hub that has our id, before trying once more. */
const BACK_OFF_MS = 5 * 60_000;

/** The copy bears our hub id, and was written by something that is not this hub as it is now. */
export function isByRivalHub(marks: Marks | undefined, writer: Writer, memory: CopyMemory, digest: string): boolean {
  if (marks?.hub !== writer.hub || marks.uid === undefined || marks.digest === undefined) return false;
  return marks.uid !== writer.owner.uid || (memory.digest === digest && marks.digest !== digest);
}

/** Taking a copy back once is what a restored hub does. Having to do it twice means two live hubs. */
export function backOffFromRivalHub({ takenBackAt = -Infinity }: CopyMemory, hub: string): SyncProblem | undefined {
  if (performance.now() - takenBackAt >= BACK_OFF_MS) return undefined;
  const message = `is also written by another hub with the id ${hub}; give each hub its own FLEETCAST_HUB_ID`;
  return { reason: 'Conflict', message, requeue: 'slowly' };
}
