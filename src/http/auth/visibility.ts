import { Injectable } from '@nestjs/common';
import type { HeldCopy } from '../../api/inspection.js';
import { MEMBER_CLUSTER, ownerKind, type Resource } from '../../api/kinds.js';
import { type Registration, Registry } from '../../clusters/registry.js';
import { parseOwnerKey } from '../../core/model/model.js';
import { DesiredState, type ResolvedOwner } from '../../desired/desired-state.js';
import type { Caller } from './authenticator.js';
import { Authorizer } from './authorizer.js';

/** Stands for the owner of a copy whose marks name no kind of ours. Only who may read every kind sees that copy. */
const ANY_KIND: Resource = { apiVersion: '*/*', kind: '*', plural: '*', namespaced: false };

/** The part of the fleet that a caller may read. */
@Injectable()
export class Visibility {
  constructor(
    private readonly authorizer: Authorizer,
    private readonly desired: DesiredState,
    private readonly registry: Registry,
  ) {}

  owners(caller: Caller, matches: (entry: ResolvedOwner) => boolean = () => true): Promise<ResolvedOwner[]> {
    return this.authorizer.readable(caller, this.desired.all().filter(matches), ({ kind, owner }) => ({
      resource: kind,
      namespace: owner.namespace,
      name: owner.name,
    }));
  }

  members(caller: Caller): Promise<Registration[]> {
    return this.authorizer.readable(caller, this.registry.all(), ({ member }) => ({
      resource: MEMBER_CLUSTER,
      name: member.name,
    }));
  }

  /** By the owner in a copy's marks, whether or not that still exists. */
  copies(caller: Caller, copies: readonly HeldCopy[]): Promise<HeldCopy[]> {
    return this.authorizer.readable(caller, copies, ({ owner }) => {
      const { kind, namespace, name } = parseOwnerKey(owner);
      const resource = ownerKind(kind);
      return resource?.namespaced === Boolean(namespace) ? { resource, namespace, name } : { resource: ANY_KIND };
    });
  }
}
