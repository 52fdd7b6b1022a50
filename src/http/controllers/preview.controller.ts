import { Body, Controller, Query } from '@nestjs/common';
import type { OwnerDiff } from '../../api/inspection.js';
import { ownerKind } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import { type DiffQuery, diffQuery, type Draft, draft } from '../../api/rest.js';
import { isTooDeep } from '../../core/adapters/adapt.js';
import { MAX_NESTING } from '../../core/model/limits.js';
import { pathOf } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { Authorizer } from '../auth/authorizer.js';
import { HubClients } from '../auth/hub-clients.js';
import { hubRefusal } from '../replies/hub-refusal.js';
import { InspectionService } from '../inspection.service.js';
import { Handles } from '../routing/operation.js';
import { isName, type OwnerSubject } from '../routing/object-ref.js';
import { Problem } from '../replies/problem.js';

/** A write of status between our read and the dry run is a conflict. */
const ATTEMPTS = 4;

function subjectOf({ apiVersion, kind, metadata: { name, namespace = 'default' } }: Draft): OwnerSubject {
  const resource = ownerKind(kind);
  if (resource?.apiVersion !== apiVersion) throw new Problem(400, `apiVersion: a ${kind} has ${resource?.apiVersion}`);
  if (!isName(name)) throw new Problem(400, 'metadata.name: expected lower-case letters, digits, dashes and dots');
  return { resource, namespace: resource.namespaced ? namespace : undefined, name };
}

@Controller()
export class PreviewController {
  constructor(
    private readonly hub: HubClients,
    private readonly authorizer: Authorizer,
    private readonly inspections: InspectionService,
  ) {}

  @Handles('preview')
  async preview(
    @CurrentCaller() caller: Caller,
    @Body({ schema: draft }) body: Draft,
    @Query({ schema: diffQuery }) { cluster }: DiffQuery,
  ): Promise<OwnerDiff> {
    if (Object.values(body).some(isTooDeep)) {
      throw new Problem(400, `The body is nested deeper than the limit of ${MAX_NESTING} levels.`);
    }
    const subject = subjectOf(body);
    await this.authorizer.require(caller, 'create', { ...subject, name: undefined });
    for (let attempt = 1; ; attempt++) {
      const replaces = await this.stored(caller, subject);
      const accepted = await this.dryRun(caller, subject, body, replaces).catch((error: unknown) => {
        if (!hasCode(error, 409) || attempt === ATTEMPTS) throw hubRefusal(error, [body, replaces?.spec]);
      });
      if (accepted) return this.inspections.diff(caller, subject.resource, accepted, { cluster, replaces });
    }
  }

  private async stored(caller: Caller, subject: OwnerSubject): Promise<KubeObject | undefined> {
    const stored = await this.hub.asService.get(subject.resource, subject);
    for (const verb of stored ? (['get', 'update'] as const) : []) {
      await this.authorizer.require(caller, verb, subject, ', which this would replace');
    }
    return stored;
  }

  /** It goes with the caller's token, so that admission judges it as it would the real thing. */
  private dryRun(caller: Caller, subject: OwnerSubject, body: Draft, stored?: KubeObject): Promise<KubeObject> {
    const { resource, namespace, name } = subject;
    const { resourceVersion, finalizers } = stored?.metadata ?? {};
    const path = pathOf(resource, stored ? subject : { namespace });
    return this.hub.asCaller.request(stored ? 'PUT' : 'POST', path, {
      authorization: caller.authorization,
      query: { dryRun: 'All', fieldValidation: 'Strict' },
      body: {
        ...body,
        status: undefined,
        metadata: { ...body.metadata, namespace, name, resourceVersion, finalizers },
      },
    });
  }
}
