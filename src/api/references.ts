import type { KubeObject, Labels } from './kubernetes.js';

/** What to ask the hub for one reference. */
export interface Query {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
  selector?: { text: string; matches(labels: Labels): boolean };
}

/** What the hub holds for one query. */
export type Lookup =
  | { state: 'found'; objects: KubeObject[] }
  /** `notServed`: no such kind. `namespaced` and `clusterScoped`: the kind is that, and the query is not. */
  | { state: 'loading' | 'notServed' | 'namespaced' | 'clusterScoped' | 'forbidden' | 'unavailable' };

export function objectsFound(lookup: Lookup | undefined): KubeObject[] {
  return lookup?.state === 'found' ? lookup.objects : [];
}

/** Stored revisions use this key, so its form must not change. */
export function queryKeyOf({ apiVersion, kind, namespace, name, selector }: Query): string {
  return JSON.stringify([apiVersion, kind, namespace, name, selector?.text]);
}
