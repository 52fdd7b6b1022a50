import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { KubeObject } from '../../api/kubernetes.js';
import { fileNamePart, HELM_REPOSITORY, type HelmChartSpec } from '../../api/v1alpha1/sources.js';
import { plainHash } from '../../core/model/marks.js';
import { readyOf } from '../../core/source/status.js';
import { highestIn, isRange } from '../../core/source/versions.js';
import { permanentFailure, SourceFailure } from '../failure.js';
import { Fetcher } from '../fetcher.js';
import { hashOfFile, publishedOf, type StoredArtifact } from '../store.js';
import { RepositoryFetcher } from './repository-fetcher.js';

const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

interface IndexEntry {
  version: string;
  urls?: unknown;
  digest?: unknown;
}

/** Reads one chart's line of a normalized index. */
function entriesIn(index: Buffer, name: string): IndexEntry[] {
  const label = Buffer.from(`\n${JSON.stringify(name)}:`);
  const start = index.indexOf(label);
  if (start < 0) return [];
  const line = index.toString('utf8', start + label.length, index.indexOf('\n', start + 1));
  return JSON.parse(line.replace(/,$/, '')) as IndexEntry[];
}

/** One index is in memory at a time, however many charts are reconciled together. */
const limit = pLimit(1);

export class ChartFetcher extends Fetcher<HelmChartSpec> {
  async fetchLatest(): Promise<StoredArtifact> {
    const repository = await this.readRepository();
    const index = publishedOf(repository);
    if (!index) {
      const ready = readyOf(repository);
      const cause = ready?.status === 'False' ? `: ${ready.message}` : '';
      throw new SourceFailure(`The HelmRepository ${repository.metadata.name} has no index yet${cause}`);
    }
    const inputs = plainHash([index.digest, repository.metadata.uid, repository.metadata.generation], 32);
    return this.fetchIfChanged(inputs, async () => {
      const entry = await this.find(repository, this.spec.version || '*');
      const published = publishedOf(this.source);
      const isCurrent = published?.revision === entry.version && published.digest === digestOf(entry);
      return (isCurrent && (await this.intactArtifact())) || this.pull(repository, entry);
    });
  }

  async fetchRevision(revision: string): Promise<StoredArtifact> {
    const repository = await this.readRepository();
    return this.pull(repository, await this.find(repository, revision));
  }

  private async readRepository(): Promise<KubeObject> {
    const { name } = this.spec.helmRepositoryRef;
    const { namespace } = this.source.metadata;
    const repository = await this.context.hub.get(HELM_REPOSITORY, { namespace, name });
    if (!repository) throw new SourceFailure(`The HelmRepository ${name} was not found in namespace ${namespace}`);
    return repository;
  }

  private async find(repository: KubeObject, range: string): Promise<IndexEntry> {
    const { name } = this.spec;
    const index = await new RepositoryFetcher(repository, this.context).indexPath();
    const entries = await limit(async () => entriesIn(await readFile(index), name));
    const versions = entries.map(({ version }) => version);
    const found = entries[versions.indexOf(highestIn(range, versions) ?? '')];
    if (found) return found;
    let fault = `No version of the chart ${name} is in the range "${range}": the newest is ${versions[0]}`;
    if (entries.length === 0) fault = `The chart ${name} was not found in the index of ${repository.metadata.name}`;
    if (!isRange(range)) fault = `spec.version "${range}" is not a version or a range`;
    throw permanentFailure(fault);
  }

  private pull(repository: KubeObject, entry: IndexEntry): Promise<StoredArtifact> {
    const { store } = this.context;
    const { name } = this.spec;
    const what = `${name} ${entry.version}`;
    return store.inScratch(async (folder) => {
      const [address] = Array.isArray(entry.urls) ? (entry.urls as unknown[]) : [];
      if (typeof address !== 'string') throw permanentFailure(`The index has no URL for ${what}`);
      const file = join(folder, 'download');
      await new RepositoryFetcher(repository, this.context).download(address, { file });
      const [expected, digest] = [digestOf(entry), `sha256:${await hashOfFile(file)}`];
      if (expected && expected !== digest) {
        throw new SourceFailure(`The download of ${what} does not have the digest that the index gives, ${expected}`);
      }
      if (!(await buffer(createReadStream(file, { end: 1 }))).equals(GZIP_MAGIC)) {
        throw new SourceFailure(`The download of ${what} is not a packaged chart`);
      }
      const stored = `${fileNamePart(name)}-${fileNamePart(entry.version)}-${await hashOfFile(file, 'sha1')}.tgz`;
      return store.put(this.key, file, stored, entry.version);
    });
  }
}

function digestOf({ digest }: IndexEntry): string | undefined {
  return typeof digest === 'string' && digest ? `sha256:${digest.toLowerCase().replace('sha256:', '')}` : undefined;
}
