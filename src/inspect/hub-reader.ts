import { LRUCache } from 'lru-cache';
import { CONFIG_MAP, MEMBER_CLUSTER, NAMESPACE, ownerKind, SECRET } from '../api/kinds.js';
import type { KubeObject, Labels } from '../api/kubernetes.js';
import { DIGEST_KEY_SECRET } from '../api/marks.js';
import { LOCAL, type MemberClusterSpec, type MemberClusterStatus } from '../api/v1alpha1/member-cluster.js';
import { type Lookup, type Query, queryKeyOf } from '../api/references.js';
import { adapt } from '../core/adapters/adapt.js';
import { Gatherer } from '../core/references/gather.js';
import { fieldOf } from '../core/model/json.js';
import { DIGEST_LENGTH, digestKeyIn, keyedHash } from '../core/model/marks.js';
import type { Materials } from '../core/references/materials.js';
import { memberOf, UNREGISTERED_LOCAL } from '../core/model/member.js';
import { type Member, type DeletionOrder, type Owner, parseOwnerKey } from '../core/model/model.js';
import { RECORD_LABEL, type RecordPage, recordPageOf } from '../core/model/record.js';
import type { ChartRender } from '../core/charts/chart.js';
import { hasCode, ignoring } from '../kube/errors.js';
import type { Hub } from '../kube/hub.js';
import { type Endpoint, type ExecPlugin, KubeconfigError, secretEndpoint } from '../kube/kubeconfig.js';
import { readSource, type SourceAccess } from './source-access.js';

/** A request that cannot be answered. `code` is the HTTP status that fits. */
export class InspectError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** The registration does not stand for the cluster that it reaches, so that cluster's copies are not its to judge. */
export class UnidentifiedMember extends InspectError {
  constructor(message: string) {
    super(409, message);
  }
}

/** An endpoint holds its plugin's token, so one that is kept spares a run of the plugin for each visit. */
export class Endpoints {
  private readonly known = new LRUCache<string, Endpoint>({ max: 1000 });

  constructor(private readonly plugins?: readonly ExecPlugin[]) {}

  of(secret: KubeObject, key: string): Endpoint {
    const id = `${secret.metadata.uid}/${secret.metadata.resourceVersion}/${key}`;
    const endpoint = this.known.get(id) ?? secretEndpoint(secret, key, this.plugins);
    this.known.set(id, endpoint);
    return endpoint;
  }
}

export interface InspectorOptions {
  namespace: string;
  hubId: string;
  /** The credential plugins that a member's kubeconfig may run. */
  plugins?: readonly ExecPlugin[];
  /** False where the service delivers nothing to the hub itself. */
  localDelivery?: boolean;
  /** Absent where the artifacts are out of reach, as in the CLI. */
  sources?: SourceAccess;
}

export interface KnownMember {
  member: Member;
  spec: MemberClusterSpec;
  clusterId: string | undefined;
}

interface ClusterRecord extends Pick<RecordPage, 'kinds' | 'inventories'> {
  orders: DeletionOrder[];
}

/** Reads from the hub's API server, with no cache, what one inspection needs. */
export class HubReader {
  private readonly owners = new Map<string, Promise<Map<string, Owner>>>();
  private readonly records = new Map<KnownMember, Promise<ClusterRecord>>();
  private digestKey: Promise<KubeObject | undefined> | undefined;

  constructor(
    private readonly hub: Hub,
    readonly options: InspectorOptions,
    private readonly endpoints: Endpoints,
    /** Ends the inspection. */
    readonly signal?: AbortSignal,
  ) {}

  async members(): Promise<KnownMember[]> {
    const members = new Map<string, KnownMember>([
      [LOCAL, { member: UNREGISTERED_LOCAL, spec: {}, clusterId: undefined }],
    ]);
    await this.hub.list(MEMBER_CLUSTER, undefined, {}, (object) => {
      const { clusterId } = (object.status ?? {}) as MemberClusterStatus;
      const known = { member: memberOf(object), spec: object.spec ?? {}, clusterId };
      if (!object.metadata.deletionTimestamp) members.set(object.metadata.name, known);
    });
    const local = members.get(LOCAL);
    if (local && this.options.localDelivery === false) local.member = { ...local.member, closed: true };
    return [...members.values()].sort((a, b) => (a.member.name < b.member.name ? -1 : 1));
  }

  async stored(key: string): Promise<KubeObject | undefined> {
    const address = parseOwnerKey(key);
    const kind = ownerKind(address.kind);
    return kind && this.hub.get(kind, address);
  }

