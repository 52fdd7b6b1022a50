import { join } from 'node:path';
import type { KubeObject } from '../../api/kubernetes.js';
import type { GitRepositorySpec } from '../../api/v1alpha1/sources.js';
import { plainHash } from '../../core/model/marks.js';
import { readyOf } from '../../core/source/status.js';
import { safeUrl } from '../../core/source/view.js';
import { readSecret, type SecretValues } from '../credentials.js';
import { SourceFailure } from '../failure.js';
import { type Fetcher, type FetchContext, type FetchCache, withTimeout } from '../fetcher.js';
import { parseUrl } from '../network.js';
import { publishedArtifactOf, sourceKeyOf, type StoredArtifact } from '../store.js';
import { Clone } from './clone.js';
import { writeArchive } from './pack.js';
import { resolveRef, SHA, type GitTarget } from './refs.js';
import { GitRemote, RemoteFailure } from './remote.js';
import { verifyCommit } from './signature.js';

/** A download may be larger than its artifact: it holds ignored files too, and for `ref.commit` the history. */
const DOWNLOAD_PER_ARTIFACT_BYTE = 5;
const WHOLE_HISTORY = ['+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*'];
/** A server that refuses a shallow fetch, or a fetch by SHA, may still serve the whole history. */
const SHALLOW_FETCH_REFUSED = /shallow|not our ref|unadvertised|find remote ref/;

const specOf = (source: KubeObject): GitRepositorySpec => source.spec as GitRepositorySpec;

export class GitFetcher implements Fetcher {
  constructor(private readonly context: FetchContext) {}

  async fetchLatest(source: KubeObject, cache: FetchCache, superseded: AbortSignal): Promise<StoredArtifact> {
    const keys = await this.trustedKeys(source);
    return this.withRemote(source, superseded, async (clone, remote) => {
      const target = await resolveRef(remote, specOf(source).ref);
      const revision = `${target.name}/${target.sha}`;
      const published = publishedArtifactOf(source);
      const isCurrent = !keys && readyOf(source)?.status === 'True' && published?.revision === revision;
      return cache.getOrFetch(plainHash([target, keys], 32), async () => {
        // After a restart the cache is empty, but the artifact in status may still be on disk.
        if (isCurrent && (await this.context.store.isIntact(sourceKeyOf(source), published))) return published;
        await this.fetchTarget(clone, remote, target);
        if (keys) await verifyCommit(target.sha, await clone.output(['cat-file', 'commit', target.sha]), keys);
        return this.storeCommit(source, clone, target.sha, revision);
      });
    });
  }

  fetchRevision(source: KubeObject, revision: string): Promise<StoredArtifact> {
    const sha = revision.slice(revision.lastIndexOf('/') + 1);
    return this.withRemote(source, undefined, async (clone, remote) => {
      if (!SHA.test(sha)) throw new SourceFailure('The revision names no commit');
      await this.fetch(clone, remote, sha, sha);
      return this.storeCommit(source, clone, sha, revision);
    });
  }

  private async trustedKeys(source: KubeObject): Promise<SecretValues | undefined> {
    const { verify } = specOf(source);
    const reason = 'VerificationFailed';
    if (verify && !verify.secretRef) throw new SourceFailure('spec.verify needs a secretRef with keys', { reason });
    return verify?.secretRef && readSecret(this.context.hub, source, verify.secretRef.name, reason);
  }

  private async withRemote(
    source: KubeObject,
    superseded: AbortSignal | undefined,
    work: (clone: Clone, remote: GitRemote) => Promise<StoredArtifact>,
  ): Promise<StoredArtifact> {
    const { hub, settings, store, stopping } = this.context;
    const { url: address, secretRef, timeout = '20s' } = specOf(source);
    const url = parseUrl(address, ['http', 'https', 'ssh']);
    const secret = secretRef && (await readSecret(hub, source, secretRef.name));
    return store.inScratch((folder) =>
      withTimeout(timeout, safeUrl(url), [stopping, superseded], async (signal) => {
        const clone = new Clone(folder, stopping);
        const remote = new GitRemote(clone, url, secret, settings.sourceHosts, signal);
        await remote.open();
        return work(clone, remote);
      }),
    );
  }

  private async fetchTarget(clone: Clone, remote: GitRemote, { name, ref, tip, sha }: GitTarget): Promise<void> {
    const refspec = `+${ref}:refs/wanted`;
    if (sha === tip) return this.fetch(clone, remote, sha, refspec);
    await clone.init(sha);
    await this.download(clone, remote, ['origin', refspec]);
    const { code } = await clone.run(['merge-base', '--is-ancestor', sha, 'refs/wanted']);
    if (code !== 0) throw new SourceFailure(`The commit ${sha} is not on the branch ${name}`, { permanent: true });
  }

  /** Tries a shallow fetch, and then the whole history: the ref may have moved, or the server may be an old one. */
  private async fetch(clone: Clone, remote: GitRemote, sha: string, refspec: string): Promise<void> {
    await clone.init(sha);
    await this.download(clone, remote, ['--depth=1', 'origin', refspec]).catch((error: unknown) => {
      if (!(error instanceof RemoteFailure && SHALLOW_FETCH_REFUSED.test(error.stderr))) throw error;
    });
    if (await clone.hasCommit(sha)) return;
    const isShallow = (await clone.output(['rev-parse', '--is-shallow-repository'])).includes('true');
    await this.download(clone, remote, [...(isShallow ? ['--unshallow'] : []), 'origin', ...WHOLE_HISTORY]);
    if (!(await clone.hasCommit(sha))) throw new SourceFailure(`The repository has no commit ${sha}`);
  }

  private async download(clone: Clone, remote: GitRemote, args: string[]): Promise<void> {
    await clone.withDiskLimit(this.context.settings.maxArtifactBytes * DOWNLOAD_PER_ARTIFACT_BYTE, (signal) =>
      remote.run(['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...args], signal),
    );
  }

  private async storeCommit(source: KubeObject, clone: Clone, sha: string, revision: string): Promise<StoredArtifact> {
    const archive = join(clone.folder, 'archive');
    await writeArchive(clone, sha, archive, this.context.settings.maxArtifactBytes);
    return this.context.store.put(sourceKeyOf(source), archive, `${sha}.tar.gz`, revision);
  }
}
