import { NAMESPACE, type Resource } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import { LEFT_BY_ANNOTATION } from '../../api/marks.js';
import { Applier, type Update } from '../../apply/applier.js';
import { type MarkSet, remarking } from '../../core/model/marks.js';
import type { Copy, Wanted } from '../../core/model/model.js';
import type { Address } from '../../kube/client.js';
import { ApiError, ConnectionError, hasCode, ignoring } from '../../kube/errors.js';
import type { Pass } from '../context.js';
import { Gate } from '../prune/gate.js';

/** The requests that put one object on a member. Each carries a precondition. */
export class CopyWriter {
  constructor(
    private readonly pass: Pass,
    private readonly resource: Resource,
    private readonly wanted?: Wanted,
  ) {}

  async read(address: Address): Promise<KubeObject | undefined> {
    const { client, copies } = this.pass.member;
    this.pass.beginWork();
    const object = await client.get(this.resource, address);
    copies.observe(this.resource, address, object);
    return object;
  }

  async create(object: KubeObject, mayCreateNamespace: boolean): Promise<KubeObject> {
    const { member } = this.pass;
    const create = (): Promise<KubeObject> => this.write(object.metadata, (applier) => applier.create(object));
    member.creating++;
    try {
      return await create();
    } catch (error) {
      const { namespace } = object.metadata;
      const noNamespace = hasCode(error, 404) && error.status.details?.kind === 'namespaces';
      if (!noNamespace || !namespace || !mayCreateNamespace) throw error;
      const metadata = { name: namespace, annotations: { [LEFT_BY_ANNOTATION]: this.pass.hub.settings.hubId } };
      await member.client.create(NAMESPACE, { metadata }, this.pass.fence).catch(ignoring(409));
      return await create();
    } finally {
      member.creating--;
    }
  }

  update(object: KubeObject, update: Update): Promise<KubeObject> {
    return this.write(object.metadata, (applier) => applier.update(object, update));
  }

  /** What `update` would leave. */
  dryRun(object: KubeObject, update: Update): Promise<KubeObject> {
    this.pass.beginWork();
    return this.applier(true).update(object, update);
  }

  /** Deletes `copy` to make room for `object`, but only if the member would accept that. */
  async clearFor(object: KubeObject, copy: Copy): Promise<KubeObject | undefined> {
    await this.applier().checkReplacement(object);
    return (await Gate.open(this.pass)).delete(this.resource, copy);
  }

  /** Takes our fields and marks out of an object that is to stay. */
  async withdrawFrom(copy: Copy): Promise<void> {
    const live = await this.read(copy);
    if (live?.metadata.resourceVersion !== copy.resourceVersion) throw ApiError.modified();
    await this.write(copy, (applier) => applier.withdrawFrom(live));
  }

  /** Replaces our marks, and nothing else. */
  async remark(copy: Copy, marks: MarkSet): Promise<void> {
    const { client, copies } = this.pass.member;
    const metadata = { ...remarking(marks), resourceVersion: copy.resourceVersion };
    copies.observe(
      this.resource,
      copy,
      await client.merge(this.resource, copy, { metadata }, this.pass.fence).catch(ignoring(404)),
    );
  }

  private applier(dryRun = false): Applier {
    const { member, fence } = this.pass;
    return new Applier(member, this.resource, { request: fence, dryRun, wanted: this.wanted });
  }

  private async write(address: Address, send: (applier: Applier) => Promise<KubeObject>): Promise<KubeObject> {
    const { member } = this.pass;
    this.pass.beginWork();
    try {
      const written = await send(this.applier());
      member.copies.observe(this.resource, address, written);
      return written;
    } catch (error) {
      if (error instanceof ConnectionError || (error instanceof ApiError && error.code >= 500)) member.inDoubt = true;
      throw error;
    }
  }
}
