import stringify from 'safe-stable-stringify';
import { isObject, type Path, valueAt } from './json.js';

export interface Difference {
  path: Path;
  /** `order`: the lists have the same items. */
  type: 'value' | 'order' | 'only kubectl' | 'only Fleetcast' | 'items';
  kubectl: any;
  fleetcast: any;
}

const SERVER_METADATA = ['namespace', 'uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];
const BOOKKEEPING = [
  'kubectl.kubernetes.io/last-applied-configuration',
  'meta.helm.sh/release-namespace',
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
];

/** An object without marks and status, and with `allocated` for each value that the server chose. */
export function contentOf(object: object): any {
  const { status, ...content } = structuredClone(object) as any;
  const { metadata, spec } = content;
  for (const field of SERVER_METADATA) delete metadata[field];
  for (const field of ['labels', 'annotations']) {
    const kept = Object.entries(metadata[field] ?? {}).filter(
      ([key]) => !key.startsWith('fleetcast.io/') && !BOOKKEEPING.includes(key),
    );
    metadata[field] = Object.fromEntries(kept);
  }
  if (content.kind !== 'Service') return content;
  const address = (ip: string) => (ip === 'None' ? ip : 'allocated');
  if (spec.clusterIP) spec.clusterIP = address(spec.clusterIP);
  if (spec.clusterIPs) spec.clusterIPs = spec.clusterIPs.map(address);
  if (spec.healthCheckNodePort) spec.healthCheckNodePort = 'allocated';
  for (const port of spec.ports ?? []) if (port.nodePort) port.nodePort = 'allocated';
  return content;
}

export const same = (one: unknown, other: unknown) => canonical(one) === canonical(other);
const canonical = (value: unknown) => stringify(value);

export function differences(kubectl: unknown, fleetcast: unknown, path: Path = []): Difference[] {
  if (same(kubectl, fleetcast)) return [];
  const here = (type: Difference['type']) => [{ path, type, kubectl, fleetcast }];
  const below = (keys: Path) =>
    keys.flatMap((key) => differences(valueAt(kubectl, [key]), valueAt(fleetcast, [key]), [...path, key]));

  if (kubectl === undefined) return here('only Fleetcast');
  if (fleetcast === undefined) return here('only kubectl');
  if (isObject(kubectl) && isObject(fleetcast)) return below(Object.keys({ ...kubectl, ...fleetcast }));
  if (!Array.isArray(kubectl) || !Array.isArray(fleetcast)) return here('value');
  if (same(kubectl.map(canonical).sort(), fleetcast.map(canonical).sort())) return here('order');
  const names = (items: any[]) => items.map((item) => item?.name);
  return same(names(kubectl), names(fleetcast)) ? below([...kubectl.keys()]) : here('items');
}
