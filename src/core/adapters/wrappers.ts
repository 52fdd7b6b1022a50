import type { z } from 'zod';
import type { Labels } from '../../api/kubernetes.js';
import { VERRAZZANO_MANAGED_LABEL } from '../../api/marks.js';
import type { multiClusterApplicationSpec } from '../../api/v1alpha1/verrazzano.js';
import { type Owner, ownerKeyOf, type Reference } from '../model/model.js';

export const OAM = 'core.oam.dev/v1alpha2';
export const MANAGED = { [VERRAZZANO_MANAGED_LABEL]: 'true' };

/** What the five Verrazzano kinds have in common. */
export const VERRAZZANO = { deployConditions: true, adoptsFromVerrazzano: true, carriesByName: true } as const;

interface WrapperSpec {
  template: { metadata?: { labels?: Labels; annotations?: Labels } };
}

/** An adapter for a kind that wraps one object, which gets the wrapper's own name and namespace. */
export function wrapperOf(
  apiVersion: string,
  kind: string,
  noun: string,
): (spec: WrapperSpec, owner: Owner) => Partial<Owner> {
  return ({ template: { metadata, ...content } }, { name, namespace }) => ({
    confinedTo: namespace,
    ...VERRAZZANO,
    templateNoun: noun,
    manifests: [
      {
        ...content,
        apiVersion,
        kind,
        metadata: { name, namespace, labels: { ...metadata?.labels, ...MANAGED }, annotations: metadata?.annotations },
      },
    ],
  });
}

const wrapApplication = wrapperOf(OAM, 'ApplicationConfiguration', 'OAM Application Configuration');

export function adaptApplication(spec: z.infer<typeof multiClusterApplicationSpec>, owner: Owner): Partial<Owner> {
  const { namespace } = owner;
  const carry = (apiVersion: string, kind: string, name: string, unlessPlaced?: string): Reference => ({
    apiVersion,
    kind,
    namespace,
    name,
    carried: {
      labels: MANAGED,
      clusterLabel: 'verrazzano.io/managed-cluster',
      usersLabel: 'verrazzano.io/mc-app-configs',
      unlessPlaced,
    },
  });
  const components = (spec.template.spec?.components ?? []).flatMap(({ componentName }) => componentName || []);
  return {
    ...wrapApplication(spec, owner),
    references: [
      ...(spec.secrets ?? []).map((name) => carry('v1', 'Secret', name)),
      ...components.map((name) => carry(OAM, 'Component', name, ownerKeyOf('MultiClusterComponent', namespace, name))),
    ],
  };
}