  async owner(key: string): Promise<Owner | undefined> {
    const [object, kind] = [await this.stored(key), ownerKind(parseOwnerKey(key).kind)];
    return object && kind && adapt(kind, object);
  }

  /** Like `owner`, for many: it lists each kind once. */
  async listedOwner(key: string): Promise<Owner | undefined> {
    const kind = ownerKind(parseOwnerKey(key).kind);
    if (!kind) return undefined;
    const list = async (): Promise<Map<string, Owner>> => {
      const owners: Owner[] = [];
      await this.hub.list(kind, undefined, {}, (object) => owners.push(adapt(kind, object))).catch(ignoring(404));
      return new Map(owners.map((owner) => [owner.key, owner]));
    };
    if (!this.owners.has(kind.kind)) this.owners.set(kind.kind, list());
    return (await this.owners.get(kind.kind))?.get(key);
  }

  /** All that these members are rendered from. What a chart refers to is known only with a member's render of it. */
  async materials(
    owner: Owner,
    members: readonly Member[],
    rendered?: { source: Materials['source']; chart: ChartRender },
  ): Promise<Materials> {
    const source = rendered?.source ?? (await readSource(this.hub, owner, this.options.sources));
    const gatherer = new Gatherer(rendered && { idsFor: () => () => [rendered.chart.id], peek: () => rendered.chart });
    const read = new Map<string, Lookup>();
    for (;;) {
      const unread = new Map<string, Query>();
      const look = (query: Query): Lookup => {
        const key = queryKeyOf(query);
        if (!read.has(key)) unread.set(key, query);
        return read.get(key) ?? { state: 'loading' };
      };
      const materials = gatherer.gather(owner, members, look, source);
      if (unread.size === 0) return materials;
      await Promise.all([...unread].map(async ([key, query]) => read.set(key, await this.hub.references.read(query))));
    }
  }

  async namespaceLabels({ namespace }: Owner): Promise<Labels> {
    if (namespace === undefined) return {};
    return (await this.hub.get(NAMESPACE, { name: namespace }))?.metadata.labels ?? {};
  }

  async clusterIdOf({ member, clusterId }: KnownMember): Promise<string | undefined> {
    return member.name === LOCAL ? (await this.hub.get(NAMESPACE, { name: 'kube-system' }))?.metadata.uid : clusterId;
  }

  record(known: KnownMember): Promise<ClusterRecord> {
    const record = this.records.get(known) ?? this.readRecord(known);
    this.records.set(known, record);
    return record;
  }

  /** The digest that a copy of this content would have, unless the caller may not read the key. */
  async digestOf(content: KubeObject): Promise<string | undefined> {
    const address = { namespace: this.options.namespace, name: DIGEST_KEY_SECRET };
    const secret = await (this.digestKey ??= this.hub.get(SECRET, address).catch(ignoring(403)));
    return secret && keyedHash(digestKeyIn(secret), content, DIGEST_LENGTH);
  }

  private async readRecord(known: KnownMember): Promise<ClusterRecord> {
    const id = await this.clusterIdOf(known);
    const pages: RecordPage[] = [];
    const options = { query: { labelSelector: `${RECORD_LABEL}=${id}` } };
    if (id !== undefined)
      await this.hub.list(CONFIG_MAP, this.options.namespace, options, (object) => pages.push(recordPageOf(object)));
    return {
      kinds: pages.flatMap(({ kinds }) => kinds),
      orders: pages.flatMap(({ orders }) => [...orders.values()].flat()),
      inventories: new Map(pages.flatMap(({ inventories }) => [...inventories])),
    };
  }

  async endpoint({ member, spec }: KnownMember): Promise<Endpoint> {
    if (member.name === LOCAL) return this.hub.endpoint;
    if (!spec.kubeconfigSecretRef)
      throw new InspectError(502, `MemberCluster ${member.name} has no kubeconfigSecretRef`);
    const { namespace = this.options.namespace, name, key = 'value' } = spec.kubeconfigSecretRef;
    const where = `The kubeconfig Secret ${namespace}/${name}`;
    try {
      const secret = await this.hub.get(SECRET, { namespace, name });
      const encoded = fieldOf(secret?.data, key);
      if (!secret || typeof encoded !== 'string')
        throw new InspectError(502, `${where} does not exist, or has no key ${key}`);
      return this.endpoints.of(secret, key);
    } catch (error) {
      if (hasCode(error, 403))
        throw new InspectError(403, `${where} is needed to reach ${member.name}, and you may not read it`);
      throw error instanceof KubeconfigError ? new InspectError(502, `${where}: ${error.message}`) : error;
    }
  }
}
