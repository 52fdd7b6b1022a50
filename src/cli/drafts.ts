import { z } from 'zod';
import { namespaceName, objectName } from '../api/v1alpha1/common.js';
import { OWNER_KINDS, type OwnerKind, ownerKind } from '../api/kinds.js';
import { groupOf, type KubeObject } from '../api/kubernetes.js';
import { type ApiError, hasCode } from '../kube/errors.js';
import type { Manifest } from '../core/yaml/manifests.js';
import { CommandError, counted, note } from './output.js';
import type { CliSession } from './session.js';

const metadataSchema = z.object({ name: objectName, namespace: namespaceName.or(z.literal('')).nullish() });

function check<T>(schema: z.ZodType<T>, object: KubeObject, field: string, place: string): T {
  const parsed = schema.safeParse(object[field]);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new CommandError(`${place}: ${z.core.toDotPath([field, ...(issue?.path ?? [])])}: ${issue?.message}.`);
}

/** The API server's own text quotes values, so only the names of fields and the messages of our rules are kept. */
function causesOf({ message, status }: ApiError): string {
  const unknown = message.match(/unknown field "[\w.[\]-]+"/g) ?? [];
  const causes = (status.details?.causes ?? []).flatMap(({ field, message = '' }) => {
    const rule = /^Invalid value: "(?:object|array)": (.*)/.exec(message)?.[1];
    return field && field !== '<nil>' ? [`${field}: ${rule ?? message.split(':')[0]}`] : [];
  });
  return [...unknown, ...causes].join('; ') || 'run "kubectl apply --dry-run=server" to see why';
}

/** The owner as the hub would store it. If no dry run is possible, our own schema validates it. */
async function draftOf(session: CliSession, kind: OwnerKind, { object, place }: Manifest): Promise<KubeObject> {
  const { name, namespace: own } = check(metadataSchema, object, 'metadata', place);
  const asked = session.options.namespace;
  if (kind.namespaced && own && asked && own !== asked) {
    throw new CommandError(`${place}: the object is in namespace ${own}, not ${asked}; leave -n out.`);
  }
  const namespace = kind.namespaced ? own || session.namespace : undefined;
  const { labels, annotations } = object.metadata;
  const metadata = { name, namespace, labels, annotations };
  // The dry run uses a random name, because creating an object that exists would fail.
  const renamed = { ...object, metadata: { ...metadata, name: `diff-${crypto.randomUUID()}` } };
  try {
    const stored = await session.hub.create(kind, renamed, { query: { dryRun: 'All', fieldValidation: 'Strict' } });
    return { ...object, metadata, spec: stored.spec };
  } catch (error) {
    if (!hasCode(error, 400, 403, 404, 422)) throw error;
    const refused = hasCode(error, 400, 422);
    if (refused && causesOf(error).startsWith('unknown field')) throw new CommandError(`${place}: ${causesOf(error)}.`);
    check<unknown>(kind.spec, object, 'spec', place);
    if (refused) throw new CommandError(`${place}: the hub would refuse this ${kind.kind}: ${causesOf(error)}.`);
    return { ...object, metadata };
  }
}

/** The owners among the manifests, checked and with their namespaces. */
export async function draftsOf(session: CliSession, manifests: Manifest[]): Promise<KubeObject[]> {
  const drafts: KubeObject[] = [];
  for (const manifest of manifests) {
    const { object, place } = manifest;
    const kind = ownerKind(object.kind);
    if (kind?.apiVersion === object.apiVersion) {
      drafts.push(await draftOf(session, kind, manifest));
      continue;
    }
    // Skipping a misspelt kind would look like a diff with no changes.
    const isOurs = OWNER_KINDS.some(({ apiVersion }) => groupOf(apiVersion) === object.apiVersion.split('/')[0]);
    if (isOurs && !(await session.hub.discovery.resolve(object.apiVersion, object.kind))) {
      throw new CommandError(`${place}: the hub has no kind ${object.kind} in ${object.apiVersion}.`);
    }
  }
  if (drafts.length === 0) throw new CommandError('The input has no Propagation or other object that places copies.');
  const others = manifests.length - drafts.length;
  if (others > 0) note(`Passed over ${counted(others, 'object')} of other kinds; references are read from the hub.`);
  return drafts;
}
