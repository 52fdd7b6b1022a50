import type { ClusterChoice } from '../../api/v1alpha1/common.js';
import type { Labels } from '../../api/kubernetes.js';
import type { Choice, Finding, Member, Owner } from '../model/model.js';
import { matches } from './selector.js';

export function choiceOf(placement: ClusterChoice | undefined): Choice {
  return { names: (placement?.clusters ?? []).map(({ name }) => name), selector: placement?.clusterSelector };
}

export function chooses(choice: Choice, member: Member): boolean {
  if (choice.names.includes(member.name)) return true;
  return member.registered && choice.selector !== undefined && matches(choice.selector, member.labels);
}

export function isPlaced(owner: Owner, member: Member): boolean {
  return !owner.deleting && !member.drain && chooses(owner.placement, member);
}

export function isAllowed(owner: Owner, member: Member, hubNamespaceLabels: Labels): boolean {
  const allowed = member.allowedHubNamespaces;
  return owner.namespace === undefined || allowed === undefined || matches(allowed, hubNamespaceLabels);
}

/** The answer to "what should this member hold of this owner?". */
export type DesiredAction =
  | { kind: 'deliver' }
  | { kind: 'absent' }
  /** Touch nothing. With no finding, the hub side is still getting ready. */
  | { kind: 'hold'; finding?: Finding };

export interface HubState {
  /** `undefined` while the owner's namespace is not known yet. */
  hubNamespaceLabels: Labels | undefined;
  /** The finalizer is set and every reference has been read. */
  prepared: boolean;
  /** The owner's CRD is being deleted, which takes the owner with it and must take no copy. */
  uninstalling: boolean;
}

function hold(reason: Finding['reason'], message: string): DesiredAction {
  return { kind: 'hold', finding: { reason, message } };
}

export function desiredActionOf(owner: Owner, member: Member, hub: HubState): DesiredAction {
  if (hub.uninstalling) return { kind: 'hold' };
  if (member.paused) return hold('Suspended', 'All delivery is paused: FLEETCAST_PAUSED is true');
  if (member.suspend) return hold('Suspended', `MemberCluster ${member.name} is suspended`);
  if (owner.deleting) return { kind: 'absent' };
  if (owner.suspend) return hold('Suspended', `${owner.kind} ${owner.name} is suspended`);
  if (owner.problem) return { kind: 'hold', finding: owner.problem };
  if (!isPlaced(owner, member)) return { kind: 'absent' };
  if (member.closed) return hold('NotAllowed', 'Delivery to the hub itself is off: FLEETCAST_LOCAL_DELIVERY is false');
  const labels = hub.hubNamespaceLabels;
  if (!isAllowed(owner, member, labels ?? {})) {
    const message = `allowedHubNamespaces of MemberCluster ${member.name} does not match namespace ${owner.namespace}`;
    return labels ? hold('NotAllowed', message) : { kind: 'hold' };
  }
  return hub.prepared ? { kind: 'deliver' } : { kind: 'hold' };
}
