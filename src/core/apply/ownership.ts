import { groupKindOf, isCrd } from '../../api/kubernetes.js';
import { holdsChart } from '../../api/v1alpha1/sources.js';
import { isSelectedLocal, leftByFor, ownerHashOf, type Writer } from '../model/marks.js';
import type { Copy, Finding, Marks, Owner, Wanted } from '../model/model.js';
import { mayDeliver } from '../references/sharing.js';
import { isInEveryNamespace } from './made-by-kubernetes.js';
import type { Adoption } from '../merge/take-over.js';

/**
 * `own`: written under this owner's name. `shared`: carried by another owner. `lent`: this owner carries it, and
 * another delivers it through `resources` and alone writes it. `adopt`: free to be taken. `present`: all that
 * this owner needs is that it exists, as with a CRD that another owner keeps up to date.
 */
export type Ownership = 'own' | 'shared' | 'lent' | 'adopt' | 'present';

function conflict(message: string): Finding {
  return { reason: 'Conflict', message };
}

/** Whether an owner may write an object that already exists. */
export function ownershipOf(
  copy: Copy,
  wanted: Wanted,
  writer: Writer,
  living: (ownerKey: string) => Owner | undefined,
): Ownership | Finding {
  const { owner, hub } = writer;
  if (wanted.createOnly) return 'present';
  const marks = copy.marks?.cloned ? undefined : copy.marks;
  if (marks?.hub !== undefined && marks.hub !== hub) return conflict(`belongs to the hub with id ${marks.hub}`);
  if (marks?.uid === owner.uid) return 'own';
  if (marks?.hub === hub) {
    if (marks.owner === owner.key || marks.ownerHash === ownerHashOf(owner.key)) return 'own';
    if (wanted.shared && marks.origin === wanted.shared.origin) return 'shared';
    // A carrier that labels its copies could never agree with the content that `resources` gives.
    if (!wanted.shared && wanted.source && marks.origin === wanted.source && !copy.leftByVerrazzano) return 'shared';
    const lender = marks.origin === undefined && !wanted.shared?.usersLabel && living(marks.owner ?? '');
    if (wanted.shared && lender && mayDeliver(lender, wanted.shared.origin)) return 'lent';
    const first = isCrd(copy) && living(marks.owner ?? '');
    // An owner that only creates its CRDs would never bring this one up to date.
    if (first) return first.source?.crds === 'Create' && owner.source?.crds !== 'Create' ? 'adopt' : 'present';
  }
  if (marks?.owner !== undefined && living(marks.owner)) return conflict(`belongs to ${marks.owner}`);
  const free =
    owner.policy.existing === 'Adopt' ||
    (!marks && copy.leftBy === leftByFor(copy, hub, owner.key)) ||
    (owner.adoptsFromVerrazzano && copy.leftByVerrazzano && !marks) ||
    (owner.claimsNamespaces && groupKindOf(copy) === '/Namespace');
  if (free) return 'adopt';
  const whose = marks?.owner ? `was left by ${marks.owner}` : 'already exists and is not managed by Fleetcast';
  const orLeave = isCrd(copy) && holdsChart(owner.source) && !wanted.chartPart ? ', or spec.source.crds to Create' : '';
  return conflict(`${whose}; remove it, or set spec.policy.existing to Adopt${orLeave}`);
}

/** Only `Adopt` makes a manifest the successor of another tool's, and never in what Kubernetes itself makes. */
export function adoptionOf(copy: Copy, wanted: Wanted, owner: Owner, ignored: readonly string[]): Adoption {
  const succeeds = owner.policy.existing === 'Adopt' && !owner.claimsNamespaces && !isInEveryNamespace(copy);
  return { replaces: succeeds ? (wanted.chartPart ? 'helm' : 'kubectl') : undefined, ignored };
}

/** Whether the marks say what this writer would write. The generation moves only with the content. */
export function marksAreCurrent(marks: Marks | undefined, writer: Writer): boolean {
  return (
    marks?.hub === writer.hub &&
    marks.owner === writer.owner.key &&
    marks.ownerHash === ownerHashOf(writer.owner.key) &&
    marks.uid === writer.owner.uid &&
    marks.cluster === writer.cluster &&
    marks.generation <= writer.owner.generation &&
    marks.selected === isSelectedLocal(writer) &&
    !marks.cloned
  );
}
