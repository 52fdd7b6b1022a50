import { posix } from 'node:path';
import { isObject, type JsonObject } from '../../core/model/json.js';
import { ManifestError, parseDocuments, decodeFile } from '../../core/yaml/manifests.js';
import { type Files, pathWithin } from './unpack.js';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** What Kustomize would hand to Git or download: a scheme, `user@host`, or GitHub with neither. */
const REMOTE = /^([a-z][a-z\d+.-]*:|[^/]*@[^/]*[:/]|github\.com[:/])/i;

/** By field, in lower case: the fields of its entries that name files. An empty list means the entries themselves. */
const FILE_FIELDS: Record<string, string[]> = {
  crds: [],
  configurations: [],
  patchesstrategicmerge: [],
  openapi: ['path'],
  patches: ['path'],
  patchesjson6902: ['path'],
  replacements: ['path'],
  configmapgenerator: ['files', 'envs', 'env'],
  secretgenerator: ['files', 'envs', 'env'],
};
const PLUGIN_FILE_FIELDS = ['path', 'paths', 'files', 'envs', 'env', 'targetfilepath'];
/** An entry of these fields can be an inline patch in place of a path. */
const MAY_BE_INLINE = ['patchesstrategicmerge', 'paths'];

export function kustomizationIn(files: Files, folder: string): string | undefined {
  return FILE_NAMES.map((name) => posix.join(folder, name)).find((path) => files.has(path));
}

/** Kustomize reads field names in any case, with Unicode's folding. */
function valuesOf(holder: unknown, ...names: string[]): unknown[] {
  const fields = Object.entries(isObject(holder) ? holder : {});
  return fields.flatMap(([name, value]) => (names.includes(name.toUpperCase().toLowerCase()) ? (value ?? []) : []));
}

function isInline(text: string): boolean {
  return !REMOTE.test(text.replace(/^[\w$]+:\s/, '')) && /\n|^\s*\{/.test(text);
}

/**
 * The files that Kustomize may see for one folder. It has no switch against remote bases and URLs, so every reference
 * is checked here, and each kustomization is written anew from what was checked.
 */
export class Kustomization {
  readonly files = new Map<string, Buffer>();
  /** The files that hold objects or patches. */
  readonly yamlFiles = new Set<string>();
  /** What secretGenerator is given. */
  readonly secretTexts: string[] = [];

  constructor(
    private readonly all: Files,
    readonly folder: string,
  ) {
    this.addKustomization(kustomizationIn(all, folder) ?? '');
  }

  private addKustomization(file: string): void {
    if (this.files.has(file)) return;
    const [first, second] = parseDocuments(this.textAt(file), file);
    if (!isObject(first?.value) || second) throw new ManifestError(`${file}: this is not one kustomization`);
    const spec = first.value;
    if (valuesOf(spec, 'helmcharts', 'helmchartinflationgenerator').length > 0)
      throw new ManifestError(`${file}: a kustomization may not render Helm charts; deliver a HelmChart instead`);
    const checked: JsonObject = {};
    for (const [field, value] of Object.entries(spec)) {
      const plugins = valuesOf({ [field]: value }, 'generators', 'transformers', 'validators');
      checked[field] = plugins.length > 0 ? plugins.flatMap((entry) => this.builtinsAt(file, entry)) : value;
    }
    this.files.set(file, Buffer.from(JSON.stringify(checked)));

    for (const entry of valuesOf(spec, 'resources', 'bases', 'components')) {
      const path = this.resolve(file, entry);
      const nested = kustomizationIn(this.all, path);
      if (nested) this.addKustomization(nested);
      else this.yamlFiles.add(this.addFile(file, entry));
    }
    for (const [field, inner] of Object.entries(FILE_FIELDS)) {
      for (const entry of valuesOf(spec, field)) {
        if (inner.length === 0) this.addFiles(file, field, [entry]);
        else this.addFilesOf(file, entry, inner, field === 'secretgenerator');
      }
    }
  }

  /** The configurations of built-in transformers and generators, as inline text. */
  private builtinsAt(file: string, entry: unknown): string[] {
    const inline = typeof entry === 'string' && isInline(entry);
    const path = inline ? file : this.resolve(file, entry);
    if (!inline && !this.all.has(path))
      throw new ManifestError(
        `${file}: ${path} is not a file; name each file that configures a transformer or generator`,
      );
    return parseDocuments(inline ? entry : this.textAt(path), path).map(({ value }) => {
      const { apiVersion, kind } = isObject(value) ? value : {};
      if (apiVersion !== 'builtin' || typeof kind !== 'string' || /helm|list$/i.test(kind))
        throw new ManifestError(`${path}: a kustomization may not use plugins or render Helm charts`);
      this.addFilesOf(file, value, PLUGIN_FILE_FIELDS, kind === 'SecretGenerator');
      for (const replacement of valuesOf(value, 'replacements')) this.addFilesOf(file, replacement, ['path'], false);
      return JSON.stringify(value);
    });
  }

  private addFilesOf(file: string, holder: unknown, fields: string[], secret: boolean): void {
    const paths = fields.flatMap((field) => this.addFiles(file, field, valuesOf(holder, field)));
    if (!secret) return;
    const literals = valuesOf(holder, 'literals').map(String);
    this.secretTexts.push(...literals, ...paths.map((path) => this.all.get(path)?.toString() ?? ''));
  }

  private addFiles(file: string, field: string, entries: unknown[]): string[] {
    return entries.flatMap((entry) => {
      if (entry === '' || (typeof entry === 'string' && MAY_BE_INLINE.includes(field) && isInline(entry))) return [];
      // A generator's file may be given as key=path.
      const path = this.addFile(file, field === 'files' ? String(entry).replace(/^[^=]*=/, '') : entry);
      if (!['files', 'envs', 'env'].includes(field)) this.yamlFiles.add(path);
      return path;
    });
  }

  private addFile(file: string, entry: unknown): string {
    const path = this.resolve(file, entry);
    const content = this.all.get(path);
    if (!content)
      throw new ManifestError(`${file}: ${String(entry)} is neither a file nor a folder with a kustomization`);
    // Kustomize would read this file as a kustomization, which has not been checked.
    if (FILE_NAMES.includes(posix.basename(path)))
      throw new ManifestError(`${file}: ${String(entry)} is a kustomization; name its folder`);
    this.files.set(path, content);
    return path;
  }

  private resolve(file: string, entry: unknown): string {
    if (typeof entry !== 'string') throw new ManifestError(`${file}: a path is not text`);
    if (REMOTE.test(entry)) {
      // The rest of a URL can hold a token.
      const shown = entry.replace(/[^/]*@/, '').replace(/\?.*/s, '');
      throw new ManifestError(`${file}: ${shown} is remote, and a kustomization may use only files of its own source`);
    }
    const path = pathWithin(posix.dirname(file), entry);
    if (path === undefined) throw new ManifestError(`${file}: ${entry} is outside the source`);
    return path;
  }

  private textAt(path: string): string {
    return decodeFile(this.all.get(path) ?? Buffer.alloc(0), path);
  }
}
