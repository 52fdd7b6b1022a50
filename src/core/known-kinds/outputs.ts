import { isUtf8 } from 'node:buffer';
import type { KubeObject } from '../../api/kubernetes.js';
import { BINARY, Double } from '../cel/values.js';
import { listAt, fieldAt } from '../health/observed.js';
import { isObject } from '../model/json.js';

/** One entry of `inputs.<name>.outputs`. */
export interface Output {
  name: string;
  value: unknown;
  secret: boolean;
}

/** `dataSecret` is given to the kinds that name one. */
export type OutputRule = (object: KubeObject, dataSecret: KubeObject | undefined) => Output[];

function entriesAt(object: KubeObject | undefined, path: string): [string, string][] {
  const map = fieldAt(object, path);
  return isObject(map) ? Object.entries(map).map(([key, value]) => [key, String(value)]) : [];
}

function decoded(base64: string): string | typeof BINARY {
  const bytes = Buffer.from(base64, 'base64');
  return isUtf8(bytes) ? bytes.toString() : BINARY;
}

export const secretKeys = (secret: KubeObject | undefined): Output[] =>
  entriesAt(secret, 'data').map(([name, value]) => ({ name, value: decoded(value), secret: true }));

export const configMapKeys: OutputRule = (configMap) => [
  ...entriesAt(configMap, 'data').map(([name, value]) => ({ name, value, secret: false })),
  ...entriesAt(configMap, 'binaryData').map(([name, value]) => ({ name, value: decoded(value), secret: false })),
];

export const sparkIgnition: OutputRule = (_, dataSecret) =>
  secretKeys(dataSecret)
    .filter(({ name }) => name === 'ignitionBlob')
    .map((output) => ({ ...output, name: 'ignition' }));

const JSON_TYPES = new Map<unknown, (value: unknown) => boolean>([
  ['integer', Number.isSafeInteger],
  ['number', Number.isFinite],
  ['boolean', (value): boolean => typeof value === 'boolean'],
  ['object', isObject],
  ['array', Array.isArray],
]);

/** Porter writes every value as text. One that is not of its declared type stays text. */
function inDeclaredType(text: unknown, type: unknown): unknown {
  const fits = JSON_TYPES.get(type);
  if (!fits || typeof text !== 'string') return text;
  try {
    const value: unknown = JSON.parse(text);
    if (!fits(value)) return text;
    return type === 'number' ? new Double(value as number) : value;
  } catch {
    return text;
  }
}

/** An output is secret unless it says that it is not sensitive. */
const isSensitive = (output: unknown): boolean => fieldAt(output, 'sensitive') !== false;

export const installationOutputs: OutputRule = (object) =>
  listAt(object, 'status.outputs').map((output) => ({
    name: String(fieldAt(output, 'name')),
    value: inDeclaredType(fieldAt(output, 'value'), fieldAt(output, 'type')),
    secret: isSensitive(output),
  }));

export function sensitiveOutputFields(object: KubeObject): string[][] {
  return listAt(object, 'status.outputs').flatMap((output, index) =>
    isSensitive(output) ? [['status', 'outputs', String(index), 'value']] : [],
  );
}

/** The rule for a kind that has the `data` and `stringData` of a Secret at this path. */
export function secretDataAt(...path: string[]): (object: KubeObject) => string[][] {
  return (object) =>
    ['data', 'stringData'].flatMap((field) =>
      entriesAt(object, [...path, field].join('.')).map(([key]) => [...path, field, key]),
    );
}
