import type { Hold, MemberHolds } from '../../api/v1alpha1/held-deletions.js';
import type { Finding } from '../model/model.js';

/** What a lane found for one owner. It passes through Redis, so it holds no content. */
export interface SyncResult {
  owner: string;
  /** Identifies the owner's UID, generation and revision, and the member's settings, that the sync worked from. */
  basis: string;
  /** Absent when the owner has no copy left on the member. */
  finding?: Finding;
  /** Every object is written at the basis's revision, healthy or not. */
  applied?: boolean;
  feedback?: Record<string, unknown>;
  /** No copy was seen, but some kind could not be listed. */
  unsure?: boolean;
  /** As in the member's entry in status. */
  copies?: number;
  heldDeletions?: Hold;
}

export interface Reachability {
  /** `failing` turns into `unreachable` after the grace time. */
  state: 'connecting' | 'reachable' | 'failing' | 'unreachable';
  reason: string;
  message: string;
  clusterId?: string;
  kubernetesVersion?: string;
}

/** A lane's heartbeat. */
export interface MemberReport extends Reachability {
  /** Which MemberCluster the lane serves, and with which kubeconfig Secret. */
  registration: string;
  /** Known once the lane has compared every copy. */
  counts?: { copies: number; strays: number; drained: boolean; held?: MemberHolds };
}

export type Message =
  | { type: 'results'; member: string; results: SyncResult[] }
  | { type: 'member'; member: string; report: MemberReport }
  /** The lane has reported every owner that has a copy, except `holders`, whose jobs are still to run. */
  | { type: 'swept'; member: string; holders: string[] }
  /** From a leader that may have missed messages. */
  | { type: 'reportAgain' };
