import { groupPath, type KubeClient } from './client.js';
import { ApiError } from './errors.js';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join();
/** These names come from a member and go on Helm's command line, so they are checked. */
const API_NAME = /^[\w.-]+(\/[\w.-]+){0,2}$/;

interface Groups {
  /** The aggregated form, which has every kind. */
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; freshness?: string; resources?: { responseKind?: { kind: string } }[] }[];
  }[];
  /** The plain forms, of `/api` and of `/apis`. */
  versions?: string[];
  groups?: { versions: { groupVersion: string }[] }[];
}

/** `kinds` is undefined while the group's API server is down. */
type Served = [groupVersion: string, kinds: string[] | undefined];

async function kindsOf(client: KubeClient, groupVersion: string): Promise<Served> {
  try {
    const list = await client.request<{ resources?: { name: string; kind: string }[] }>('GET', groupPath(groupVersion));
    return [groupVersion, (list.resources ?? []).flatMap(({ name, kind }) => (name.includes('/') ? [] : kind))];
  } catch (error) {
    if (error instanceof ApiError) return [groupVersion, undefined];
    throw error;
  }
}

async function servedAt(client: KubeClient, path: string): Promise<Served[]> {
  const { items, versions = [], groups = [] } = await client.request<Groups>('GET', path, { accept: AGGREGATED });
  if (!items) {
    const all = [...versions, ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
    return Promise.all(all.map((groupVersion) => kindsOf(client, groupVersion)));
  }
  return items.flatMap(({ metadata, versions: ofGroup = [] }) =>
    ofGroup.map(({ version, freshness, resources = [] }): Served => [
      metadata?.name ? `${metadata.name}/${version}` : version,
      freshness === 'Stale' ? undefined : resources.flatMap(({ responseKind }) => responseKind?.kind ?? []),
    ]),
  );
}

/** A cluster's version, and its APIs as Helm names them. `silent` has the group versions whose server is down. */
export async function capabilitiesOf(
  client: KubeClient,
): Promise<{ version: string; apis: string[]; silent: string[] }> {
  const [{ gitVersion }, ...lists] = await Promise.all([
    client.request<{ gitVersion: string }>('GET', '/version'),
    servedAt(client, '/api'),
    servedAt(client, '/apis'),
  ]);
  const served = lists.flat();
  const apis = served.flatMap(([group, kinds = []]) => [group, ...kinds.map((kind) => `${group}/${kind}`)]);
  return {
    version: gitVersion,
    apis: [...new Set(apis)].filter((api) => API_NAME.test(api)).sort(),
    silent: served.flatMap(([group, kinds]) => (kinds ? [] : group)).sort(),
  };
}
