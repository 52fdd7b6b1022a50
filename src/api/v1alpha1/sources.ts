import { z } from 'zod';
import { duration, objectName } from './common.js';
import type { KindDefinition } from '../kinds.js';
import { OWN_SOURCE_API } from './source-reference.js';
import { conditions } from './status.js';

/** Set by users on a source: a new value fetches it now. */
export const SYNC_AT_ANNOTATION = 'source.fluxcd.io/syncAt';

const interval = duration.describe('How long to wait after a success before looking again, such as 1m or 1h30m.');
const refName = z.string().max(1024);
const named = (what: string): z.ZodObject<{ name: z.ZodString }> =>
  z.object({ name: objectName.describe(`Name of the ${what}, in this namespace.`) });

const gitRepositorySpec = z
  .object({
    url: z
      .string()
      .max(2048)
      .regex(/^(http|https|ssh):\/\//)
      .describe('Address of the repository. Write git@host:path as ssh://git@host/path.'),
    secretRef: named('Secret')
      .optional()
      .describe('Credentials: username and password for HTTP(S), identity and known_hosts for SSH.'),
    interval,
    timeout: duration.optional().describe('How long one look at the remote may take. Default: 20s.'),
    ref: z
      .object({
        branch: refName.optional().describe('A branch. Default: master.'),
        tag: refName.optional().describe('A tag. Wins over branch.'),
        semver: refName.optional().describe('A version range: the highest tag in it. Wins over tag.'),
        commit: refName.optional().describe('The full SHA of a commit on the branch. Wins over semver and tag.'),
      })
      .optional()
      .describe('What to fetch. Default: the branch master.'),
    verify: z
      .object({
        mode: z.enum(['head']).describe('What to verify: head is the commit that ref leads to.'),
        secretRef: named('Secret').optional().describe('The trusted OpenPGP public keys, armored, under any names.'),
      })
      .optional()
      .describe('Accept only a commit with an OpenPGP signature by a trusted key.'),
  })
  .describe('Which repository to fetch, and how often.');
export type GitRepositorySpec = z.infer<typeof gitRepositorySpec>;

const helmRepositorySpec = z
  .object({
    url: z.string().max(2048).describe('The http or https address of the folder that holds index.yaml.'),
    secretRef: named('Secret').optional().describe('Credentials: username and password; certFile and keyFile; caFile.'),
    interval,
    timeout: duration.optional().describe('How long the download of the index or a chart may take. Default: 60s.'),
  })
  .describe('Which index to fetch, and how often.');
export type HelmRepositorySpec = z.infer<typeof helmRepositorySpec>;

const helmChartSpec = z
  .object({
    name: objectName.describe('Name of the chart in the index.'),
    version: refName.optional().describe('A version or a range, such as ^1.2. Default: the latest stable version.'),
    helmRepositoryRef: named('HelmRepository').describe('The repository whose index lists the chart.'),
    interval,
  })
  .describe('Which chart to fetch.');
export type HelmChartSpec = z.infer<typeof helmChartSpec>;

const artifact = z
  .object({
    path: z.string().describe("Where the file is on the leader's disk."),
    url: z.string().describe('Where the file is served.'),
    revision: z.string().optional().describe('Branch or tag and commit; hash of the index; or version of the chart.'),
    digest: z.string().optional().describe('sha256:<hex> of the served bytes.'),
    lastUpdateTime: z.string().optional().describe('When the revision or the digest last changed.'),
  })
  .describe('The last good revision. It stays when a later fetch fails.');
export type Artifact = z.infer<typeof artifact>;

export const sourceStatus = z
  .object({
    observedGeneration: z.int().optional().describe('The generation that this status describes.'),
    url: z.string().optional().describe('A stable link to the newest artifact.'),
    artifact: artifact.optional(),
    conditions: conditions.optional(),
  })
  .describe('What was last fetched.');
export type SourceStatus = z.infer<typeof sourceStatus>;

export const GIT_REPOSITORY: KindDefinition = {
  apiVersion: OWN_SOURCE_API,
  kind: 'GitRepository',
  plural: 'gitrepositories',
  namespaced: true,
  shortNames: [],
  description: 'Follows a branch, tag or commit of a Git repository, and keeps its files as an artifact.',
  spec: gitRepositorySpec,
};

export const HELM_REPOSITORY: KindDefinition = {
  apiVersion: OWN_SOURCE_API,
  kind: 'HelmRepository',
  plural: 'helmrepositories',
  namespaced: true,
  shortNames: [],
  description: 'Follows the index of a Helm repository.',
  spec: helmRepositorySpec,
};

export const HELM_CHART: KindDefinition = {
  apiVersion: OWN_SOURCE_API,
  kind: 'HelmChart',
  plural: 'helmcharts',
  namespaced: true,
  shortNames: [],
  description: 'Follows a version range of one chart in a HelmRepository, and keeps its package as an artifact.',
  spec: helmChartSpec,
};

export const SOURCE_KINDS = [GIT_REPOSITORY, HELM_REPOSITORY, HELM_CHART];

export const sourceView = z.object({
  kind: z.enum(['GitRepository', 'HelmRepository', 'HelmChart']),
  namespace: z.string(),
  name: z.string(),
  from: z.string().describe('The URL without credentials or query, or for a chart its repository and name.'),
  ready: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string().optional(),
  revision: z.string().optional().describe('The last good revision, also while ready is False.'),
  lastUpdateTime: z.string().optional().describe('When that revision was fetched.'),
});
export type SourceView = z.infer<typeof sourceView>;
