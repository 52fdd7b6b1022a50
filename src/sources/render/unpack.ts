import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { MIB } from '../../core/model/limits.js';
import { ManifestError } from '../../core/yaml/manifests.js';
import { layOut, type TreeEntry } from '../../core/source/tree.js';

export const MAX_UNPACKED_BYTES = 256 * MIB;
const MAX_ARCHIVE_FILES = 100_000;

/** By path from the root. Nothing is unpacked to disk, so no entry can overwrite or reach a file of the host. */
export type Files = ReadonlyMap<string, Buffer>;

function tooMany(): ManifestError {
  return new ManifestError(`the archive has more than the limit of ${MAX_ARCHIVE_FILES} entries`);
}

function escapes(what: 'path' | 'link', name: string): ManifestError {
  return new ManifestError(`the archive has the ${what} ${name}, which leaves its folder`);
}

/** The limits on size and entries, which an archive shares with the archives inside it. */
export class UnpackBudget {
  private bytes = MAX_UNPACKED_BYTES;
  private files = MAX_ARCHIVE_FILES;

  take(bytes: number, files: number): void {
    if ((this.bytes -= bytes) < 0)
      throw new ManifestError(`the archive unpacks to more than the limit of ${MAX_UNPACKED_BYTES / MIB} MiB`);
    if ((this.files -= files) < 0) throw tooMany();
  }
}

/** The path from the root, which is the empty string, or `undefined` if it leads outside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const joined = posix.join(folder, path).replace(/\/$/, '');
  if (posix.isAbsolute(path) || joined === '..' || joined.startsWith('../')) return undefined;
  return joined === '.' ? '' : joined;
}

export function isUnder(folder: string, path: string): boolean {
  return folder === '' || path.startsWith(`${folder}/`);
}

interface ArchiveEntry extends TreeEntry {
  content?: Buffer;
}

/** Each link is replaced by its target. */
function filesOf(listed: readonly ArchiveEntry[]): Files {
  const layout = layOut(listed, MAX_ARCHIVE_FILES);
  if ('files' in layout)
    return new Map(layout.files.map(({ path, entry }) => [path, entry.content ?? Buffer.alloc(0)]));
  throw layout.fault === 'tooMany' ? tooMany() : escapes('link', layout.path);
}

/** Reads a gzipped tarball. */
export async function unpack(archive: Uint8Array, budget = new UnpackBudget()): Promise<Files> {
  const listed: ArchiveEntry[] = [];
  const entries = extract();
  const counted = async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      budget.take(chunk.length, 0);
      yield chunk;
    }
  };
  const read = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, linkname } = entry.header;
      const path = pathWithin('', name);
      if (path === undefined) throw escapes('path', name);
      budget.take(0, 1);
      const chunks: Buffer[] = [];
      for await (const chunk of entry) chunks.push(chunk as Buffer);
      if (type === 'file' || type === 'contiguous-file') listed.push({ path, content: Buffer.concat(chunks) });
      if (type !== 'symlink' && type !== 'link') continue;
      // A hard link names its target from the root.
      const up = type === 'link' && !linkname?.startsWith('/') ? '../'.repeat(path.split('/').length - 1) : '';
      listed.push({ path, target: up + (linkname ?? '') });
    }
  };
  const feed = (): Promise<void> => pipeline(Readable.from([archive]), createGunzip(), counted, entries);
  const results = await Promise.allSettled([read(), feed()]);
  const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length === 0) return filesOf(listed);
  const refusal = errors.find((error) => error instanceof ManifestError);
  throw refusal ?? new ManifestError('this is not a whole tar.gz archive');
}
