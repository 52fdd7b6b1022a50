import type { Resource } from '../api/kinds.js';
import { type KubeObject, type Labels, withoutManagedFields } from '../api/kubernetes.js';
import { type Lookup, type Query, queryKeyOf } from '../api/references.js';
import type { KubeClient } from './client.js';
import type { Discovery } from './discovery.js';
import { hasCode } from './errors.js';
import { Informer } from './informer.js';
import { backoffMs } from '../workqueue/backoff.js';

/** A passing fault of the hub should not show as a missing object. */
const FAILURES_TO_REPORT = 3;

export interface Subscription {
  readonly found: Lookup;
  close(): void;
}

interface Listed {
  name: string;
  labels: Labels;
}

interface Scope {
  informer: Informer<Listed>;
  /** By the name that they ask for; those with a selector are under the empty name. */
  followers: Map<string, Set<Follower>>;
}

interface Follower {
  query: Query;
  found: Lookup;
  listeners: Set<() => void>;
  scope?: Scope;
  loading?: Promise<void>;
  stale: boolean;
  failures: number;
  retry?: NodeJS.Timeout;
}

function versionsOf(found: Lookup): string {
  if (found.state !== 'found') return found.state;
  return found.objects.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`).join();
}

/**
 * Follows the objects that others refer to. There is one watch per kind and namespace in use, of metadata only, and
 * the content of an object is read only if a query asks for it.
 */
export class References {
  private readonly followers = new Map<string, Follower>();
  private readonly scopes = new Map<string, Scope>();

  constructor(
    private readonly client: KubeClient,
    private readonly discovery: Discovery,
  ) {}

  follow(query: Query, onChange: () => void): Subscription {
    const key = queryKeyOf(query);
    const known = this.followers.get(key);
    const follower: Follower = known ?? {
      query,
      found: { state: 'loading' },
      listeners: new Set(),
      stale: false,
      failures: 0,
    };
    const listener = (): void => onChange();
    follower.listeners.add(listener);
    this.followers.set(key, follower);
    if (!known) this.reload(follower);
    return {
      get found(): Lookup {
        return follower.found;
      },
      close: (): void => {
        if (!follower.listeners.delete(listener) || follower.listeners.size > 0) return;
        this.followers.delete(key);
        clearTimeout(follower.retry);
        this.leaveScope(follower);
      },
    };
  }

  /** Asks the API server, not the cache. */
  async read(query: Query): Promise<Lookup> {
    const resource = await this.resourceOf(query);
    return 'state' in resource ? resource : this.readObjects(resource, query);
  }

  /**
   * Afterwards every query is at least as new as the API server was when this was called, or is loading again. So a
   * kind that cannot be read holds up only those who refer to it.
   */
  async refresh(): Promise<void> {
    await Promise.allSettled(Array.from(this.scopes.values(), ({ informer }) => informer.refresh()));
    await Promise.all(
      Array.from(this.followers.values(), async (follower) => {
        if (follower.scope?.informer.error || follower.failures > 0) this.reload(follower);
        await follower.loading;
        if (follower.failures === 0 || follower.found.state !== 'found') return;
        follower.found = { state: 'loading' };
        for (const listener of [...follower.listeners]) listener();
      }),
    );
  }

  private async resourceOf(query: Query): Promise<Resource | Lookup> {
    const resource = await this.discovery.resolve(query.apiVersion, query.kind);
    if (!resource) return { state: 'notServed' };
    if (resource.namespaced === Boolean(query.namespace)) return resource;
    return { state: resource.namespaced ? 'namespaced' : 'clusterScoped' };
  }

  private async readObjects(resource: Resource, query: Query): Promise<Lookup> {
    const objects: KubeObject[] = [];
    const take = (object: KubeObject | undefined): void => {
      if (object) objects.push(withoutManagedFields(object));
    };
    if (query.name !== undefined) take(await this.client.get(resource, query));
    else await this.client.list(resource, query.namespace, { query: { labelSelector: query.selector?.text } }, take);
    return { state: 'found', objects };
  }

  private reload(follower: Follower): void {
    follower.stale = true;
    follower.loading ??= (async (): Promise<void> => {
      while (follower.stale && follower.listeners.size > 0) {
        follower.stale = false;
        await this.load(follower);
      }
    })().finally(() => {
      follower.loading = undefined;
      if (follower.stale && follower.listeners.size > 0) this.reload(follower);
    });
  }

  private async load(follower: Follower): Promise<void> {
    clearTimeout(follower.retry);
    const before = follower.found;
    let failed = false;
    try {
      const resource = await this.resourceOf(follower.query);
      if (follower.listeners.size === 0) return;
      if ('state' in resource) {
        follower.found = resource;
      } else {
        // The watch starts first, so that no change falls between it and the read.
        await this.joinScope(follower, resource).informer.ready();
        follower.stale = false;
        follower.found = await this.readObjects(resource, follower.query);
      }
    } catch (error) {
      failed = true;
      if (before.state === 'loading' && follower.failures >= FAILURES_TO_REPORT)
        follower.found = { state: 'unavailable' };
      if (hasCode(error, 403, 405)) follower.found = { state: 'forbidden' };
      if (hasCode(error, 400, 422)) follower.found = { state: 'found', objects: [] };
    }
    if (follower.listeners.size === 0) return;
    if (failed || follower.found.state !== 'found') {
      follower.retry = setTimeout(() => this.reload(follower), backoffMs(follower.failures++, 250, 5000));
    } else {
      follower.failures = 0;
    }
    if (versionsOf(before) !== versionsOf(follower.found)) for (const listener of [...follower.listeners]) listener();
  }

  private joinScope(follower: Follower, resource: Resource): Scope {
    const { namespace, name = '' } = follower.query;
    const key = scopeKey(follower.query);
    const scope = this.scopes.get(key) ?? this.openScope(resource, namespace);
    this.scopes.set(key, scope);
    scope.followers.set(name, (scope.followers.get(name) ?? new Set()).add(follower));
    return (follower.scope = scope);
  }

  private openScope(resource: Resource, namespace: string | undefined): Scope {
    const followers = new Map<string, Set<Follower>>();
    const informer = new Informer<Listed>(this.client, resource, {
      namespace,
      metadataOnly: true,
      keep: ({ metadata }) => ({ name: metadata.name, labels: metadata.labels ?? {} }),
      onChange: (now, before): void => {
        for (const listed of [now, before].filter((state) => state !== undefined)) {
          for (const follower of followers.get(listed.name) ?? []) this.reload(follower);
          for (const follower of followers.get('') ?? []) {
            if (follower.query.selector?.matches(listed.labels)) this.reload(follower);
          }
        }
      },
    });
    return { informer, followers };
  }

  private leaveScope(follower: Follower): void {
    const { scope, query } = follower;
    const peers = scope?.followers.get(query.name ?? '');
    peers?.delete(follower);
    if (peers?.size === 0) scope?.followers.delete(query.name ?? '');
    if (scope?.followers.size !== 0) return;
    scope.informer.stop();
    this.scopes.delete(scopeKey(query));
  }
}

function scopeKey(query: Query): string {
  return `${query.apiVersion}/${query.kind}/${query.namespace ?? ''}`;
}
