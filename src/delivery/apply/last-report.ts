import type { KubeObject } from '../../api/kubernetes.js';
import type { ClusterStatus, Reason } from '../../api/v1alpha1/status.js';
import { describe } from '../../core/model/model.js';
import type { ResolvedOwner } from '../../desired/desired-state.js';
import type { Pass } from '../context.js';

/** What status says of this member, until the lane has a result of its own. After a restart, it is all that is known. */
export function lastReport(
  { memory, member }: Pass,
  { status, revision, owner }: ResolvedOwner,
): ClusterStatus | undefined {
  if (memory.result || member.memory.rebuilt) return undefined;
  if (status?.revision !== revision || status.observedGeneration !== owner.generation) return undefined;
  return status.clusters?.find(({ name }) => name === member.name);
}

/** What a report says of this object, if it names it with this reason. */
export function reportedOf(report: ClusterStatus | undefined, reason: Reason, object: KubeObject): string | undefined {
  const subject = report?.reason === reason && `${describe(object.kind, object.metadata)}: `;
  if (!subject || !report.message?.startsWith(subject)) return undefined;
  return report.message.slice(subject.length).replace(/ \(and \d+ more\)$/, '');
}
