// These also run outside jest, so they assert with Node's own module.
import assert from 'node:assert/strict';
import type { Cluster, Target } from '../../src/demo/cluster.js';
import { eventually } from '../../src/demo/wait.js';

/** Waits until the status of the object's current generation has these fields, and returns the object. */
export function untilStatus(hub: Cluster, target: Target, expected: object) {
  return eventually(
    async () => {
      const object = await hub.get<any>(target);
      const message = `${object?.kind} ${object?.metadata.name} has the status ${JSON.stringify(object?.status)}`;
      assert.partialDeepStrictEqual(
        structuredClone(object?.status),
        structuredClone({ observedGeneration: object?.metadata.generation, ...expected }),
        message,
      );
      return object;
    },
    { timeoutMs: 40_000 },
  );
}

export const untilSucceeded = (hub: Cluster, owner: Target) => untilStatus(hub, owner, { state: 'Succeeded' });

/** Waits for a Job, then writes the status that its controller would once its pod has succeeded. */
export async function finishJob(cluster: Cluster, target: Target) {
  await eventually(async () => assert.ok(await cluster.get(target), `${cluster.name} has no ${target}`));
  const now = new Date().toISOString().replace(/\.\d+/, '');
  await cluster.patchStatus(target, {
    startTime: now,
    completionTime: now,
    succeeded: 1,
    conditions: ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' })),
  });
}
