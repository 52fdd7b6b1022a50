import { crdNameOf, type KindDefinition, MEMBER_CLUSTER, OWNER_KINDS } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { hasCode } from '../kube/errors.js';
import { CommandError } from './output.js';
import type { CliSession } from './session.js';

export interface CommandTarget {
  kind: KindDefinition;
  object: KubeObject;
}

/** As kubectl prints it: `propagation/web`. */
export function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind.toLowerCase()}/${metadata.name}`;
}

function kindNamed(word: string, kinds: readonly KindDefinition[]): KindDefinition {
  const spellings = (kind: KindDefinition): string[] => {
    const singular = kind.kind.toLowerCase();
    return [singular, kind.plural, ...kind.shortNames, crdNameOf(kind), crdNameOf({ ...kind, plural: singular })];
  };
  const kind = kinds.find((candidate) => spellings(candidate).includes(word.toLowerCase()));
  if (kind) return kind;
  throw new CommandError(`${word} is not a kind for this command; use ${kinds.map((known) => known.kind).join(', ')}.`);
}

/** Finds `KIND/NAME`, `KIND NAME`, or a `NAME` that only one owner has. */
export async function findTarget(
  session: CliSession,
  words: string[],
  { orMember = false } = {},
): Promise<CommandTarget> {
  const [first = '', second, ...rest] = words.flatMap((word) => word.split('/'));
  const name = second ?? first;
  if (!name || rest.length > 0)
    throw new CommandError('Name one object, as KIND/NAME, and give its namespace with -n.');
  const named = orMember ? [...OWNER_KINDS, MEMBER_CLUSTER] : OWNER_KINDS;
  const kinds = second === undefined ? OWNER_KINDS : [kindNamed(first, named)];
  const { namespace } = session;
  const found = await acrossKinds(kinds, async (kind) => {
    const object = await session.hub.get(kind, { namespace, name });
    return object ? [{ kind, object }] : [];
  });
  if (found.length > 1) {
    throw new CommandError(
      `Several objects are named ${name}; choose ${found.map(({ object }) => nameOf(object)).join(' or ')}.`,
    );
  }
  if (found[0]) return found[0];
  const where = kinds.some(({ namespaced }) => namespaced) ? ` in namespace ${namespace}` : '';
  const hint = orMember && second === undefined ? ` For a member, write member/${name}.` : '';
  throw new CommandError(`There is no ${kinds.length === 1 ? kinds[0]?.kind : 'object'} named ${name}${where}.${hint}`);
}

/** Skips the kinds that the hub lacks or the user may not read, and fails only if it has to skip them all. */
export async function acrossKinds<T>(
  kinds: readonly KindDefinition[],
  read: (kind: KindDefinition) => Promise<T[]>,
  onForbidden?: (error: Error) => void,
): Promise<T[]> {
  const refusals: Error[] = [];
  const results = await Promise.all(
    kinds.map((kind) =>
      read(kind).catch((error: unknown) => {
        if (!hasCode(error, 403, 404)) throw error;
        refusals.push(error);
        return [];
      }),
    ),
  );
  const forbidden = refusals.filter((error) => hasCode(error, 403));
  const refusal = forbidden[0] ?? refusals[0];
  if (refusal && refusals.length === kinds.length) throw refusal;
  for (const error of forbidden) onForbidden?.(error);
  return results.flat();
}
