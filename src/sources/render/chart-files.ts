import { posix } from 'node:path';
import { MAX_OBJECTS_PER_OWNER } from '../../core/model/limits.js';
import { ManifestError, parseDocuments, parseManifests } from '../../core/yaml/manifests.js';
import type { ChartManifest } from '../../core/charts/chart.js';
import type { ChartTraits } from '../../core/source/material.js';
import { UnpackBudget, unpack } from './unpack.js';

const MAX_SUBCHART_DEPTH = 10;
const SECRET_KEY = /pass|secret|token|key|credential|auth/i;
/** Helm's validator has these built in. */
const KNOWN_META_SCHEMA =
  /^https?:\/\/json-schema\.org\/(schema|draft-0[467]\/schema|draft\/20(19-09|20-12)\/schema)#?$/;

/** Every file of a chart and of the packaged charts inside it. */
async function* filesOf(archive: Uint8Array, budget: UnpackBudget, depth: number): AsyncGenerator<[string, Buffer]> {
  if (depth > MAX_SUBCHART_DEPTH)
    throw new ManifestError(`the chart nests packages deeper than the limit of ${MAX_SUBCHART_DEPTH}`);
  for (const [name, content] of await unpack(archive, budget)) {
    // Helm reads either as a separator.
    const path = name.replaceAll('\\', '/');
    if (/\/charts\/[^/]+\.tgz$/.test(posix.normalize(path))) yield* filesOf(content, budget, depth + 1);
    else yield [posix.basename(path), content];
  }
}

function isRemoteSchema(text: string): boolean {
  // Every pair in the text counts, also one that a repeated key would hide from a parser.
  const strings = [...text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:\s*(?="))?/g)];
  try {
    return strings.some(([, quoted = '', hasText], index) => {
      if (!hasText) return false;
      const [key, value] = [quoted, strings[index + 1]?.[1] ?? ''].map((each) => JSON.parse(each) as string);
      if (key === '$schema') return !KNOWN_META_SCHEMA.test(value ?? '');
      return /^\$(ref|dynamicRef|recursiveRef)$/.test(key ?? '') && !value?.startsWith('#');
    });
  } catch {
    return true;
  }
}

/** The texts and numbers in a tree of values; with `keys`, only those at or below a key that matches. */
export function leavesOf(value: unknown, keys?: RegExp): string[] {
  if (typeof value === 'string' || typeof value === 'number') return keys || value === '' ? [] : [String(value)];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => leavesOf(inner, keys?.test(key) ? undefined : keys));
}

function secretDefaultsIn(text: string): string[] {
  try {
    return parseDocuments(text, '', { lastKeyWins: true }).flatMap(({ value }) => leavesOf(value, SECRET_KEY));
  } catch (error) {
    // Helm says what is wrong with the file.
    if (error instanceof ManifestError) return [];
    throw error;
  }
}

export async function traitsOf(archive: Uint8Array): Promise<ChartTraits> {
  const traits: ChartTraits = { usesCapabilities: false, hasRemoteSchema: false, secretDefaults: [] };
  for await (const [name, content] of filesOf(archive, new UnpackBudget(), 0)) {
    if (content.includes(name === 'Chart.yaml' ? 'kubeVersion' : 'Capabilities')) traits.usesCapabilities = true;
    if (name === 'values.schema.json' && isRemoteSchema(content.toString())) traits.hasRemoteSchema = true;
    if (name === 'values.yaml')
      traits.secretDefaults = traits.secretDefaults.concat(secretDefaultsIn(content.toString()));
  }
  return { ...traits, secretDefaults: [...new Set(traits.secretDefaults)] };
}

/** The objects that `helm template` printed, each with the file that it came from. */
export function parseHelmOutput(output: string): ChartManifest[] {
  const manifests: ChartManifest[] = [];
  for (const section of output.split(/^---\n# Source: /m).slice(1)) {
    const end = section.indexOf('\n');
    const place = section.slice(0, end);
    const crd = /^[^/]+\/(charts\/[^/]+\/)*crds\//.test(place) || undefined;
    const found = parseManifests(section.slice(end + 1), `${place}, as rendered`, { lastKeyWins: true });
    if (manifests.length + found.length > MAX_OBJECTS_PER_OWNER)
      throw new ManifestError(`it renders more than the limit of ${MAX_OBJECTS_PER_OWNER} objects`);
    manifests.push(...found.map(({ object }) => ({ object, place, crd })));
  }
  return manifests;
}
