import { Composer, type CST, type Document, isScalar, Lexer, LineCounter, Parser, visit } from 'yaml';
import type { KubeObject } from '../../api/kubernetes.js';
import { fieldOf, isDeeperThan, isObject } from '../model/json.js';
import { KUBECTL_YAML, LenientLexer } from './kubectl-yaml.js';
import { MAX_NESTING, MIB } from '../model/limits.js';

export const MAX_FILE_BYTES = 16 * MIB;
export const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const MOST_TOKENS = 1_000_000;
const MOST_ALIASES = 1000;

export interface Manifest {
  object: KubeObject;
  /** File and line. */
  place: string;
}

export interface YamlDocument {
  value: unknown;
  place: string;
}

export interface ReadOptions {
  /** Accepts a repeated key, as Helm does. Charts repeat labels, and their users cannot fix that. */
  lastKeyWins?: boolean;
}

/** Files that cannot be turned into manifests. The message names the place, and quotes no value. */
export class ManifestError extends Error {}

export function decodeFile(bytes: Uint8Array, file: string): string {
  if (bytes.length > MAX_FILE_BYTES)
    throw new ManifestError(`${file} is larger than ${MAX_FILE_BYTES / MIB} MiB; split it.`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new ManifestError(`${file} is not UTF-8 text; save it as UTF-8.`);
  }
}

/** Checks the limits before parsing, which takes far more time and memory. */
function checkSize(text: string, file: string, lexemes: Iterable<string>): void {
  // The library makes an error object for each bad escape.
  let tokens = 10 * (text.match(/\\(?!["\\/bfnrt]|u[\da-fA-F]{4})/g)?.length ?? 0);
  let aliases = 0;
  for (const token of lexemes) {
    if (++tokens > MOST_TOKENS) throw new ManifestError(`${file} has more than ${MOST_TOKENS} YAML tokens; split it.`);
    if (/^\*[^\s]/.test(token) && ++aliases > MOST_ALIASES) {
      throw new ManifestError(`${file} has more than ${MOST_ALIASES} YAML aliases; write them out.`);
    }
  }
}

interface Composed {
  documents: Document.Parsed[];
  lineCounter: LineCounter;
}

function compose(text: string, file: string, Kind: new () => Pick<LenientLexer, 'lex'>): Composed {
  checkSize(text, file, new Kind().lex(text));
  const lineCounter = new LineCounter();
  lineCounter.addNewLine(0);
  const parser = new Parser(lineCounter.addNewLine);
  function* tokens(): Generator<CST.Token> {
    for (const lexeme of new Kind().lex(text)) yield* parser.next(lexeme);
    yield* parser.end();
  }
  return { documents: [...new Composer(KUBECTL_YAML).compose(tokens())], lineCounter };
}

/** The strict reading names the better line for a bracket or quote that is never closed. */
function composeAsKubectl(text: string, file: string): Composed {
  const isValid = ({ documents }: Composed): boolean => documents.every(({ errors }) => errors.length === 0);
  const strict = compose(text, file, Lexer);
  if (isValid(strict)) return strict;
  const lenient = compose(text, file, LenientLexer);
  return isValid(lenient) ? lenient : strict;
}

/** The documents of a file that are not empty. No error quotes a value. */
export function parseDocuments(content: string, file: string, options: ReadOptions = {}): YamlDocument[] {
  const { documents, lineCounter } = composeAsKubectl(content.replace(/\r\n?/g, '\n'), file);
  const placeOf = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  return documents.flatMap((document) => {
    const [fault] = document.errors;
    if (fault) {
      const cause = fault.code.toLowerCase().replaceAll('_', ' ');
      throw new ManifestError(`${placeOf(fault.pos[0])}: this is not valid YAML or JSON (${cause}).`);
    }
    if (!options.lastKeyWins) checkKeys(document, placeOf);
    const place = placeOf(document.contents?.range[0]);
    const value = valueOf(document, place);
    return value === null ? [] : [{ value, place }];
  });
}

export function parseManifests(content: string, file: string, options?: ReadOptions): Manifest[] {
  return parseDocuments(content, file, options).flatMap(({ value, place }) => objectsIn(value, place));
}

function checkKeys(document: Document, placeOf: (offset?: number) => string): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) throw new ManifestError(`${placeOf(map.range?.[0])}: a key is not text; quote any {{ }}.`);
        if (key.source === '<<') continue;
        if (seen.has(String(key.value))) throw new ManifestError(`${placeOf(key.range?.[0])}: this key is repeated.`);
        seen.add(String(key.value));
      }
    },
  });
}

function valueOf(document: Document, place: string): unknown {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch {
    throw new ManifestError(
      `${place}: a YAML alias in this document is undefined or expands too far, or << is given no map; write it out.`,
    );
  }
  if (isDeeperThan(value, MAX_NESTING))
    throw new ManifestError(`${place}: this is nested deeper than ${MAX_NESTING} levels.`);
  return value;
}

function objectsIn(value: unknown, place: string): Manifest[] {
  if (!isObject(value))
    throw new ManifestError(`${place}: this is not a Kubernetes object; several go in a kind: List.`);
  const missing = ['apiVersion', 'kind'].find((field) => typeof value[field] !== 'string');
  if (missing) throw new ManifestError(`${place}: the object has no ${missing}.`);
  const { apiVersion, kind } = value as KubeObject;
  const items = fieldOf(value, 'items');
  // An AccessList is an object like any other.
  if (!kind.endsWith('List') || (items !== null && !Array.isArray(items))) {
    if (kind === 'List') throw new ManifestError(`${place}: the List has no items.`);
    return [{ object: value as KubeObject, place }];
  }
  // The items of a ConfigMapList need not say what they are.
  const implied = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
  return ((items ?? []) as unknown[]).flatMap((item, index) =>
    objectsIn(isObject(item) ? { ...implied, ...item } : item, `${place} (item ${index + 1})`),
  );
}
