import type { Condition, KubeObject } from '../../api/kubernetes.js';

export type Health =
  { state: 'Healthy' } | { state: 'Progressing' | 'Unhealthy'; message: string; quotesNothing?: true };

export const HEALTHY: Health = { state: 'Healthy' };

/** Appends the `reason` and `message` of a condition, or the like, to a summary. */
function explained(summary: string, source: unknown): string {
  const words = [fieldAt(source, 'reason'), fieldAt(source, 'message')];
  return [summary, ...words.filter((word) => typeof word === 'string' && word !== '')].join(': ');
}

export function progressing(summary: string, source?: unknown): Health {
  return { state: 'Progressing', message: explained(summary, source) };
}

export function unhealthy(summary: string, source?: unknown): Health {
  return { state: 'Unhealthy', message: explained(summary, source) };
}

/** The value at a dotted path. A custom resource's status can have any shape, so nothing is assumed. */
export function fieldAt(value: unknown, path: string): unknown {
  return path.split('.').reduce((parent, key) => (parent as Record<string, unknown> | undefined)?.[key], value);
}

export function numberAt(value: unknown, path: string, fallback = 0): number {
  const found = fieldAt(value, path);
  return typeof found === 'number' ? found : fallback;
}

export function listAt(value: unknown, path: string): unknown[] {
  const found = fieldAt(value, path);
  return Array.isArray(found) ? found : [];
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return listAt(object, 'status.conditions').find((entry) => fieldAt(entry, 'type') === type) as Condition | undefined;
}

export function isTrue(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}

/** The `observedGeneration` of a status or condition. Some controllers write it as a string. */
function generationOf(report: unknown): number | undefined {
  const observed = fieldAt(report, 'observedGeneration');
  return typeof observed === 'number' || (typeof observed === 'string' && /^\d+$/.test(observed))
    ? Number(observed)
    : undefined;
}

export function isOfEarlierGeneration(report: unknown, object: KubeObject): boolean {
  return (generationOf(report) ?? Infinity) < (object.metadata.generation ?? 0);
}

/** Whether the status, or every condition with an `observedGeneration`, is of an earlier generation. */
export function lagsBehind(object: KubeObject): boolean {
  if (generationOf(object.status) !== undefined) return isOfEarlierGeneration(object.status, object);
  const dated = listAt(object, 'status.conditions').filter((condition) => generationOf(condition) !== undefined);
  return dated.length > 0 && dated.every((condition) => isOfEarlierGeneration(condition, object));
}

export function notObserved(object: KubeObject): Health {
  return progressing(`its controller has not yet observed generation ${object.metadata.generation ?? 1}`);
}

/** Conditions of an earlier generation become Unknown. Dropping them would make an `all()` over them true. */
export function withCurrentConditions(object: KubeObject): KubeObject {
  const reported = listAt(object, 'status.conditions');
  if (!reported.some((condition) => isOfEarlierGeneration(condition, object))) return object;
  const conditions = reported.map((condition) =>
    isOfEarlierGeneration(condition, object)
      ? { type: fieldAt(condition, 'type'), status: 'Unknown', reason: '', message: 'it is of an earlier generation' }
      : condition,
  );
  return { ...object, status: { ...(object.status as object), conditions } };
}
