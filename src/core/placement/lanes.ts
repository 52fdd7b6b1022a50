import { hash } from 'node:crypto';

/**
 * Gives each lane to one replica, evenly. Every replica computes the same answer from the same names, and most lanes
 * stay where they are when a replica or a member comes or goes.
 */
export function assignLanes(lanes: readonly string[], replicas: readonly string[]): Map<string, string> {
  const load = new Map(replicas.map((replica) => [replica, 0]));
  const capacity = Math.ceil(lanes.length / replicas.length);
  const assignment = new Map<string, string>();
  for (const lane of lanes.toSorted()) {
    const ranked = replicas
      .filter((replica) => (load.get(replica) ?? 0) < capacity)
      .map((replica) => ({ replica, rank: hash('sha1', `${lane}\n${replica}`) }))
      .sort((a, b) => (a.rank < b.rank ? -1 : 1));
    const chosen = ranked[0]?.replica;
    if (chosen === undefined) break;
    assignment.set(lane, chosen);
    load.set(chosen, (load.get(chosen) ?? 0) + 1);
  }
  return assignment;
}
