import type { Resource } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import type { Copy } from '../../core/model/model.js';
import { log, messageOf } from '../../telemetry/log.js';
import { type Pass, Superseded } from '../context.js';

/** The only way to delete on a member. It can be had only after the hub has confirmed what the pass works from. */
export class Gate {
  private constructor(private readonly pass: Pass) {}

  /** `namespacesVersion` is given if the plan depends on the member's namespaces. */
  static async open(pass: Pass, namespacesVersion?: number): Promise<Gate> {
    const { hub, member, key, entry, registration } = pass;
    pass.beginWork();
    const confirmed = await hub.freshness.confirms(key, entry, registration).catch((error: unknown) => {
      log.warn(
        { owner: key, cluster: member.name },
        `Deleting nothing, as the hub cannot be read: ${messageOf(error)}`,
      );
      return false;
    });
    if (!confirmed) throw new Superseded();
    if (namespacesVersion !== undefined) {
      await member.wants.refreshNamespaces();
      if (member.wants.namespacesVersion !== namespacesVersion) throw new Superseded();
    }
    return new Gate(pass);
  }

  /** Deletes this very state of the object. Returns what is left of it while its finalizers run. */
  async delete(resource: Resource, copy: Copy): Promise<KubeObject | undefined> {
    const { member, fence, key } = this.pass;
    const body = {
      propagationPolicy: 'Background',
      preconditions: { uid: copy.uid, resourceVersion: copy.resourceVersion },
    };
    const answer = await member.client.delete(resource, copy, { ...fence, body });
    log.info({ owner: key, cluster: member.name, object: copy.key }, 'Deleted');
    const left = !answer || answer.kind === 'Status' ? undefined : await member.client.get(resource, copy);
    member.copies.observe(resource, copy, left);
    // A controller may have made a new one already, as for the default ServiceAccount.
    return left?.metadata.uid === copy.uid ? left : undefined;
  }
}
