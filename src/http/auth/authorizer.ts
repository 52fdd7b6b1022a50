import { Injectable } from '@nestjs/common';
import type { Resource } from '../../api/kinds.js';
import { groupOf } from '../../api/kubernetes.js';
import type { Address } from '../../kube/client.js';
import { ignoring } from '../../kube/errors.js';
import { Problem } from '../replies/problem.js';
import type { Caller } from './authenticator.js';
import { ReviewCache, REVIEW_TTL_MS } from './review-cache.js';
import { HubClients } from './hub-clients.js';

export type Verb = 'get' | 'list' | 'create' | 'update' | 'patch' | 'approve';

/** An object, or with no name a collection. */
export interface Subject extends Address {
  resource: Resource;
}

interface Rules {
  incomplete: boolean;
  resourceRules: { verbs: string[]; apiGroups?: string[]; resources?: string[]; resourceNames?: string[] }[];
}

const AUTHORIZATION = '/apis/authorization.k8s.io/v1';
/** How fast the namespaces of a list are searched again for a caller's new rights. */
export const NAMESPACES_PER_SECOND = 10;

function covers(listed: string[] | undefined, ...wanted: string[]): boolean {
  return listed?.some((each) => each === '*' || wanted.includes(each)) ?? false;
}

/** Asks the hub what a caller may do. */
@Injectable()
export class Authorizer {
  private readonly decisions = new ReviewCache<boolean>(50_000);
  private readonly rules = new ReviewCache<Rules>(50_000);

  constructor(private readonly hub: HubClients) {}

  /** A no may be as old as `denialTtlMs`. A yes never is, so a right that is taken away ends as soon as ever. */
  async may(caller: Caller, verb: Verb, subject: Subject, denialTtlMs = REVIEW_TTL_MS): Promise<boolean> {
    return (await this.review(caller, verb, subject, denialTtlMs)) && this.review(caller, verb, subject, REVIEW_TTL_MS);
  }

  private review(
    { id, user }: Caller,
    verb: Verb,
    { resource, namespace, name }: Subject,
    maxAgeMs: number,
  ): Promise<boolean> {
    const resourceAttributes = {
      verb,
      group: groupOf(resource.apiVersion),
      resource: resource.plural,
      namespace: resource.namespaced ? namespace : undefined,
      name,
    };
    const ask = async (): Promise<boolean> => {
      const { username, uid, groups, extra } = user;
      const { status } = await this.hub.asService.request<{ status: { allowed: boolean } }>(
        'POST',
        `${AUTHORIZATION}/subjectaccessreviews`,
        { body: { spec: { user: username, uid, groups, extra, resourceAttributes } } },
      );
      return status.allowed;
    };
    return this.decisions.get(id + JSON.stringify(resourceAttributes), ask, maxAgeMs);
  }

  async require(caller: Caller, verb: Verb, subject: Subject, because = ''): Promise<void> {
    if (await this.may(caller, verb, subject)) return;
    const { resource, namespace, name } = subject;
    const what = name === undefined ? resource.plural : `${resource.kind} ${name}`;
    const where = resource.namespaced && namespace ? ` in namespace ${namespace}` : '';
    throw new Problem(403, `${caller.user.username} may not ${verb} ${what}${where} on the hub${because}.`);
  }

  /** The items that the caller may get or list. The requests grow with the namespaces, not with the objects. */
  async readable<Item>(caller: Caller, items: readonly Item[], subjectOf: (item: Item) => Subject): Promise<Item[]> {
    const all = items.map((item) => ({ item, ...subjectOf(item), allowed: false }));
    const scopes = Map.groupBy(all, ({ resource, namespace }) => `${resource.plural}/${namespace}`);
    const namespaces = new Set(all.map(({ namespace }) => namespace)).size;
    const denialTtlMs = Math.max(REVIEW_TTL_MS, (namespaces / NAMESPACES_PER_SECOND) * 1000);
    const judge = async (scope: typeof all): Promise<void> => {
      const [first] = scope;
      if (!first) return;
      const { resource, namespace } = first;
      const candidates = await this.readableNames(caller, resource, namespace, denialTtlMs);
      for (const each of scope) {
        each.allowed =
          candidates === 'all' ||
          (candidates.has(each.name) && (await this.mayRead(caller, { resource, namespace, name: each.name })));
      }
    };
    await Promise.all(Array.from(scopes.values(), judge));
    return all.filter(({ allowed }) => allowed).map(({ item }) => item);
  }

  private async mayRead(caller: Caller, subject: Subject, denialTtlMs?: number): Promise<boolean> {
    return (await this.may(caller, 'list', subject, denialTtlMs)) || this.may(caller, 'get', subject, denialTtlMs);
  }

  /** The caller's rules only say which questions are worth asking: every yes comes from an access review. */
  private async readableNames(
    caller: Caller,
    resource: Resource,
    namespace: string | undefined,
    denialTtlMs: number,
  ): Promise<'all' | Set<string | undefined>> {
    if (await this.mayRead(caller, { resource })) return 'all';
    // The rules of any namespace include those that hold in the whole cluster.
    const { incomplete, resourceRules } = await this.rulesIn(caller, namespace ?? 'default', denialTtlMs);
    const relevant = resourceRules.filter(
      ({ apiGroups, resources }) =>
        covers(apiGroups, groupOf(resource.apiVersion)) && covers(resources, resource.plural),
    );
    if ((incomplete || relevant.length > 0) && (await this.mayRead(caller, { resource, namespace }, denialTtlMs)))
      return 'all';
    return new Set(relevant.flatMap(({ resourceNames }) => resourceNames ?? []));
  }

  /** Those that allow reading. */
  private rulesIn({ id, authorization }: Caller, namespace: string, maxAgeMs: number): Promise<Rules> {
    const ask = async (): Promise<Rules> => {
      const review = await this.hub.asCaller
        .request<{ status: Partial<Rules> }>('POST', `${AUTHORIZATION}/selfsubjectrulesreviews`, {
          authorization,
          body: { spec: { namespace } },
        })
        .catch(ignoring(401, 403));
      const resourceRules = (review?.status.resourceRules ?? []).filter(({ verbs }) => covers(verbs, 'get', 'list'));
      return { incomplete: review?.status.incomplete ?? true, resourceRules };
    };
    return this.rules.get(id + namespace, ask, maxAgeMs);
  }
}
