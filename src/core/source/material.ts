import type { KubeObject } from '../../api/kubernetes.js';
import type { SourceInUse, SourceReference } from '../../api/v1alpha1/source-reference.js';
import { capped } from '../status/conditions.js';
import { valueAt } from '../model/json.js';
import type { Manifest } from '../yaml/manifests.js';
import type { Finding } from '../model/model.js';

/** `spec.source` with its defaults. */
export type Source = Required<SourceReference>;

/** What the files of a packaged chart tell before it is rendered. */
export interface ChartTraits {
  /** Its output can depend on the member's version or APIs. */
  usesCapabilities: boolean;
  /** Helm would load another document, from any host or file, to check the values. */
  hasRemoteSchema: boolean;
  /** Default values that look like credentials, to keep out of messages. */
  secretDefaults: string[];
}

/** `hash` is unkeyed, and covers the content alone: a commit that changes other files is nothing new. */
export type SourceContent =
  | { state: 'manifests'; hash: string; manifests: Manifest[] }
  /** `archive` is the package in base64. */
  | { state: 'chart'; hash: string; archive: string; traits: ChartTraits };
export type PackagedChart = Extract<SourceContent, { state: 'chart' }>;

/** What `spec.source` gives. History stores it, so it is plain JSON that every later release must read. */
export type SourceMaterial = ({ state: 'loading' } | { state: 'failed'; finding: Finding } | SourceContent) & {
  revision?: string;
  digest?: string;
  /** The source fails to fetch, so its artifact may be old. */
  warning?: string;
};

export interface ArtifactInfo {
  url: string;
  revision: string;
  digest?: string;
}

export function artifactOf(source: KubeObject): ArtifactInfo | undefined {
  const [url, revision, digest] = ['url', 'revision', 'digest']
    .map((field) => valueAt(source, ['status', 'artifact', field]))
    .map((value) => (typeof value === 'string' ? value : undefined));
  return url === undefined ? undefined : { url, revision: revision ?? '', digest };
}

export function sourceFingerprintOf(material: SourceMaterial): unknown {
  if (material.state === 'loading') return material.state;
  return material.state === 'failed' ? material.finding : material.hash;
}

export function sourceInUseOf(
  source: Source | undefined,
  material: SourceMaterial | undefined,
): SourceInUse | undefined {
  if (!source) return undefined;
  const message = material?.state === 'failed' ? material.finding.message : material?.warning;
  const { kind, name } = source;
  return { kind, name, revision: material?.revision, message: message && capped(message) };
}
