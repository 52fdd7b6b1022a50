import type { Differences } from './content.js';
import { dotted } from '../merge/field-set.js';
import type { Writer } from '../model/marks.js';
import type { Copy, Finding } from '../model/model.js';
import { marksAreCurrent, type Ownership } from './ownership.js';
import { lentWithOtherContent } from '../references/sharing.js';

export interface StepInput {
  writer: Writer;
  /** Of the content that is wanted. */
  digest: string;
  /** Its differences are known only if it has this digest. */
  existing?: { copy: Copy; ownership: Ownership } & Differences;
  repairsDrift: boolean;
  /** This same content is known to have been on the member. */
  deliveredBefore: boolean;
  /** For a shared copy: the owner in its marks still uses it. */
  markedOwnerStays: boolean;
  /** The hub original, if this owner carries the copy. */
  origin?: string;
  /** The hub original, if others could carry the copy that this owner delivers. */
  source?: string;
}

/** `change` brings new content, `repair` puts back what was there, and `mark` only renews the marks. */
export type Step = 'none' | 'change' | 'repair' | 'mark';

/** What one wanted object needs. A finding means that it is to be left as it is. */
export function nextStep(input: StepInput): Step | Finding {
  const { writer, digest, existing, deliveredBefore, markedOwnerStays, origin, source } = input;
  const drifted = (how: string): Step | Finding =>
    input.repairsDrift ? 'repair' : { reason: 'Drifted', message: `${how} on the member` };
  if (!existing) return deliveredBefore ? drifted('was deleted') : 'change';
  const { copy, ownership, drift, unmarked } = existing;
  if (copy.terminating) return { reason: 'Progressing', message: 'is being deleted, and will be created again' };
  if (ownership === 'adopt') return 'change';
  if (ownership === 'lent') return copy.marks?.digest === digest && !drift ? 'none' : lentWithOtherContent(copy);
  if (copy.marks?.digest !== digest) return deliveredBefore && !copy.marks?.digest ? drifted('was replaced') : 'change';
  if (drift) return drifted(`${dotted(drift.path)} was changed`);
  const current = ownership === 'shared' ? markedOwnerStays : marksAreCurrent(copy.marks, writer);
  return current && !unmarked && copy.marks.origin === origin && copy.marks.source === source ? 'none' : 'mark';
}
