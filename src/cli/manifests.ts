import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import {
  type Manifest,
  MANIFEST_FILE,
  ManifestError,
  MAX_FILE_BYTES,
  parseManifests,
  decodeFile,
} from '../core/yaml/manifests.js';
import { CommandError } from './output.js';

/** Reads files, the manifests in folders, and `-` for standard input. No error quotes a value. */
export async function readManifests(paths: string[], recursive: boolean): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  for (const path of new Set(paths)) {
    if (path === '-') manifests.push(await manifestsIn(process.stdin, 'stdin').catch(unreadable('stdin')));
    else {
      for (const file of await filesAt(path, recursive).catch(unreadable(path))) {
        manifests.push(await manifestsIn(createReadStream(file), file).catch(unreadable(file)));
      }
    }
  }
  return manifests.flat();
}

function unreadable(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error instanceof CommandError || error instanceof ManifestError) throw new CommandError(error.message);
    throw new CommandError(`${path} ${error.code === 'ENOENT' ? 'does not exist' : `cannot be read (${error.code})`}.`);
  };
}

async function filesAt(path: string, recursive: boolean): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { recursive, withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && MANIFEST_FILE.test(entry.name));
  if (files.length === 0)
    throw new CommandError(`${path} has no .yaml, .yml or .json file; -R also reads its folders.`);
  return files.map((entry) => join(entry.parentPath, entry.name)).sort();
}

async function manifestsIn(stream: Readable, file: string): Promise<Manifest[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_FILE_BYTES) break;
  }
  return parseManifests(decodeFile(Buffer.concat(chunks), file), file);
}
