import { knownKindOf } from '../known-kinds/known-kinds.js';
import type { Owner } from '../model/model.js';

/** A right on the hub. With no name it is to every object, and with no namespace to those of every namespace. */
export interface Read {
  verb: 'get' | 'list';
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
}

/**
 * The rights that cover all that Fleetcast may come to read for an owner. The names of data Secrets and of references
 * can change with no edit of the owner, so they need the right to any name. The chart's policies ask for the same.
 */
export function readsOf({ references, inputs = [], source, withReferences, confinedTo }: Owner): Read[] {
  const any = (kind: string, namespace: string | undefined): Read => ({
    verb: 'get',
    apiVersion: 'v1',
    kind,
    namespace,
  });
  return [
    ...[...references, ...inputs, ...(source ? [source] : [])].map(({ apiVersion, kind, namespace, name }): Read => ({
      verb: name ? 'get' : 'list',
      apiVersion,
      kind,
      namespace,
      name,
    })),
    ...inputs.filter((input) => knownKindOf(input).dataSecret).map(({ namespace }) => any('Secret', namespace)),
    ...(withReferences ? [any('Secret', confinedTo), any('ConfigMap', confinedTo)] : []),
  ];
}
