import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import type { Sandbox } from '../../src/demo/sandbox.js';
import { GitServer } from '../support/git-server.js';
import { HelmRepositoryServer } from '../support/helm-repository.js';
import { writeFiles } from '../support/remote.js';

const LONG_AGO = '2020-01-01T00:00:00Z';
const GZIP_SYSTEM_BYTE = 9;

/** The text of the files of a chart and of a Git repository, by path. */
export interface SourceFiles {
  chart: Record<string, string>;
  git: Record<string, string>;
}

export function sourceFilesIn(folder: string): SourceFiles {
  const read = (root: string) => {
    const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const paths = files.map(({ parentPath, name }) => join(parentPath, name)).sort();
    return Object.fromEntries(paths.map((path) => [relative(root, path), readFileSync(path, 'utf8')]));
  };
  return { chart: read(join(folder, 'chart')), git: read(join(folder, 'git')) };
}

/** Serves the files on loopback. The chart's digest and the commit's SHA are the same on every run. */
export async function serveSources(sandbox: Sandbox, files: SourceFiles) {
  const charts = await HelmRepositoryServer.start(sandbox.newFolder('charts'));
  const archive = await chartPackage(files.chart);
  const digest = createHash('sha256').update(archive).digest('hex');
  const entry = { apiVersion: 'v2', name: 'store', version: '1.0.0', urls: ['store-1.0.0.tgz'], digest };
  writeFiles(charts.site, {
    'store-1.0.0.tgz': archive,
    'index.yaml': JSON.stringify({ apiVersion: 'v1', entries: { store: [entry] } }),
  });

  const git = await GitServer.start(sandbox.newFolder('git'));
  const repository = await git.repository('site');
  Object.assign(process.env, { GIT_AUTHOR_DATE: LONG_AGO, GIT_COMMITTER_DATE: LONG_AGO });
  await repository.push(files.git).finally(() => {
    delete process.env.GIT_AUTHOR_DATE;
    delete process.env.GIT_COMMITTER_DATE;
  });

  return {
    repository,
    /** By the placeholder that stands for each in the scene and in the fixtures. */
    addresses: { CHARTS_URL: charts.url, GIT_URL: repository.httpUrl },
    close: () => [charts, git].forEach((server) => server.close()),
  };
}

export const withAddresses = (text: string, addresses: Record<string, string>) =>
  Object.entries(addresses).reduce((result, [name, url]) => result.replaceAll(`$${name}`, url), text);

export const withPlaceholders = (text: string, addresses: Record<string, string>) =>
  Object.entries(addresses).reduce((result, [name, url]) => result.replaceAll(url, `$${name}`), text);

/** Helm's own package holds the time, and compressed bytes depend on the version of zlib. */
async function chartPackage(files: Record<string, string>): Promise<Buffer> {
  const archive = pack();
  for (const [path, text] of Object.entries(files)) {
    archive.entry({ name: `store/${path}`, mtime: new Date(LONG_AGO) }, text);
  }
  archive.finalize();
  const bytes = gzipSync(await buffer(archive), { level: 0, chunkSize: 65_536 });
  bytes[GZIP_SYSTEM_BYTE] = 255;
  return bytes;
}
