/** A chain of `dependsOn` that leads from `start` back to it. */
export function cycleFrom(start: string, dependenciesOf: (key: string) => readonly string[]): string[] | undefined {
  const cameFrom = new Map<string, string>();
  const frontier = [start];
  for (const key of frontier) {
    for (const next of dependenciesOf(key)) {
      if (next === start) {
        const path = [start];
        for (let step: string | undefined = key; step !== undefined; step = cameFrom.get(step)) path.push(step);
        return path.reverse();
      }
      if (cameFrom.has(next)) continue;
      cameFrom.set(next, key);
      frontier.push(next);
    }
  }
  return undefined;
}
