import { ownerKind } from '../../api/kinds.js';
import { groupKindOf } from '../../api/kubernetes.js';
import { type Lookup, objectsFound, type Query } from '../../api/references.js';
import { adapt } from '../adapters/adapt.js';
import { queryOf } from './materials.js';
import { type Input, type Owner, ownerKeyOf } from '../model/model.js';

/**
 * Finds an input that leads back to the owner. Status holds the revision, and an input's status counts towards the
 * revision, so in a cycle each status write would cause another.
 */
export function circularInputOf(owner: Owner, look: (query: Query) => Lookup): Input | undefined {
  const seen = new Set<string>();
  return owner.inputs?.find((first) => {
    const pending = [first];
    for (const input of pending) {
      const kind = ownerKind(input.kind);
      const key = ownerKeyOf(input.kind, input.namespace, input.name ?? '');
      if (!kind || groupKindOf(kind) !== groupKindOf(input) || seen.has(key)) continue;
      if (key === owner.key) return true;
      seen.add(key);
      for (const object of objectsFound(look(queryOf(input))))
        pending.push(...(adapt(kind, object).inputs ?? []));
    }
    return false;
  });
}
