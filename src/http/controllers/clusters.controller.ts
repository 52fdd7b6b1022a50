import { Controller, Param, Query } from '@nestjs/common';
import type { HeldCopy } from '../../api/inspection.js';
import { MEMBER_CLUSTER } from '../../api/kinds.js';
import { type Cluster, type ClusterDetail, type Page, type PageQuery, pageQuery } from '../../api/rest.js';
import type { State } from '../../api/v1alpha1/status.js';
import { type Registration, Registry } from '../../clusters/registry.js';
import { Coordinator } from '../../coordination/coordinator.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { Authorizer } from '../auth/authorizer.js';
import { Visibility } from '../auth/visibility.js';
import { InspectionService } from '../inspection.service.js';
import { Handles } from '../routing/operation.js';
import { checkedName } from '../routing/object-ref.js';
import { byKey, pageOf } from '../replies/paging.js';
import { Problem } from '../replies/problem.js';
import { clusterOf, clusterStatusesOf, clusterStatusOn, stateOf } from '../replies/views.js';

function keyOfCopy({ apiVersion, kind, namespace = '', name }: HeldCopy): string {
  return [kind, namespace, name, apiVersion].join('/');
}

@Controller()
export class ClustersController {
  constructor(
    private readonly registry: Registry,
    private readonly coordinator: Coordinator,
    private readonly authorizer: Authorizer,
    private readonly visibility: Visibility,
    private readonly inspections: InspectionService,
  ) {}

  @Handles('listClusters')
  async list(@CurrentCaller() caller: Caller, @Query({ schema: pageQuery }) query: PageQuery): Promise<Page<Cluster>> {
    const page = pageOf(await this.visibility.members(caller), ({ member }) => member.name, query);
    const states = new Map(page.items.map(({ member }) => [member.name, [] as State[]]));
    for (const owner of await this.visibility.owners(caller)) {
      for (const { name, state } of clusterStatusesOf(owner)) states.get(name)?.push(stateOf(state));
    }
    return { ...page, items: page.items.map((each) => this.view(each, states.get(each.member.name) ?? [])) };
  }

  @Handles('getCluster')
  async get(@CurrentCaller() caller: Caller, @Param('name') name: string): Promise<ClusterDetail> {
    const registration = await this.find(caller, name);
    const owners = (await this.visibility.owners(caller)).sort(byKey(({ owner }) => owner.key));
    const placements = owners.flatMap((stored) => {
      const entry = clusterStatusOn(stored, name);
      if (!entry) return [];
      const address = { kind: stored.kind.kind, namespace: stored.owner.namespace, name: stored.owner.name };
      return { ...address, state: stateOf(entry.state), reason: entry.reason, message: entry.message };
    });
    const states = placements.map(({ state }) => state);
    const mayApprove =
      registration.status.heldDeletions !== undefined &&
      (await this.authorizer.may(caller, 'approve', { resource: MEMBER_CLUSTER, name }));
    return { ...this.view(registration, states), placements, mayApprove };
  }

  @Handles('listCopies')
  async copies(
    @CurrentCaller() caller: Caller,
    @Param('name') name: string,
    @Query({ schema: pageQuery }) query: PageQuery,
  ): Promise<Page<HeldCopy>> {
    await this.find(caller, name);
    return pageOf(await this.inspections.copies(caller, name), keyOfCopy, query);
  }

  @Handles('listStrays')
  async strays(
    @CurrentCaller() caller: Caller,
    @Param('name') name: string,
    @Query({ schema: pageQuery }) query: PageQuery,
  ): Promise<Page<HeldCopy>> {
    await this.find(caller, name);
    const strays = (await this.inspections.copies(caller, name)).filter(({ stray }) => stray);
    return pageOf(strays, keyOfCopy, query);
  }

  private async find(caller: Caller, name: string): Promise<Registration> {
    await this.authorizer.require(caller, 'get', { resource: MEMBER_CLUSTER, name: checkedName(name) });
    const registration = this.registry.get(name) ?? (await this.registry.read(name));
    if (!registration) throw new Problem(404, `There is no MemberCluster named ${name}.`);
    return registration;
  }

  private view(registration: Registration, states: State[]): Cluster {
    return clusterOf(registration, this.coordinator.holderOf(registration.member.name), states);
  }
}
