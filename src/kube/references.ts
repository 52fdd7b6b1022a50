import type { Resource } from '../api/kinds.js';
import { type KubeObject, type Labels, withoutManagedFields } from '../api/kubernetes.js';
import { type Lookup, type Query, queryKeyOf } from '../api/references.js';
import { log, messageOf } from '../telemetry/log.js';
import { backoffMs } from '../workqueue/backoff.js';
import { WorkQueue } from '../workqueue/work-queue.js';
import type { KubeClient } from './client.js';
import type { Discovery } from './discovery.js';
import { hasCode } from './errors.js';
import { Informer } from './informer.js';

/** A query is reported as unavailable only after this many failures, so that a brief outage does not show in status. */
const FAILURES_TO_REPORT = 3;

export interface Subscription {
  readonly found: Lookup;
  close(): void;
}

/** The watch of one kind in one namespace. */
interface Watch {
  informer: Informer<{ name: string; labels: Labels }>;
  /** Indexed by the name that they ask for. Those with a selector are under the empty name. */
  queries: Map<string, Set<WatchedQuery>>;
}

interface WatchedQuery {
  query: Query;
  found: Lookup;
  listeners: Set<() => void>;
  failures: number;
  watch?: Watch;
  /** The query is read as soon as its watch has listed, so the events of that list need not queue it again. */
  awaitsList?: boolean;
}

const watchKeyOf = ({ apiVersion, kind, namespace = '' }: Query): string => `${apiVersion}/${kind}/${namespace}`;

function versionsOf(found: Lookup): string {
  if (found.state !== 'found') return found.state;
  return found.objects.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`).join();
}

function publish(watched: WatchedQuery, found: Lookup): void {
  const changed = versionsOf(watched.found) !== versionsOf(found);
  watched.found = found;
  if (changed) for (const listener of [...watched.listeners]) listener();
}

/**
 * Watches the objects that others refer to. There is one watch per kind and namespace in use, of metadata only, and
 * the content of an object is read only if a query asks for it.
 */
export class References {
  private readonly queries = new Map<string, WatchedQuery>();
  private readonly watches = new Map<string, Watch>();
  private readonly queue = new WorkQueue<WatchedQuery>({
    reconcile: (watched) => this.reconcile(watched),
    onError: ({ query }, error) => log.error(`Cannot handle a change of a ${query.kind}: ${messageOf(error)}`),
  });

  constructor(
    private readonly client: KubeClient,
    private readonly discovery: Discovery,
  ) {}

  follow(query: Query, onChange: () => void): Subscription {
    const key = queryKeyOf(query);
    const watched = this.queries.get(key) ?? { query, found: { state: 'loading' }, listeners: new Set(), failures: 0 };
    if (!this.queries.has(key)) this.queue.add(watched);
    this.queries.set(key, watched);
    const listener = (): void => onChange();
    watched.listeners.add(listener);
    return {
      get found(): Lookup {
        return watched.found;
      },
      close: (): void => {
        if (!watched.listeners.delete(listener) || watched.listeners.size > 0) return;
        this.queries.delete(key);
        this.queue.forget(watched);
        this.leaveWatch(watched);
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
    await Promise.allSettled(Array.from(this.watches.values(), ({ informer }) => informer.refresh()));
    await Promise.all(
      Array.from(this.queries.values(), async (watched) => {
        if (watched.watch?.informer.error || watched.failures > 0) this.queue.add(watched);
        await this.queue.done(watched);
        if (watched.failures > 0 && watched.found.state === 'found') publish(watched, { state: 'loading' });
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

  private async reconcile(watched: WatchedQuery): Promise<number | undefined> {
    let failed = false;
    const found = await this.load(watched).catch((error: unknown): Lookup => {
      failed = true;
      if (hasCode(error, 403, 405)) return { state: 'forbidden' };
      if (hasCode(error, 400, 422)) return { state: 'found', objects: [] };
      const isOverdue = watched.found.state === 'loading' && watched.failures >= FAILURES_TO_REPORT;
      return isOverdue ? { state: 'unavailable' } : watched.found;
    });
    if (watched.listeners.size === 0) return undefined;
    watched.failures = failed || found.state !== 'found' ? watched.failures + 1 : 0;
    publish(watched, found);
    return watched.failures > 0 ? backoffMs(watched.failures - 1, 250, 5000) : undefined;
  }

  private async load(watched: WatchedQuery): Promise<Lookup> {
    const resource = await this.resourceOf(watched.query);
    if ('state' in resource) return resource;
    if (watched.listeners.size === 0) return watched.found;
    // The watch starts first, so that no change falls between it and the read.
    const { informer } = this.joinWatch(watched, resource);
    watched.awaitsList = true;
    await informer.ready().finally(() => (watched.awaitsList = false));
    return this.readObjects(resource, watched.query);
  }

  private joinWatch(watched: WatchedQuery, resource: Resource): Watch {
    const { namespace, name = '' } = watched.query;
    const watch = this.watches.get(watchKeyOf(watched.query)) ?? this.startWatch(resource, namespace);
    this.watches.set(watchKeyOf(watched.query), watch);
    watch.queries.set(name, (watch.queries.get(name) ?? new Set()).add(watched));
    return (watched.watch = watch);
  }

  private startWatch(resource: Resource, namespace: string | undefined): Watch {
    const queries: Watch['queries'] = new Map();
    const informer: Watch['informer'] = new Informer(this.client, resource, {
      namespace,
      metadataOnly: true,
      keep: ({ metadata }) => ({ name: metadata.name, labels: metadata.labels ?? {} }),
      onChange: (now, before): void => {
        for (const { name, labels } of [now, before].filter((state) => state !== undefined)) {
          const selecting = [...(queries.get('') ?? [])].filter(({ query }) => query.selector?.matches(labels));
          for (const each of [...(queries.get(name) ?? []), ...selecting]) if (!each.awaitsList) this.queue.add(each);
        }
      },
    });
    return { informer, queries };
  }

  private leaveWatch(watched: WatchedQuery): void {
    const { watch, query } = watched;
    const sameName = watch?.queries.get(query.name ?? '');
    sameName?.delete(watched);
    if (sameName?.size === 0) watch?.queries.delete(query.name ?? '');
    if (watch?.queries.size !== 0) return;
    watch.informer.stop();
    this.watches.delete(watchKeyOf(query));
  }
}
