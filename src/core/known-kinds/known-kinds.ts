import { groupKindOf, type KubeObject } from '../../api/kubernetes.js';
import * as cluster from './health-cluster.js';
import * as storage from './health-storage.js';
import { daemonSet, deployment, isOnlyScaled, replicaSet, statefulSet, workload } from './health-workloads.js';
import * as health from './health.js';
import * as outputs from './outputs.js';
import { ingressCertificates, type ObjectReference, podSpecAt, referenceAt, type ReferenceRule } from './references.js';

export type { ObjectReference };

/** All that Fleetcast knows of a kind. Each part may be left out. */
export interface KnownKind {
  /** Default: the conditions `Ready`, `Reconciling` and `Stalled`. */
  health?: health.HealthRule;
  /** Its conditions are not updated for each generation, so they do not show whether its controller lags. */
  staleConditions?: true;
  /** Whether a status of an earlier generation is still valid. Default: never. */
  statusHolds?: (object: KubeObject) => boolean;
  /** The Secrets and ConfigMaps that it needs in its namespace. */
  references?: ReferenceRule;
  /** `inputs.<name>.outputs`. */
  outputs?: outputs.OutputRule;
  /** The dotted path to the name of the Secret that its outputs are read from. */
  dataSecret?: string;
  /** The paths of the fields that are as secret as a Secret's data. */
  secretFields?: (object: KubeObject) => string[][];
}

const podTemplate = podSpecAt('spec.template.spec');

/** Keyed by `groupKindOf`. */
export const KNOWN_KINDS: Readonly<Record<string, KnownKind>> = {
  '/ConfigMap': { outputs: outputs.configMapKeys },
  '/Namespace': { health: health.namespace },
  '/PersistentVolume': { health: storage.persistentVolume },
  '/PersistentVolumeClaim': { health: health.persistentVolumeClaim },
  '/Pod': { health: health.pod, references: podSpecAt('spec') },
  '/PodTemplate': { references: podSpecAt('template.spec') },
  '/ReplicationController': { health: workload(replicaSet), references: podTemplate },
  '/Secret': { outputs: outputs.secretKeys, secretFields: outputs.secretDataAt() },
  '/Service': { health: health.service },
  'apiextensions.k8s.io/CustomResourceDefinition': { health: health.customResourceDefinition },
  'apiregistration.k8s.io/APIService': { health: cluster.apiService },
  'apps/DaemonSet': { health: workload(daemonSet), references: podTemplate },
  'apps/Deployment': { health: workload(deployment), statusHolds: isOnlyScaled, references: podTemplate },
  'apps/ReplicaSet': { health: workload(replicaSet), references: podTemplate },
  'apps/StatefulSet': { health: workload(statefulSet), references: podTemplate },
  'autoscaling/HorizontalPodAutoscaler': { health: cluster.horizontalPodAutoscaler },
  'batch/CronJob': { references: podSpecAt('spec.jobTemplate.spec.template.spec') },
  'batch/Job': { health: health.job, references: podTemplate },
  'boot.ironcore.dev/HTTPBootConfig': {
    health: health.httpBootConfig,
    staleConditions: true,
    references: (object) => referenceAt(object, 'spec.ignitionSecretRef.name', 'Secret'),
  },
  'certificates.k8s.io/CertificateSigningRequest': { health: cluster.certificateSigningRequest },
  'clusters.verrazzano.io/MultiClusterSecret': { secretFields: outputs.secretDataAt('spec', 'template') },
  'core.giantswarm.io/Spark': {
    health: health.spark,
    outputs: outputs.sparkIgnition,
    dataSecret: 'status.dataSecretName',
    // Despite its name, the operator writes the whole ignition there, in hex.
    secretFields: () => [['status', 'verification', 'hash']],
  },
  'flowcontrol.apiserver.k8s.io/FlowSchema': { health: cluster.flowSchema },
  'getporter.org/InstallationOutput': {
    health: health.installationOutput,
    staleConditions: true,
    outputs: outputs.installationOutputs,
    secretFields: outputs.sensitiveOutputFields,
  },
  'networking.k8s.io/Ingress': { references: ingressCertificates },
  'policy/PodDisruptionBudget': { health: cluster.podDisruptionBudget },
  'storage.k8s.io/VolumeAttachment': { health: storage.volumeAttachment },
};

export function knownKindOf(object: { apiVersion: string; kind: string }): KnownKind {
  return KNOWN_KINDS[groupKindOf(object)] ?? {};
}

/** The Secrets and ConfigMaps that an object refers to, once for each place that names one. */
export function referencesOf(object: KubeObject): ObjectReference[] {
  return knownKindOf(object).references?.(object) ?? [];
}
