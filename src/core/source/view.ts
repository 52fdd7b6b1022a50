import type { KubeObject } from '../../api/kubernetes.js';
import type { HelmChartSpec, SourceStatus, SourceView } from '../../api/v1alpha1/sources.js';
import { readyOf } from './status.js';

/** A URL without the parts that can hold credentials. */
export function safeUrl(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname}`;
}

function originOf(spec: HelmChartSpec | { url: string }): string {
  if (!('url' in spec)) return `${spec.helmRepositoryRef.name}/${spec.name}`;
  const url = URL.parse(spec.url);
  return url?.host ? safeUrl(url) : '(not a URL)';
}

/** A source as the CLI, the API and the dashboard show it. */
export function sourceViewOf(source: KubeObject): SourceView {
  const { name, namespace = '' } = source.metadata;
  const { status = 'Unknown', reason = 'NotObserved', message } = readyOf(source) ?? {};
  const { revision, lastUpdateTime } = (source.status as SourceStatus | undefined)?.artifact ?? {};
  const from = originOf(source.spec as HelmChartSpec);
  const [kind, ready] = [source.kind as SourceView['kind'], status as SourceView['ready']];
  return { kind, namespace, name, from, ready, reason, message, revision, lastUpdateTime };
}
