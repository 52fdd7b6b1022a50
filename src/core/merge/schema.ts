import type { FieldSet, KubeObject } from '../../api/kubernetes.js';
import { fieldOf, isObject, type JsonObject } from '../model/json.js';
import { isEmptySet, keyStep, SELF, valueStep } from './field-set.js';

/** What merging needs of a kind's OpenAPI schema. Where there is none, maps are merged and lists are replaced. */
export interface Schema {
  /** The Go type, such as `Probe`. */
  name?: string;
  fields?: Map<string, Schema>;
  /** Of a map's values, or a list's items. */
  element?: Schema;
  /** The fields that identify an item of this list. With none, the list is a set of values. */
  keys?: string[];
  /** A map that is replaced whole. */
  atomic?: boolean;
  nullable?: boolean;
  default?: unknown;
}

export interface OpenApiSchema {
  $ref?: string;
  allOf?: OpenApiSchema[];
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  items?: OpenApiSchema;
  nullable?: boolean;
  default?: unknown;
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-patch-merge-key'?: string;
}

export interface OpenApiDocument {
  components?: { schemas?: Record<string, OpenApiSchema> };
}

function keysOf(node: OpenApiSchema): string[] | undefined {
  const [type, mergeKey] = [node['x-kubernetes-list-type'], node['x-kubernetes-patch-merge-key']];
  if (type !== undefined) return type === 'atomic' ? undefined : (node['x-kubernetes-list-map-keys'] ?? []);
  return node['x-kubernetes-patch-strategy']?.includes('merge') ? (mergeKey ? [mergeKey] : []) : undefined;
}

/** By kind: the schemas in one group version's OpenAPI v3 document. They hold on to nothing else of it. */
export function schemasIn(document: OpenApiDocument, apiVersion: string): Map<string, Schema> {
  const nodes = new Map(Object.entries(document.components?.schemas ?? {}));
  const named = new Map<string, Schema>();
  const byName = (id: string): Schema => {
    const known = named.get(id);
    if (known) return known;
    // Registered before it is filled, since a schema can refer to itself.
    const schema: Schema = { name: id.split('.').at(-1), fields: nodes.get(id)?.properties && new Map() };
    named.set(id, schema);
    return fill(schema, nodes.get(id) ?? {});
  };
  const convert = (node: OpenApiSchema): Schema => {
    const reference = (node.allOf?.[0] ?? node).$ref?.split('/').at(-1);
    return fill(reference ? { ...byName(reference) } : {}, node);
  };
  const fill = (schema: Schema, node: OpenApiSchema): Schema => {
    for (const [name, property] of Object.entries(node.properties ?? {}))
      (schema.fields ??= new Map()).set(name, convert(property));
    const element = node.items ?? node.additionalProperties;
    if (typeof element === 'object') schema.element = convert(element);
    if (node.items) schema.keys = keysOf(node);
    if (node['x-kubernetes-map-type']) schema.atomic = node['x-kubernetes-map-type'] === 'atomic';
    if (node.nullable) schema.nullable = true;
    if (node.default !== undefined && typeof node.default !== 'object') schema.default = node.default;
    return schema;
  };
  const kinds = [...nodes].flatMap(([id, node]) =>
    (node['x-kubernetes-group-version-kind'] ?? [])
      .filter(({ group, version }) => (group ? `${group}/${version}` : version) === apiVersion)
      .map(({ kind }): [string, Schema] => [kind, byName(id)]),
  );
  return new Map(kinds);
}

export function schemaOfField(schema: Schema | undefined, name: string): Schema | undefined {
  return schema?.fields?.get(name) ?? schema?.element;
}

/** The step of a field set that names this item of a list with keys. */
export function stepOfItem(item: unknown, { keys = [], element }: Schema): string {
  if (keys.length === 0) return valueStep(item);
  return keyStep(
    Object.fromEntries(keys.map((key) => [key, fieldOf(item, key) ?? element?.fields?.get(key)?.default])),
  );
}

/** `undefined` for an empty list with keys, which has no owner. */
function fieldsOfValue(value: unknown, schema: Schema | undefined): FieldSet | undefined {
  const steps: [string, FieldSet | undefined][] = [];
  const withSelf = (below: FieldSet | undefined): FieldSet => (isEmptySet(below) ? {} : { [SELF]: {}, ...below });
  if (Array.isArray(value) && schema?.keys) {
    if (value.length === 0) return undefined;
    for (const [step, [item, ...repeats]] of Map.groupBy(value as unknown[], (each) => stepOfItem(each, schema)))
      // The API server gives items that repeat a key one owner together.
      steps.push([step, repeats.length > 0 ? {} : withSelf(fieldsOfValue(item, schema.element))]);
  } else if (isObject(value) && !schema?.atomic) {
    for (const [name, field] of Object.entries(value)) {
      const below = field === undefined ? undefined : fieldsOfValue(field, schemaOfField(schema, name));
      steps.push([`f:${name}`, below && !schema?.fields?.has(name) ? withSelf(below) : below]);
    }
  }
  return Object.fromEntries(steps.filter((step): step is [string, FieldSet] => step[1] !== undefined));
}

/** The fields that a server-side apply of this object would own. */
export function fieldsOf(object: KubeObject, schema: Schema): FieldSet {
  const metadata: JsonObject = { ...object.metadata, name: undefined, namespace: undefined };
  const hasMetadata = Object.values(metadata).some((value) => value !== undefined);
  const content = { ...object, apiVersion: undefined, kind: undefined, metadata: hasMetadata ? metadata : undefined };
  return fieldsOfValue(content, schema) ?? {};
}
