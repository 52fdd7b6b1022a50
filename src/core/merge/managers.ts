import type { FieldSet, KubeObject, ManagedFieldsEntry } from '../../api/kubernetes.js';
import { FIELD_MANAGER } from '../../api/marks.js';
import { filterEntries, isObject, mapValues } from '../model/json.js';
import {
  hasKey,
  isEmptySet,
  keyIn,
  normalised,
  type OwnedValue,
  subtract,
  union,
  valuesOwned,
  valueStep,
} from './field-set.js';

/** People and deployment tools. `unknown` is a client that gave no name, and `Mozilla` a browser. */
const NOT_A_CONTROLLER =
  /^(kubectl.*|oc|k9s|curl|Mozilla|dashboard|unknown|before-first-apply|helm|(argocd|helm|kustomize)-controller)$/;
const CONTROL_PLANE = /^(kube-(controller-manager|scheduler|apiserver)|kubelet|k3s|(.*-)?cloud-controller-manager)$/;

export function isOurs({ manager, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && !subresource;
}

export function isController({ manager = 'unknown' }: ManagedFieldsEntry): boolean {
  return !NOT_A_CONTROLLER.test(manager);
}

export function isControlPlane({ manager = '', subresource }: ManagedFieldsEntry): boolean {
  return subresource === 'status' || CONTROL_PLANE.test(manager);
}

export function fieldsIn(entries: readonly ManagedFieldsEntry[]): FieldSet {
  return union(entries.map(({ fieldsV1 = {} }) => normalised(fieldsV1)));
}

export function ourEntries(object: KubeObject): ManagedFieldsEntry[] {
  return object.metadata.managedFields?.filter(isOurs) ?? [];
}

export function otherEntries(object: KubeObject): ManagedFieldsEntry[] {
  return object.metadata.managedFields?.filter((entry) => !isOurs(entry)) ?? [];
}

/** The fields that we wrote and that nobody has changed since. */
export function ownedFields(object: KubeObject): FieldSet | undefined {
  const entries = ourEntries(object);
  return entries.length > 0 ? fieldsIn(entries) : undefined;
}

export interface TakenValue extends OwnedValue {
  by: ManagedFieldsEntry;
}

/** The values of a manifest that another manager owns on the live object, and we do not. */
export function valuesTaken(wanted: KubeObject, live: KubeObject): TakenValue[] {
  const others = otherEntries(live);
  const ours = others.length > 0 ? (ownedFields(live) ?? {}) : {};
  return others.flatMap((by) =>
    Array.from(valuesOwned(subtract(fieldsIn([by]), ours), wanted, live), (value) => ({ ...value, by })),
  );
}

function partOf(value: unknown, fields: FieldSet): unknown {
  if (isEmptySet(fields)) return value;
  if (Array.isArray(value)) {
    const steps = Object.entries(fields).map(([step, below]) => ({ step, key: keyIn(step), below }));
    return value.flatMap((item: unknown) => {
      const found = steps.find(({ step, key }) => (key ? hasKey(item, key) : step === valueStep(item)));
      return found ? [partOf(item, found.below)] : [];
    });
  }
  if (!isObject(value)) return value;
  return mapValues(
    filterEntries(value, (name) => `f:${name}` in fields),
    (field, name) => partOf(field, fields[`f:${name}`] ?? {}),
  );
}

/** The object without the fields that no manager has written, which are the server's defaults. */
export function writtenPartOf(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  const written = fieldsIn(metadata.managedFields?.filter((entry) => !isControlPlane(entry)) ?? []);
  return { apiVersion, kind, metadata: { name: metadata.name }, ...(partOf(object, written) as object) };
}
