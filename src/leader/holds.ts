import { holdOf, waitingAmong } from '../api/v1alpha1/held-deletions.js';
import type { OwnerStatus } from '../api/v1alpha1/status.js';
import type { ResolvedOwner } from '../desired/desired-state.js';
import type { KubeClient } from '../kube/client.js';
import { log } from '../telemetry/log.js';
import { warn } from './events.js';

/** One Event when an owner's deletions come to be held, on however many members. */
export async function warnOfHolds(
  hub: KubeClient,
  { owner, kind, metadata }: ResolvedOwner,
  status: OwnerStatus,
  previous: OwnerStatus | undefined,
): Promise<void> {
  const first = status.clusters?.find(({ reason }) => reason === 'DeletionHeld');
  if (!first || waitingAmong((previous?.clusters ?? []).map(holdOf))) return;
  const others = (status.clusters ?? []).filter(({ reason }) => reason === first.reason).length - 1;
  const message = `${first.name}${others > 0 ? ` (and ${others} more)` : ''}: ${first.message}`;
  log.warn({ owner: owner.key, cluster: first.name, reason: first.reason }, message);
  await warn(hub, kind, metadata, 'DeletionHeld', message);
}
