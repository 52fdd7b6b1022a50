import type { Resource } from '../api/kinds.js';
import { type FieldSet, groupKindOf, isBuiltIn, type KubeObject } from '../api/kubernetes.js';
import { FIELD_MANAGER } from '../api/marks.js';
import { patchBetween } from '../core/merge/json-patch.js';
import { ownedFields } from '../core/merge/managers.js';
import { hasNull, withoutTypedNulls } from '../core/apply/nulls.js';
import { withOthersPullSecrets } from '../core/apply/pull-secrets.js';
import { fieldsOf, type Schema } from '../core/merge/schema.js';
import { type Adoption, asApplied, merged, needsMerge } from '../core/merge/take-over.js';
import { isSameJson, mergePatch } from '../core/model/json.js';
import { copyOf, remarking } from '../core/model/marks.js';
import type { Wanted } from '../core/model/model.js';
import { applyFaultOf, type ApplyFault } from '../core/apply/refusal.js';
import type { RequestOptions } from '../kube/client.js';
import { ApiError, hasCode, isStale } from '../kube/errors.js';
import type { MemberClient } from '../member/client.js';

/** With a version that no object has, an apply creates what is absent and refuses what is present. */
const CREATE_ONLY = { resourceVersion: '1' };

export interface ApplyOptions {
  dryRun?: boolean;
  /** What is being written, which says whether it comes from a chart. */
  wanted?: Wanted;
}

export interface Update {
  /** The state to write over, whole or `compact`. */
  live: KubeObject;
  /** The same state, whole. */
  whole(): Promise<KubeObject>;
  adoption?: Adoption;
  /** Goes straight to the three-way merge, which a write of status does not interrupt. */
  merges?: boolean;
}

/**
 * Writes one object with the result that `kubectl apply` would have. That is one server-side apply, unless it would
 * refuse or mangle the change; then it is a three-way merge made here. Each request carries a precondition.
 */
export class Applier {
  private readonly request: RequestOptions;

  constructor(
    readonly client: MemberClient,
    readonly resource: Resource,
    private readonly options: ApplyOptions,
  ) {
    this.request = options.dryRun ? { query: { dryRun: 'All' } } : {};
  }

  async create(manifest: KubeObject): Promise<KubeObject> {
    const object = await this.withoutNulls(manifest);
    try {
      return await this.apply(object, CREATE_ONLY);
    } catch (error) {
      const schema = this.faultIn(error) === 'manifest' && (await this.client.schemas.of(this.resource));
      if (!schema) throw error;
      // The refusal came before the check for an object of that name.
      if (await this.client.get(this.resource, object.metadata)) throw ApiError.modified();
      const fields = fieldsOf(object, schema);
      const created = await this.client.create(this.resource, asApplied(object, fields), this.asUpdate());
      return this.noteAsApplied(created, fields);
    }
  }

  /** Throws unless the member would create this object once the one of that name is gone. */
  async checkReplacement(manifest: KubeObject): Promise<void> {
    const options = { query: { dryRun: 'All' } };
    // Validation comes before the check for the name, so "already exists" means that it is valid.
    await this.client.create(this.resource, manifest, options).catch((error: unknown) => {
      const heldByTheOldOne = hasCode(error, 422) && /already allocated/.test(error.message);
      if (!hasCode(error, 409) && !heldByTheOldOne) throw error;
    });
  }

  async update(manifest: KubeObject, update: Update): Promise<KubeObject> {
    const object = await this.withoutNulls(manifest);
    const { live, adoption, merges } = update;
    const known = (adoption || merges || needsMerge(object, live)) && (await this.client.schemas.of(this.resource));
    if (known) return this.merge(object, update, known);
    const { uid, resourceVersion } = live.metadata;
    try {
      const applied = await this.apply(object, { uid, resourceVersion });
      return adoption ? await this.noteAsApplied(applied, ownedFields(applied) ?? {}, true) : applied;
    } catch (error) {
      const fault = this.faultIn(error);
      const schema = fault && (await this.client.schemas.of(this.resource));
      if (!schema) throw error;
      return this.merge(object, update, schema, fault);
    }
  }

