import { groupKindOf, type KubeObject } from '../api/kubernetes.js';
import { describe } from '../core/model/model.js';
import { healthFindings } from '../core/status/assessment.js';
import { classOfPendingClaim, type StorageClasses } from './cache/storage-classes.js';
import type { ApplyContext } from './context.js';
import type { SyncProblem } from './problems.js';

const UNBOUND = {
  Missing: { why: 'does not exist', requeue: 'poll' },
  Forbidden: { why: 'may not be read; grant get on storageclasses', requeue: 'slowly' },
} as const;

/** The health of an owner's copies. A claim that waits for its first pod is as it should be, which only its class tells. */
export async function checkHealth(
  storageClasses: StorageClasses,
  { view: { owner }, guard }: ApplyContext,
  live: readonly KubeObject[],
): Promise<SyncProblem[]> {
  const judged: KubeObject[] = [];
  const problems: SyncProblem[] = [];
  for (const object of live) {
    const name = classOfPendingClaim(object);
    const asksClass = name && !owner.healthChecks.some((check) => groupKindOf(check) === groupKindOf(object));
    if (asksClass && !storageClasses.isKnown(name)) guard();
    const mode = asksClass ? await storageClasses.modeOf(name) : 'Immediate';
    if (mode === 'Immediate') judged.push(object);
    else if (mode !== 'WaitForFirstConsumer') {
      const { why, requeue } = UNBOUND[mode];
      const message = `${describe(object.kind, object.metadata)}: it is not bound to a volume, and its StorageClass ${name} ${why}`;
      problems.push({ reason: 'Progressing', message, requeue });
    }
  }
  return [...healthFindings(owner, judged), ...problems];
}
