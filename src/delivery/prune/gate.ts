import type { Resource } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import type { Copy } from '../../core/model/model.js';
import { deleteOptionsFor } from '../../core/prune/prune.js';
import type { CacheVerifier } from '../../desired/cache-verifier.js';
import { log, messageOf } from '../../telemetry/log.js';
import type { CopyCache } from '../cache/copy-cache.js';
import type { MemberNamespaces } from '../cache/namespaces.js';
import { Superseded, type SyncContext } from '../context.js';

/** Deletes this very state of the object. Returns what is left of it while its finalizers run. */
export type Delete = (resource: Resource, copy: Copy) => Promise<KubeObject | undefined>;

/** The only way to delete on a member. It opens only after the hub has confirmed what the sync works from. */
export class DeletionGate {
  constructor(
    private readonly verifier: CacheVerifier,
    private readonly namespaces: MemberNamespaces,
    private readonly copies: CopyCache,
  ) {}

  /** `namespacesVersion` is given if the plan depends on the member's namespaces. */
  async open({ key, view, owners, guard, client }: SyncContext, namespacesVersion?: number): Promise<Delete> {
    const fields = { owner: key, cluster: owners.name };
    guard();
    const confirmed = await this.verifier.confirms(key, view, owners.registration).catch((error: unknown) => {
      log.warn(fields, `Deleting nothing, as the hub cannot be read: ${messageOf(error)}`);
    });
    if (!confirmed) throw new Superseded();
    if (namespacesVersion !== undefined) {
      await this.namespaces.refresh();
      if (this.namespaces.version !== namespacesVersion) throw new Superseded();
    }
    return async (resource, copy) => {
      const answer = await client.delete(resource, copy, { body: deleteOptionsFor(copy) });
      log.info({ ...fields, object: copy.key }, 'Deleted');
      const left = !answer || answer.kind === 'Status' ? undefined : await client.get(resource, copy);
      this.copies.observe(resource, copy, left);
      // A controller may have made a new one already, as for the default ServiceAccount.
      return left?.metadata.uid === copy.uid ? left : undefined;
    };
  }
}
