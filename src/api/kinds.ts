import type { z } from 'zod';
import { memberClusterSpec } from './v1alpha1/member-cluster.js';
import { clusterPropagationSpec, propagationSpec } from './v1alpha1/propagation.js';
import {
  multiClusterApplicationSpec,
  multiClusterComponentSpec,
  multiClusterConfigMapSpec,
  multiClusterSecretSpec,
  verrazzanoProjectSpec,
} from './v1alpha1/verrazzano.js';

/** What it takes to address the objects of a kind. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface KindDefinition extends Resource {
  shortNames: string[];
  description: string;
  spec: z.ZodType;
}

const FLEETCAST = 'fleetcast.io/v1alpha1';
const VERRAZZANO = 'clusters.verrazzano.io/v1alpha1';

export const MEMBER_CLUSTER: KindDefinition = {
  apiVersion: FLEETCAST,
  kind: 'MemberCluster',
  plural: 'memberclusters',
  namespaced: false,
  shortNames: ['member', 'members'],
  description: 'A cluster that Fleetcast delivers to.',
  spec: memberClusterSpec,
};

/** The kinds whose objects own copies. */
export const OWNER_KINDS = [
  {
    apiVersion: FLEETCAST,
    kind: 'Propagation',
    plural: 'propagations',
    namespaced: true,
    shortNames: ['prop', 'props'],
    description: 'Keeps objects of any kind in one namespace of the placed members.',
    spec: propagationSpec,
  },
  {
    apiVersion: FLEETCAST,
    kind: 'ClusterPropagation',
    plural: 'clusterpropagations',
    namespaced: false,
    shortNames: ['cprop', 'cprops'],
    description: 'Keeps objects of any kind, in any namespace, on the placed members.',
    spec: clusterPropagationSpec,
  },
  {
    apiVersion: VERRAZZANO,
    kind: 'MultiClusterSecret',
    plural: 'multiclustersecrets',
    namespaced: true,
    shortNames: ['mcsecret', 'mcsecrets'],
    description: 'Keeps a Secret of the same name and namespace on the placed members.',
    spec: multiClusterSecretSpec,
  },
  {
    apiVersion: VERRAZZANO,
    kind: 'MultiClusterConfigMap',
    plural: 'multiclusterconfigmaps',
    namespaced: true,
    shortNames: ['mccm', 'mccms'],
    description: 'Keeps a ConfigMap of the same name and namespace on the placed members.',
    spec: multiClusterConfigMapSpec,
  },
  {
    apiVersion: VERRAZZANO,
    kind: 'MultiClusterComponent',
    plural: 'multiclustercomponents',
    namespaced: true,
    shortNames: ['mccomp', 'mccomps'],
    description: 'Keeps an OAM Component of the same name and namespace on the placed members.',
    spec: multiClusterComponentSpec,
  },
  {
    apiVersion: VERRAZZANO,
    kind: 'MultiClusterApplicationConfiguration',
    plural: 'multiclusterapplicationconfigurations',
    namespaced: true,
    shortNames: ['mcappconf', 'mcappconfs'],
    description: 'Keeps an OAM ApplicationConfiguration, with its Components and Secrets, on the placed members.',
    spec: multiClusterApplicationSpec,
  },
  {
    apiVersion: VERRAZZANO,
    kind: 'VerrazzanoProject',
    plural: 'verrazzanoprojects',
    namespaced: true,
    shortNames: ['vp', 'vps'],
    description: 'Keeps namespaces, with role bindings and network policies, on the hub and the placed members.',
    spec: verrazzanoProjectSpec,
  },
] as const satisfies KindDefinition[];
export type OwnerKind = (typeof OWNER_KINDS)[number];

export function ownerKind(kind: string): OwnerKind | undefined {
  return OWNER_KINDS.find((candidate) => candidate.kind === kind);
}

export function crdNameOf(resource: Resource): string {
  return `${resource.plural}.${resource.apiVersion.split('/')[0]}`;
}

function builtIn(apiVersion: string, kind: string, namespaced: boolean): Resource {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export const NAMESPACE = builtIn('v1', 'Namespace', false);
export const SECRET = builtIn('v1', 'Secret', true);
export const CONFIG_MAP = builtIn('v1', 'ConfigMap', true);
export const EVENT = builtIn('v1', 'Event', true);
export const LEASE = builtIn('coordination.k8s.io/v1', 'Lease', true);
export const CRD = builtIn('apiextensions.k8s.io/v1', 'CustomResourceDefinition', false);
