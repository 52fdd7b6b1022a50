import { SECRET } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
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

export class ArgoCdCatalog implements ClusterCatalog {
  readonly scope: string;
  private readonly secrets: Informer<Candidate>;

  constructor(hub: Hub, namespace: string, onChange: () => void) {
    this.scope = `Secret/${namespace}/`;
    const labelSelector = `${ARGOCD_TYPE_LABEL}=cluster`;
    this.secrets = new Informer(hub, SECRET, { namespace, labelSelector, keep: argoCdCandidate, onChange });
  }

  list(fresh: boolean): Promise<Candidate[]> {
    return valuesOf(this.secrets, fresh);
  }

  stop(): void {
    this.secrets.stop();
  }
}

const CLUSTER_API_GROUP = 'cluster.x-k8s.io';

/** The labels are on the Cluster, so a kubeconfig Secret without its Cluster is no candidate. */
export class ClusterApiCatalog implements ClusterCatalog {
  readonly scope: string;
  private readonly secrets: Informer<string>;
  private clusters: Informer<Omit<Candidate, 'hasCredentials'>> | undefined;
  private stopped = false;

  constructor(
    private readonly hub: Hub,
    private readonly namespace: string,
    private readonly onChange: () => void,
  ) {
    this.scope = `Cluster/${namespace}/`;
    this.secrets = new Informer(hub, SECRET, {
      namespace,
      labelSelector: `${CLUSTER_API_GROUP}/cluster-name`,
      metadataOnly: true,
      keep: ({ metadata }) => metadata.name,
      onChange,
    });
  }

  async list(fresh: boolean): Promise<Candidate[]> {
    const clusters = await valuesOf(await this.watchClusters(), fresh);
    const secrets = new Set(await valuesOf(this.secrets, fresh));
    return clusters.map((cluster) => ({ ...cluster, hasCredentials: secrets.has(cluster.secretRef?.name ?? '') }));
  }

  stop(): void {
    this.stopped = true;
    this.secrets.stop();
    this.clusters?.stop();
  }

  private async watchClusters(): Promise<Informer<Omit<Candidate, 'hasCredentials'>>> {
    const { hub, namespace, onChange } = this;
    // An upgrade of Cluster API can retire the version that is being watched.
    if (this.clusters && hasCode(this.clusters.error, 404)) {
      this.clusters.stop();
      hub.discovery.forget(this.clusters.resource);
      this.clusters = undefined;
    }
    if (this.clusters) return this.clusters;
    const resource = await hub.discovery.resolveAnyVersion(
      CLUSTER_API_GROUP,
      'Cluster',
      `${CLUSTER_API_GROUP}/v1beta2`,
    );
    if (!resource || this.stopped) throw new Error(`the hub does not serve clusters.${CLUSTER_API_GROUP}`);
    return (this.clusters = new Informer(hub, resource, {
      namespace,
      metadataOnly: true,
      keep: (cluster) => ({
        ...describeCandidate({ ...cluster, kind: resource.kind }, cluster.metadata.name),
        secretRef: { namespace, name: `${cluster.metadata.name}-kubeconfig`, key: 'value' },
      }),
      onChange,
    }));
  }
}
