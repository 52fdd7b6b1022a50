import type { ClusterPropagationSpec } from '../../api/v1alpha1/propagation.js';
import { MAX_RELEASE_NAME_LENGTH, OWN_SOURCE_API } from '../../api/v1alpha1/source-reference.js';
import { holdsChart } from '../../api/v1alpha1/sources.js';
import type { Finding, Owner } from '../model/model.js';

export function sourceProblem(
  { source, placement }: ClusterPropagationSpec,
  own: string | undefined,
): Finding | undefined {
  if (!source) return undefined;
  if (own !== undefined && (source.namespace ?? own) !== own) {
    const message = `source names namespace ${source.namespace}, and a Propagation reads only its own`;
    return { reason: 'NotAllowed', message };
  }
  if (own === undefined && source.namespace === undefined)
    return { reason: 'ReferenceNotFound', message: `source needs the namespace of the ${source.kind}` };
  if (!holdsChart(source) || !(placement.namespaces ?? placement.namespaceSelector)) return undefined;
  return { reason: 'RenderFailed', message: 'A chart is rendered for one namespace; use spec.targetNamespace' };
}

export function adaptSource({ source }: ClusterPropagationSpec, { name, namespace }: Owner): Partial<Owner> {
  if (!source) return {};
  const releaseName = name.slice(0, MAX_RELEASE_NAME_LENGTH).replace(/[-.]+$/, '');
  return {
    source: {
      ...({ apiVersion: OWN_SOURCE_API, path: '', releaseName, values: {}, hooks: 'Refuse', crds: 'Apply' } as const),
      ...source,
      namespace: namespace ?? source.namespace ?? '',
    },
  };
}
