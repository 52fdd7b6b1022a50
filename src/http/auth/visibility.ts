import { Injectable } from '@nestjs/common';
import type { HeldCopy } from '../../api/inspection.js';
import { MEMBER_CLUSTER, ownerKind, type Resource } from '../../api/kinds.js';
import { type Registration, Registry } from '../../clusters/registry.js';
import { parseOwnerKey } from '../../core/model/model.js';
import { DesiredState, type ResolvedOwner } from '../../desired/desired-state.js';
import type { Caller } from './authenticator.js';
import { Authorizer } from './authorizer.js';

/** A copy whose owner is of an unknown kind is shown only to callers who may read every resource. */
const ANY_KIND: Resource = { apiVersion: '*/*', kind: '*', plural: '*', namespaced: false };

/** The part of the fleet that a caller may read. */
@Injectable()
export class Visibility {
  constructor(
    private readonly authorizer: Authorizer,
    private readonly desired: DesiredState,
    private readonly registry: Registry,
  ) {}

  owners(caller: Caller, matches: (resolved: ResolvedOwner) => boolean = () => true): Promise<ResolvedOwner[]> {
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

  /** A copy is visible to callers who may read its owner, even if that owner has been deleted. */
  copies(caller: Caller, copies: readonly HeldCopy[]): Promise<HeldCopy[]> {
    return this.authorizer.readable(caller, copies, ({ owner }) => {
      const { kind, namespace, name } = parseOwnerKey(owner);
      const resource = ownerKind(kind);
      return resource?.namespaced === Boolean(namespace) ? { resource, namespace, name } : { resource: ANY_KIND };
    });
  }
}
