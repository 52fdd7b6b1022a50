import { Controller, Param, Query, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { OwnerDiff } from '../../api/inspection.js';
import * as rest from '../../api/rest.js';
import { ownerApproval } from '../../core/model/actions.js';
import { ownerKeyOf } from '../../core/model/model.js';
import { DesiredState, type ResolvedOwner } from '../../desired/desired-state.js';
import { OwnerCache } from '../../desired/owner-cache.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { Authorizer } from '../auth/authorizer.js';
import { HubClients } from '../auth/hub-clients.js';
import { Visibility } from '../auth/visibility.js';
import { sendIfChanged, TaggedBody } from '../replies/etag.js';
import { CpuLimiter } from '../limits/cpu-limiter.js';
import { InspectionService } from '../inspection.service.js';
import { matrixOf } from '../replies/matrix.js';
import { Handles } from '../routing/operation.js';
import { notFound, type OwnerParams, subjectOf } from '../routing/object-ref.js';
import { pageOf } from '../replies/paging.js';
import { clusterStatusOn, ownerStateOf, placementOf, stateOf } from '../replies/views.js';

function matches(entry: ResolvedOwner, { state, cluster, namespace, kind }: rest.PlacementsQuery): boolean {
  if ((namespace && entry.owner.namespace !== namespace) || (kind && entry.owner.kind !== kind)) return false;
  if (cluster === undefined) return !state || ownerStateOf(entry) === state;
  const there = clusterStatusOn(entry, cluster);
  return there !== undefined && (!state || stateOf(there.state) === state);
}

@Controller()
export class OwnersController {
  private readonly matrices = new CpuLimiter<TaggedBody>();

  constructor(
    private readonly hub: HubClients,
    private readonly desired: DesiredState,
    private readonly cache: OwnerCache,
    private readonly authorizer: Authorizer,
    private readonly visibility: Visibility,
    private readonly inspections: InspectionService,
  ) {}

  @Handles('listPlacements')
  async list(
    @CurrentCaller() caller: Caller,
    @Query({ schema: rest.placementsQuery }) query: rest.PlacementsQuery,
  ): Promise<rest.Page<rest.Placement>> {
    const entries = await this.visibility.owners(caller, (entry) => matches(entry, query));
    const page = pageOf(entries, ({ owner }) => owner.key, query);
    return { ...page, items: page.items.map((entry) => placementOf(entry, query.cluster)) };
  }

  @Handles('getMatrix')
  async matrix(@CurrentCaller() caller: Caller, @Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const body = await this.matrices.run(
      caller,
      () => Promise.all([this.visibility.owners(caller), this.visibility.members(caller)]),
      ([owners, members]) => new TaggedBody(JSON.stringify(matrixOf(owners, members))),
    );
    await sendIfChanged(request, reply.type('application/json'), body);
  }

  @Handles('getOwner')
  async get(@CurrentCaller() caller: Caller, @Param() params: OwnerParams): Promise<rest.PlacementDetail> {
    const subject = subjectOf(params);
    await this.authorizer.require(caller, 'get', subject);
    const key = ownerKeyOf(subject.resource.kind, subject.namespace, subject.name);
    // An owner that was created a moment ago may not be in the cache yet.
    const stored = this.desired.get(key) ?? (await this.cache.read(key));
    if (!stored) throw notFound(subject);
    const { kind, owner, status } = stored;
    const metadata = { ...stored.metadata, generation: owner.generation };
    const waits = 'patch' in ownerApproval({ apiVersion: kind.apiVersion, kind: kind.kind, metadata, status });
    return {
      ...placementOf(stored),
      mayAct: await this.authorizer.may(caller, 'patch', subject),
      mayApprove: waits && (await this.authorizer.may(caller, 'approve', subject)),
    };
  }

  @Handles('diffOwner')
  async diff(
    @CurrentCaller() caller: Caller,
    @Param() params: OwnerParams,
    @Query({ schema: rest.diffQuery }) query: rest.DiffQuery,
  ): Promise<OwnerDiff> {
    const subject = subjectOf(params);
    await this.authorizer.require(caller, 'get', subject);
    const object = await this.hub.asService.get(subject.resource, subject);
    if (!object) throw notFound(subject);
    return this.inspections.diff(caller, subject.resource, object, query);
  }
}
