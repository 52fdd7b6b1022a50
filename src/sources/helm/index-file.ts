// js-yaml is used here alone, because `yaml` is ten times slower: 5 s against 0.5 s of CPU for an index of 4.4 MiB.
import { boolCoreTag, FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag, Schema, YAMLException } from 'js-yaml';
import { stringify } from 'safe-stable-stringify';
import { isObject, type JsonObject } from '../../core/model/json.js';
import { versionOf } from '../../core/source/versions.js';
import { SourceFailure } from '../failure.js';

/** An index has no numbers, and `version: 1.10` must not become 1.1. */
const SCHEMA = new Schema([...FAILSAFE_SCHEMA.tags, nullCoreTag, boolCoreTag, mergeTag]);

const MAX_GROWTH = 10;

function documentOf(text: string): unknown {
  try {
    const documents = loadAll(text, { schema: SCHEMA, json: true }).filter((document) => document !== null);
    if (documents.length > 1) throw new SourceFailure('index.yaml holds more than one document');
    return documents[0];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The error's own message quotes the file, which may be any page that the URL led to.
    throw new SourceFailure(`index.yaml is not valid YAML${error.mark ? `, at line ${error.mark.line + 1}` : ''}`);
  }
}

/** Aliases can make a small file stand for an endless one. */
function isLargerThan(document: unknown, limit: number): boolean {
  let size = 0;
  for (const pending = [document]; pending.length > 0 && size <= limit;) {
    const value = pending.pop();
    if (typeof value === 'string') size += value.length;
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, inner] of Object.entries(value)) {
      size += key.length + 1;
      pending.push(inner);
    }
  }
  return size > limit;
}

/** Newest first. An entry without a valid version is dropped. */
function sorted(entries: unknown): JsonObject[] {
  const valid = (Array.isArray(entries) ? entries : []).filter(isObject).flatMap((entry) => {
    const version = typeof entry.version === 'string' && versionOf(entry.version);
    const created = Date.parse(String(entry.created)) || 0;
    return version ? { entry, version, created } : [];
  });
  return valid.sort((a, b) => b.version.compare(a.version) || b.created - a.created).map(({ entry }) => entry);
}

/** JSON reads as YAML too, but in twice the memory. `undefined` for any other text. */
function jsonOf(text: string): unknown {
  const spelled = (_: string, value: unknown, context?: { source: string }): unknown =>
    typeof value === 'number' ? context?.source : value;
  try {
    return JSON.parse(text, spelled);
  } catch {
    return undefined;
  }
}

function entriesOf(text: string): unknown {
  const index = jsonOf(text) ?? documentOf(text);
  if (index === undefined) throw new SourceFailure('index.yaml is empty');
  if (isObject(index) && index.apiVersion) return index.entries;
  throw new SourceFailure('index.yaml is not an index: it has no apiVersion');
}

/** Each chart's name, and its versions as JSON: in bytes, since a string built from many parts keeps them all. */
function chartsOf(entries: unknown, textLength: number): [string, Buffer][] {
  const charts = entries ?? {};
  if (!isObject(charts)) throw new SourceFailure('index.yaml is not an index: its entries are not a map');
  if (isLargerThan(charts, MAX_GROWTH * textLength)) {
    throw new SourceFailure(`index.yaml has aliases that make it over ${MAX_GROWTH} times as large`);
  }
  return Object.entries(charts).map(([name, versions]) => [name, Buffer.from(stringify(sorted(versions)))]);
}

/**
 * Parsing takes some twenty times the text in memory, so an index laid out as Helm writes it is parsed one chart at a
 * time. `undefined` if the pieces do not stand alone.
 */
function chartsOneByOne(text: string): [string, Buffer][] | undefined {
  const [, before, body] = /^([^]*?\nentries:\r?\n)([^]*?)(?=\n[^\s#]|$)/.exec(text) ?? [];
  if (!before || !body) return undefined;
  try {
    if (entriesOf(before + text.slice(before.length + body.length)) !== null) return undefined;
    return body.split(/\n(?= {2}[^\s#-])/).flatMap((piece) => chartsOf(documentOf(`${piece}\n`), piece.length));
  } catch {
    return undefined;
  }
}

/**
 * An index as sorted JSON, which Helm reads too, in pieces. Each chart has a line of its own, so that it can be found
 * without parsing the rest. `generated` is left out, since some servers set it on every request.
 */
export function* normalizedIndex(text: string): Generator<string> {
  const charts = new Map(chartsOneByOne(text) ?? chartsOf(entriesOf(text), text.length));
  yield '{"apiVersion":"v1","entries":{';
  for (const [position, name] of [...charts.keys()].sort().entries()) {
    yield `${position === 0 ? '' : ','}\n${JSON.stringify(name)}:${charts.get(name)?.toString()}`;
  }
  yield '\n}}\n';
}
