import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';
import { fieldOf } from '../model/json.js';
import type { Marks } from '../model/model.js';
import { ownedFields } from '../merge/managers.js';

const nameOf = (entry: unknown): string => String(fieldOf(entry, 'name'));

function entriesOf({ imagePullSecrets }: KubeObject): unknown[] {
  return Array.isArray(imagePullSecrets) ? imagePullSecrets : [];
}

export interface SharedPullSecrets {
  object: KubeObject;
  /** The names of our entries, for the copy's marks. Absent if we leave the list alone. */
  ours?: string[];
  /** Others have entries, and nothing on the copy says yet which are ours. */
  unmarked?: boolean;
}

/**
 * Teams and controllers add their own entries to a ServiceAccount's `imagePullSecrets`. Kubernetes gives the whole list
 * to its last writer, so the marks note which entries are ours, and every write sends the others' too.
 */
export function withOthersPullSecrets(object: KubeObject, live?: KubeObject, marks?: Marks): SharedPullSecrets {
  if (groupKindOf(object) !== '/ServiceAccount') return { object };
  const [wanted, present] = [entriesOf(object), live ? entriesOf(live) : []];
  const ours = wanted.map(nameOf);
  // Without the mark, as on a copy of format 1, a list that we own holds only our entries.
  const ownsList = live && marks && ownedFields(live)?.['f:imagePullSecrets'];
  const before = marks?.pullSecrets ?? (ownsList ? present.map(nameOf) : []);
  if (ours.length + before.length === 0 && !ownsList) return { object: { ...object, imagePullSecrets: undefined } };
  const theirs = present.filter((entry) => !ours.includes(nameOf(entry)) && !before.includes(nameOf(entry)));
  const merged = [...wanted, ...theirs];
  const sorted = (entries: unknown[]): string => entries.map(nameOf).sort().join();
  const imagePullSecrets = theirs.length > 0 && sorted(merged) === sorted(present) ? present : merged;
  return { object: { ...object, imagePullSecrets }, ours, unmarked: theirs.length > 0 && !marks?.pullSecrets };
}
