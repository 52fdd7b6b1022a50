import type { PastRevision, RolloutSpec, RolloutStatus } from '../../api/v1alpha1/rollout.js';
import type { Finding } from '../model/model.js';

/**
 * How a member fares at the revision that it was given. `away`: it cannot be reached, or is suspended. `blocked`: it
 * waits for another object or for a person, which is no fault of the revision. `unheard`: its lane has not answered,
 * which proves neither health nor failure.
 */
export type MemberHealth =
  { state: 'healthy' | 'away' | 'blocked' | 'unheard' } | { state: 'pending' | 'failed'; finding: Finding };

export interface RolloutMember {
  name: string;
  stage: string;
  health: MemberHealth;
}

export interface RolloutInput {
  spec: RolloutSpec;
  /** The revision that the owner is at now. */
  current: Pick<PastRevision, 'revision' | 'generation' | 'source'>;
  /** The placed members, sorted by name. */
  members: readonly RolloutMember[];
  previous: RolloutStatus | undefined;
  /** For an owner that had no rollout so far: by member that has the revision, whether it has succeeded. */
  delivered?: ReadonlyMap<string, boolean>;
  /** Why the revision is not in history. No member gets one that it could not be kept on. */
  unstored?: string;
  attempt: string;
  /** The values of the approve and rollback annotations. */
  approval?: string;
  undo?: string;
  now: number;
}

export interface Decision {
  status: RolloutStatus;
  /** When a soak or a timeout ends. */
  wakeAt?: number;
}
