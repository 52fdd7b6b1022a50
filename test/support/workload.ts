import type { Cluster, Target } from '../../src/demo/cluster.js';
import { eventually } from '../../src/demo/wait.js';

interface Deployment {
  metadata: { generation: number };
  spec: { replicas: number };
}

function deploymentOn(cluster: Cluster, target: Target): Promise<Deployment> {
  return eventually(async () => {
    const deployment = await cluster.get<Deployment>(target);
    if (!deployment) throw new Error(`${cluster.name} has no ${JSON.stringify(target)}.`);
    return deployment;
  });
}

/** Waits for a Deployment, then writes the status that its controller would once every replica is ready. */
export async function finishRollout(cluster: Cluster, target: Target): Promise<void> {
  const { metadata, spec } = await deploymentOn(cluster, target);
  await cluster.patchStatus(target, {
    observedGeneration: metadata.generation,
    replicas: spec.replicas,
    updatedReplicas: spec.replicas,
    readyReplicas: spec.replicas,
    availableReplicas: spec.replicas,
    conditions: [
      { type: 'Available', status: 'True', reason: 'MinimumReplicasAvailable' },
      { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
    ],
  });
}
