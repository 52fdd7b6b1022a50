import { expect } from '@jest/globals';
import type { Cluster, Target } from '../../src/demo/cluster.js';
import { consistently } from './consistently.js';
import { until, untilMember } from './status.js';

/** Waits until a member's entry has this reason, and a message with this text or pattern. Returns the owner. */
export function untilReason(hub: Cluster, owner: Target, member: string, reason: string, text: string | RegExp = '') {
  const message = typeof text === 'string' ? expect.stringContaining(text) : expect.stringMatching(text);
  return untilMember(hub, owner, member, { reason, message });
}

/** The sorted names of the objects in a scope such as `Secret/shop`. */
export async function namesIn(cluster: Cluster, scope: string, query?: Record<string, string>) {
  return (await cluster.list(scope, query)).map(({ metadata }) => metadata.name).sort();
}

/** Waits until the object exists. */
export const uidOf = async (cluster: Cluster, target: Target) => (await until(cluster, target)).metadata.uid as string;

/** The keys of Fleetcast's labels and annotations on an object. */
export const marksOn = ({ metadata }: any) =>
  Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => key.startsWith('fleetcast.io/'));

/** Runs `action`, and checks that the service writes to none of the clusters during it or for a while after. */
export async function expectNoWrites(clusters: Cluster[], action: () => Promise<unknown>, forMs = 1500) {
  const recordings = clusters.map((cluster) => cluster.record());
  await action();
  await consistently(() => expect(recordings.flatMap((recording) => recording.writes())).toEqual([]), { forMs });
}
