import { SECRET } from '../../api/kinds.js';
import { type KubeObject, withoutManagedFields } from '../../api/kubernetes.js';
import { fieldOf } from '../../core/model/json.js';
import { hasCode } from '../../kube/errors.js';
import type { Hub } from '../../kube/hub.js';
import { Informer } from '../../kube/informer.js';
import { ARGOCD_CONFIG_KEY, ARGOCD_TYPE_LABEL } from '../../kube/kubeconfig.js';
import { type Candidate, describeCandidate } from './plan.js';

/** The clusters that one tool knows in one namespace. */
export interface ClusterCatalog {
  /** How the origin of each of its candidates starts. */
  readonly scope: string;
  /** Rejects while the list cannot be had. With `fresh`, it asks the API server, not the cache. */
  list(fresh: boolean): Promise<Candidate[]>;
  stop(): void;
}

export async function valuesOf<T>(informer: Informer<T>, fresh: boolean): Promise<T[]> {
  await (fresh ? informer.refresh() : informer.ready());
  if (informer.error) throw informer.error;
  return informer.values();
}

/** Argo CD's address for the cluster that it runs on, which is `local` here. */
const IN_CLUSTER = 'kubernetes.default.svc';

function argoCdCandidate(secret: KubeObject): Candidate {
  const { namespace, name } = secret.metadata;
  const read = (key: string): string => Buffer.from((fieldOf(secret.data, key) as string) ?? '', 'base64').toString();
  const host = URL.parse(read('server').trim())?.hostname;
  return {
    ...describeCandidate(secret, read('name').trim() || host || name),
    secretRef: { namespace, name, key: ARGOCD_CONFIG_KEY },
    hasCredentials: !host?.startsWith(IN_CLUSTER),
  };
}

export function argoCdCatalog(hub: Hub, namespace: string, onChange: () => void): ClusterCatalog {
  const labelSelector = `${ARGOCD_TYPE_LABEL}=cluster`;
  const secrets = new Informer(hub, SECRET, { namespace, labelSelector, keep: argoCdCandidate, onChange });
  return { scope: `Secret/${namespace}/`, list: (fresh) => valuesOf(secrets, fresh), stop: () => secrets.stop() };
}

const CLUSTER_API = 'cluster.x-k8s.io';

/** The labels are on the Cluster, so a kubeconfig Secret without its Cluster is no candidate. */
export function clusterApiCatalog(hub: Hub, namespace: string, onChange: () => void): ClusterCatalog {
  const options = { namespace, metadataOnly: true, onChange };
  const labelSelector = `${CLUSTER_API}/cluster-name`;
  const secrets = new Informer(hub, SECRET, { ...options, labelSelector, keep: ({ metadata }) => metadata.name });
  let clusters: Informer<KubeObject> | undefined;
  let stopped = false;

  async function watchClusters(): Promise<Informer<KubeObject>> {
    // An upgrade of Cluster API can retire the version that is being watched.
    if (clusters && hasCode(clusters.error, 404)) {
      clusters.stop();
      hub.discovery.forget(clusters.resource);
      clusters = undefined;
    }
    if (clusters) return clusters;
    const resource = await hub.discovery.resolveAnyVersion(`${CLUSTER_API}/v1beta2`, 'Cluster');
    if (!resource || stopped) throw new Error(`the hub does not serve clusters.${CLUSTER_API}`);
    return (clusters = new Informer(hub, resource, { ...options, keep: withoutManagedFields }));
  }

  return {
    scope: `Cluster/${namespace}/`,
    async list(fresh): Promise<Candidate[]> {
      const listed = await valuesOf(await watchClusters(), fresh);
      const secretNames = new Set(await valuesOf(secrets, fresh));
      return listed.map((cluster) => {
        const secretRef = { namespace, name: `${cluster.metadata.name}-kubeconfig`, key: 'value' };
        const candidate = describeCandidate({ ...cluster, kind: 'Cluster' }, cluster.metadata.name);
        return { ...candidate, secretRef, hasCredentials: secretNames.has(secretRef.name) };
      });
    },
    stop(): void {
      stopped = true;
      secrets.stop();
      clusters?.stop();
    },
  };
}
