import { isBuiltIn, isCrd, type KubeObject } from '../../api/kubernetes.js';
import { filterEntries, isObject, mapValues } from '../model/json.js';
import { type Schema, schemaOfField } from '../merge/schema.js';

/** The maps of strings in the built-in kinds. */
const STRING_MAP =
  /^(labels|annotations|data|binaryData|stringData|matchLabels|nodeSelector|parameters|options|volumeAttributes)$/;

export function hasNull(value: unknown): boolean {
  return typeof value === 'object' && (value === null || Object.values(value).some(hasNull));
}

/** A port's protocol is part of its key, so an empty one would name another item than the default that is stored. */
function isUnset([name, value]: [string, unknown]): boolean {
  return value === null || (name === 'protocol' && value === '');
}

function hasUnset(value: unknown): boolean {
  return typeof value === 'object' && Object.entries(value ?? {}).some((field) => isUnset(field) || hasUnset(field[1]));
}

function pruned(value: unknown, asHelm: boolean, isStringMap = false): unknown {
  if (Array.isArray(value)) return value.map((item) => pruned(item, asHelm));
  if (!isObject(value)) return value;
  const fields = Object.entries(value).flatMap(([name, field]) => {
    if (isStringMap) return field === null && !asHelm ? [] : [[name, field ?? '']];
    if (isUnset([name, field])) return [];
    // A Service's selector is a map of strings, and a label selector has fields.
    const isSelector =
      name === 'selector' && isObject(field) && !('matchLabels' in field || 'matchExpressions' in field);
    return [[name, pruned(field, asHelm, isSelector || STRING_MAP.test(name))]];
  });
  return Object.fromEntries(fields);
}

/**
 * A null means "not set" to kubectl and Helm, but a server-side apply owns or refuses it. Helm stores a null in a map
 * of strings as an empty string. A custom resource keeps its nulls here, since only its schema tells what they mean.
 */
export function withoutNulls(object: KubeObject, asHelm: boolean): KubeObject {
  if (!hasUnset(object)) return object;
  // A CRD's schema holds free-form defaults.
  if (isBuiltIn(object) && !isCrd(object)) return pruned(object, asHelm) as KubeObject;
  return { ...object, metadata: pruned(object.metadata, asHelm) as KubeObject['metadata'] };
}

/** For a custom resource. A null in a free-form part stays, as it can mean something there, such as in chart values. */
export function withoutTypedNulls(value: unknown, schema: Schema | undefined, asHelm: boolean): unknown {
  if (!schema) return value;
  if (Array.isArray(value)) return value.map((item) => withoutTypedNulls(item, schema.element, asHelm));
  if (!isObject(value)) return value;
  const fields = mapValues(value, (field, name) => {
    const declared = schemaOfField(schema, name);
    if (field !== null) return withoutTypedNulls(field, declared, asHelm);
    return declared && !(asHelm && declared.nullable) ? undefined : null;
  });
  return filterEntries(fields, (_, field) => field !== undefined);
}
