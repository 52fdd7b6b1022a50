import { groupKindOf, type KubeObject, type ManagedFieldsEntry } from '../../api/kubernetes.js';
import { isObject, replaceAt, valueAt } from '../model/json.js';
import type { Path } from '../merge/field-set.js';
import { isController, isControlPlane, type TakenValue, valuesTaken } from '../merge/managers.js';

/** By kind: where an injector puts a CA. `*` is each item of a list. */
const CA_BUNDLE: Record<string, string> = {
  'admissionregistration.k8s.io/MutatingWebhookConfiguration': 'webhooks.*.clientConfig.caBundle',
  'admissionregistration.k8s.io/ValidatingWebhookConfiguration': 'webhooks.*.clientConfig.caBundle',
  'apiextensions.k8s.io/CustomResourceDefinition': 'spec.conversion.webhook.clientConfig.caBundle',
  'apiregistration.k8s.io/APIService': 'spec.caBundle',
};
const ASKS_FOR_INJECTION = /^cert-manager\.io\/inject-|\/inject-(trusted-)?cabundle$/;

/** Kinds whose content Kubernetes fills in, whatever a manifest says. */
const FILLED_BY_KUBERNETES = new Set(['/ConfigMap', '/Secret', '/ServiceAccount', '/Endpoints', '/PersistentVolume']);

export function isEmpty(value: unknown): boolean {
  return value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
}

function caBundlePaths(object: KubeObject): string[][] {
  const steps = CA_BUNDLE[groupKindOf(object)]?.split('.');
  if (!steps) return [];
  const items = steps[1] === '*' ? valueAt(object, steps.slice(0, 1)) : undefined;
  return Array.isArray(items) ? items.map((_, index) => steps.with(1, String(index))) : [steps];
}

/** Leaves out what only holds a place for a controller: a blank CA such as `Cg==`, and an aggregated role's rules. */
export function withoutPlaceholders(object: KubeObject): KubeObject {
  if (groupKindOf(object) === 'rbac.authorization.k8s.io/ClusterRole' && object.aggregationRule)
    return replaceAt(object, ['rules'], undefined);
  return caBundlePaths(object).reduce((current, steps) => {
    const value = valueAt(current, steps);
    const isBlank = value === null || (typeof value === 'string' && !Buffer.from(value, 'base64').toString().trim());
    return isBlank ? replaceAt(current, steps, undefined) : current;
  }, object);
}

/** In these kinds and fields an empty value is a decision: nobody, nothing or everything. */
const NEVER_FILLED = {
  kind: /^rbac\.authorization\.k8s\.io\/|Policy$|^\/(ResourceQuota|LimitRange)$/,
  field: /^(labels|securityContext|selector|(?!node)\w+Selector)$/,
};

function mayBeFilled(object: KubeObject, path: Path): boolean {
  if (path.some((step) => NEVER_FILLED.field.test(String(step)))) return false;
  return path[0] === 'metadata' || !NEVER_FILLED.kind.test(groupKindOf(object));
}

export interface Sharing {
  /** From `ignoreDifferences`. */
  managers: readonly string[];
  /** It was read from the hub, so it holds what the hub's own controllers wrote. */
  fromHub: boolean;
  adopting: boolean;
}

/** The entries of the managers that deployed an object before us: they own values that the manifest sets. */
export function formerManagers(taken: readonly TakenValue[]): Set<ManagedFieldsEntry> {
  return new Set(taken.flatMap(({ by, wanted }) => (by.subresource || isEmpty(wanted) ? [] : by)));
}

/** Leaves out of a manifest the values that another manager has taken and is meant to keep. */
export function withoutValuesOfOthers(object: KubeObject, live: KubeObject, sharing: Sharing): KubeObject {
  const taken = valuesTaken(object, live);
  if (taken.length === 0) return object;
  const former = sharing.adopting ? formerManagers(taken) : undefined;
  const { labels, annotations } = object.metadata;
  const isInjected = Object.keys({ ...labels, ...annotations }).some((key) => ASKS_FOR_INJECTION.test(key));
  const isTheirs = ({ by, path, wanted, live: value }: TakenValue): boolean => {
    // Owning an empty map is no claim on what we put into it.
    if (isObject(value) && isEmpty(value)) return false;
    if (sharing.managers.includes(by.manager ?? '')) return true;
    const isFilled = path[0] === 'metadata' || FILLED_BY_KUBERNETES.has(groupKindOf(object));
    if (isControlPlane(by) && (isFilled || sharing.fromHub)) return true;
    if (!isController(by)) return false;
    const isCa = path.at(-1) === 'caBundle' || /^(service-ca|ca-bundle)\.crt$/.test(String(path.at(-1)));
    if (isCa && (isInjected || sharing.fromHub)) return true;
    return isEmpty(wanted) && !former?.has(by) && mayBeFilled(object, path);
  };
  return taken.filter(isTheirs).reduce((current, { path }) => replaceAt(current, path.map(String), undefined), object);
}
