import { groupKindOf, type KubeObject } from '../api/kubernetes.js';
import { healthFindings } from '../core/status/assessment.js';
import { describe, type Owner } from '../core/model/model.js';
import type { SyncProblem, Pass } from './context.js';
import { classOfPendingClaim } from './cache/storage-classes.js';

/** The health of an owner's copies. A claim that waits for its first pod is as it should be, which only its class tells. */
export async function checkHealth(pass: Pass, owner: Owner, live: readonly KubeObject[]): Promise<SyncProblem[]> {
  const { storageClasses } = pass.member;
  const judged: KubeObject[] = [];
  const obstacles: SyncProblem[] = [];
  for (const object of live) {
    const name = classOfPendingClaim(object);
    const asksClass = name && !owner.healthChecks.some((check) => groupKindOf(check) === groupKindOf(object));
    if (asksClass && !storageClasses.isKnown(name)) pass.beginWork();
    const mode = asksClass ? await storageClasses.modeOf(name) : 'Immediate';
    const waiting = `${describe(object.kind, object.metadata)}: it is not bound to a volume, and its StorageClass ${name}`;
    if (mode === 'Immediate') judged.push(object);
    else if (mode === 'Missing')
      obstacles.push({ reason: 'Progressing', message: `${waiting} does not exist`, requeue: 'poll' });
    else if (mode === 'Forbidden')
      obstacles.push({
        reason: 'Progressing',
        message: `${waiting} may not be read; grant get on storageclasses`,
        requeue: 'slowly',
      });
  }
  return [...healthFindings(owner, judged), ...obstacles];
}
