import type { Copy, Owner, Wanted } from '../model/model.js';
import { isInEveryNamespace } from './made-by-kubernetes.js';
import type { Adoption } from '../merge/take-over.js';

/** Only `Adopt` makes a manifest the successor of another tool's, and never in what Kubernetes itself makes. */
export function adoptionOf(copy: Copy, wanted: Wanted, owner: Owner, ignored: readonly string[]): Adoption {
  const succeeds = owner.policy.existing === 'Adopt' && !owner.claimsNamespaces && !isInEveryNamespace(copy);
  return { replaces: succeeds ? (wanted.chartPart ? 'helm' : 'kubectl') : undefined, ignored };
}
