import { fieldOf, isObject, type JsonObject } from '../model/json.js';
import type { Place } from './place.js';
import type { Schema } from './schema.js';

const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];

/** By Go type: fields of which only one may be set. Kubernetes checks that in code, and its schemas do not say so. */
const ONE_OF = new Map(
  Object.entries({
    Probe: HANDLERS,
    LifecycleHandler: HANDLERS,
    EnvVar: ['value', 'valueFrom'],
    EnvVarSource: ['fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef', 'fileKeyRef'],
    VolumeMount: ['subPath', 'subPathExpr'],
    PodDisruptionBudgetSpec: ['minAvailable', 'maxUnavailable'],
    IngressBackend: ['service', 'resource'],
    WebhookClientConfig: ['url', 'service'],
  }),
);

/** Go types in which `type` decides which other fields may be set. */
const BY_TYPE = /^(Deployment|StatefulSetUpdate)Strategy$|^(Seccomp|AppArmor)Profile$/;

/** Whether a live field that the manifest does not set cannot stand beside what the manifest sets. */
export function isExcluded(
  name: string,
  live: JsonObject,
  wanted: JsonObject,
  { schema, theirs, force }: Place,
): boolean {
  const type = schema?.name ?? '';
  const members =
    type === 'Volume' ? [...(schema?.fields?.keys() ?? [])].filter((key) => key !== 'name') : ONE_OF.get(type);
  if (members) return members.includes(name) && members.some((member) => (fieldOf(wanted, member) ?? '') !== '');
  if (type === 'ServiceSpec' && name === 'sessionAffinityConfig') return wanted.sessionAffinity === 'None';
  if (BY_TYPE.test(type) && name === 'type') return wanted.rollingUpdate !== undefined && live.type !== 'RollingUpdate';
  if (typeof wanted.type !== 'string' || wanted.type === live.type) return false;
  // A custom resource's field that nobody owns is a default, which comes back if it still applies.
  return BY_TYPE.test(type) || (force && !type && !theirs?.[`f:${name}`]);
}

/** Whether a port that the manifest does not list is one of its own, whose number someone has changed. */
export function isEditedPort(item: unknown, wanted: readonly unknown[], { element }: Schema): boolean {
  if (!isObject(item) || !element?.name?.endsWith('Port')) return false;
  const isSame = (port: unknown, field: string): boolean =>
    Boolean(item[field]) && item[field] === fieldOf(port, field);
  // A Service may leave a port unnamed only if it has no other.
  const isSole = (port: unknown): boolean => element.name === 'ServicePort' && !(fieldOf(port, 'name') && item.name);
  return wanted.some(
    (port) => isSame(port, 'name') || isSame(port, 'nodePort') || isSame(port, 'hostPort') || isSole(port),
  );
}
