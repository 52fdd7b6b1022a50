import type { Condition, KubeObject } from '../../api/kubernetes.js';
import type { Artifact, SourceStatus } from '../../api/v1alpha1/sources.js';
import { capped, withTransitionTimes } from '../status/conditions.js';
import { MAX_MESSAGE_BYTES } from '../model/limits.js';

const REASONS: Record<string, { success: string; failure: string }> = {
  GitRepository: { success: 'GitOperationSucceed', failure: 'GitOperationFailed' },
  HelmRepository: { success: 'IndexationSucceed', failure: 'IndexationFailed' },
  HelmChart: { success: 'ChartPullSucceeded', failure: 'ChartPullFailed' },
};

export type FetchOutcome =
  | { state: 'starting' }
  | { state: 'fetched'; artifact: Omit<Artifact, 'lastUpdateTime'>; link: string }
  | { state: 'failed'; reason: string | undefined; message: string };

/** A source's Ready condition, if it describes the current spec. */
export function readyOf(source: KubeObject): NonNullable<SourceStatus['conditions']>[number] | undefined {
  const { observedGeneration, conditions } = (source.status ?? {}) as SourceStatus;
  return observedGeneration === source.metadata.generation
    ? conditions?.find(({ type }) => type === 'Ready')
    : undefined;
}

function conditionOf(
  { kind, status }: KubeObject,
  outcome: FetchOutcome,
): Pick<Condition, 'status' | 'reason' | 'message'> {
  switch (outcome.state) {
    case 'starting':
      return (status as SourceStatus | undefined)?.conditions === undefined
        ? { status: 'Unknown', reason: 'Initializing', message: 'Fetching for the first time' }
        : { status: 'Unknown', reason: 'Progressing', message: 'Fetching for the new spec' };
    case 'fetched':
      return {
        status: 'True',
        reason: REASONS[kind]?.success,
        message: `Fetched revision: ${outcome.artifact.revision}`,
      };
    case 'failed': {
      const message = capped(outcome.message, MAX_MESSAGE_BYTES);
      return { status: 'False', reason: outcome.reason ?? REASONS[kind]?.failure, message };
    }
  }
}

/** The status after an outcome. It equals the old one if nothing has changed, and a failure keeps the artifact. */
export function sourceStatusOf(source: KubeObject, outcome: FetchOutcome, now: string): SourceStatus {
  const before = (source.status ?? {}) as SourceStatus;
  const observedGeneration = source.metadata.generation;
  const ready = { type: 'Ready', ...conditionOf(source, outcome), observedGeneration };
  const status = { ...before, observedGeneration, conditions: withTransitionTimes([ready], before.conditions, now) };
  if (outcome.state !== 'fetched') return status;

  const { artifact, link } = outcome;
  const old = before.artifact;
  const isSame = old !== undefined && old.revision === artifact.revision && old.digest === artifact.digest;
  // Replicas may keep their files in different folders, which is no reason to write.
  if (isSame && old.url === artifact.url) return { ...status, url: link };
  return { ...status, url: link, artifact: { ...artifact, lastUpdateTime: isSame ? old.lastUpdateTime : now } };
}
