import jsonPatch, { type Operation } from 'fast-json-patch';
import { groupOf, isSecret, type KubeObject } from '../../api/kubernetes.js';
import type { Target } from '../../api/v1alpha1/common.js';
import type { Override } from '../../api/v1alpha1/propagation.js';
import { fieldOf, mergePatch } from '../model/json.js';
import { MAX_OBJECT_BYTES, MIB } from '../model/limits.js';
import { type Member, RenderError } from '../model/model.js';
import { choiceOf, chooses } from '../placement/placement.js';

export function targets(target: Target | undefined, object: KubeObject): boolean {
  const { apiVersion = object.apiVersion, kind = object.kind, name, namespace } = target ?? {};
  return (
    groupOf(apiVersion) === groupOf(object.apiVersion) &&
    kind === object.kind &&
    (name === undefined || name === object.metadata.name) &&
    (namespace === undefined || namespace === object.metadata.namespace)
  );
}

export function appliesTo({ clusters, clusterSelector }: Override, member: Member): boolean {
  return (!clusters && !clusterSelector) || chooses(choiceOf({ clusters, clusterSelector }), member);
}

const SECRET_VALUES = /^\/(data|stringData)(\/|$)/;

/** `label` names the override and the object in errors. */
export function applyOverride(object: KubeObject, override: Override, label: string): unknown {
  if (!isSecret(object)) return patched(object, override, label);
  // Either would put the values where status, diffs and feedback show them.
  const leaks = override.jsonPatch?.some(
    ({ from, path }) => from && SECRET_VALUES.test(from) && !SECRET_VALUES.test(path),
  );
  const result = leaks ? undefined : patched(object, override, label);
  if (fieldOf(result, 'kind') === object.kind && fieldOf(result, 'apiVersion') === object.apiVersion) return result;
  throw new RenderError('NotAllowed', `${label}: the values of a Secret must stay in the data of a Secret`);
}

function patched(object: KubeObject, override: Override, label: string): unknown {
  if (!override.jsonPatch) return mergePatch(object, override.merge ?? {});
  // Unlike structuredClone, a JSON round trip also copies objects that appear twice in the input.
  let document = JSON.parse(JSON.stringify(object)) as unknown;
  for (const operation of override.jsonPatch) {
    const failed = `${label}: ${operation.op} ${operation.path} failed`;
    try {
      document = jsonPatch.applyOperation(document, structuredClone(operation) as Operation, true).newDocument;
    } catch {
      // The library's message holds the whole document.
      throw new RenderError('RenderFailed', `${failed}: ${whyPatchFailed(operation)}`);
    }
    // Each `copy` operation can double the object's size.
    if (operation.op === 'copy' && JSON.stringify(document).length > MAX_OBJECT_BYTES) {
      throw new RenderError('RenderFailed', `${failed}: the object is larger than ${MAX_OBJECT_BYTES / MIB} MiB`);
    }
  }
  return document;
}

function whyPatchFailed({ op, value }: { op: string; value?: unknown }): string {
  if (op === 'test') return 'the value differs';
  return value === undefined && (op === 'add' || op === 'replace') ? 'it has no value' : 'the path does not exist';
}