  /** Takes our fields and marks out of an object, and leaves the rest. */
  async withdrawFrom(live: KubeObject): Promise<KubeObject> {
    const { apiVersion, kind, metadata } = live;
    const bare = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
    const { object } = withOthersPullSecrets(bare, live, copyOf(live).marks);
    const rest = merged(live, object, {}, (await this.client.schemas.of(this.resource)) ?? {}, {});
    const unmarked = mergePatch(rest, { metadata: remarking({ labels: {}, annotations: {} }) }) as KubeObject;
    return this.noteAsApplied(await this.patch(live, unmarked, false), {});
  }

  private async withoutNulls(object: KubeObject): Promise<KubeObject> {
    if (isBuiltIn(object) || !hasNull(object)) return object;
    const schema = await this.client.schemas.of(this.resource);
    return withoutTypedNulls(object, schema, Boolean(this.options.wanted?.chartPart)) as KubeObject;
  }

  private faultIn(error: unknown): ApplyFault | undefined {
    if (!(error instanceof ApiError) || isStale(error)) return undefined;
    return applyFaultOf(error.refusal, groupKindOf(this.resource), this.options.wanted?.dropsUnknownFields ?? false);
  }

  private apply(object: KubeObject, precondition: object): Promise<KubeObject> {
    const metadata = { ...object.metadata, ...precondition };
    return this.client.apply(this.resource, { ...object, metadata }, this.request);
  }

  private async merge(object: KubeObject, update: Update, schema: Schema, fault?: ApplyFault): Promise<KubeObject> {
    const live = await update.whole();
    const fields = fieldsOf(object, schema);
    const staleVersions = await this.versionsGone(live);
    const [gentle, forced] = [false, true].map((force) =>
      merged(live, object, fields, schema, { adoption: update.adoption, force, staleVersions }),
    ) as [KubeObject, KubeObject];
    // After one refusal the manifest itself is most likely at fault, and a dry run finds that out without a write.
    const dryRunFirst = fault === 'result';
    const written = await this.patch(live, gentle, dryRunFirst).catch((error: unknown) => {
      if (this.faultIn(error) !== 'result' || isSameJson(gentle, forced)) throw error;
      return this.patch(live, forced, true);
    });
    return this.noteAsApplied(written, fields);
  }

  /** The versions in `managedFields` that the member no longer serves. */
  private async versionsGone({ apiVersion, metadata }: KubeObject): Promise<Set<string>> {
    const others = new Set(metadata.managedFields?.flatMap((entry) => entry.apiVersion ?? []));
    others.delete(apiVersion);
    for (const version of [...others])
      if (await this.client.get({ ...this.resource, apiVersion: version }, metadata)) others.delete(version);
    return others;
  }

  /**
   * The API server files a write that is no apply under an entry of its own. This moves its fields to the entry for
   * applies. If that is cut short, both entries count as ours, and the next write mends it.
   */
  private async noteAsApplied(written: KubeObject, fields: FieldSet, takesOver = false): Promise<KubeObject> {
    if (this.options.dryRun) return written;
    return this.patch(written, asApplied(written, fields, takesOver), false).catch((error: unknown) => {
      if (error instanceof ApiError) return written;
      throw error;
    });
  }

  private patch(live: KubeObject, after: KubeObject, dryRunFirst: boolean): Promise<KubeObject> {
    const options = { ...this.asUpdate(), ...(dryRunFirst && { dryRunFirst }) };
    return this.client.jsonPatch(this.resource, live.metadata, patchBetween(live, after), options);
  }

  private asUpdate(): RequestOptions {
    const fieldValidation = this.options.wanted?.dropsUnknownFields ? 'Ignore' : 'Strict';
    return { query: { ...this.request.query, fieldManager: FIELD_MANAGER, fieldValidation } };
  }
}
