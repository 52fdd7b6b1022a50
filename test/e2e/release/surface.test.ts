import { readFileSync } from 'node:fs';
import { afterEach, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { Build, fixturePath, stopReplicas } from '../../release/build.js';
import { surfaceBreaks } from '../../release/compare-surfaces.js';
import { refusedSamples } from '../../release/samples.js';
import { readSurface, releasedSurface } from '../../release/surface.js';
import { useFleet } from '../../support/index.js';

const fleet = useFleet({ service: false, register: false });
const fixture = (file: string) => readFileSync(fixturePath(file), 'utf8');

afterEach(() => stopReplicas(fleet));

test("today's CRDs accept the release's sample objects, with every field", async () => {
  expect(await refusedSamples(fleet.hub, fixture('samples.yaml'))).toEqual([]);
});

test('a sample that breaks a rule, or has an unknown field, is reported', async () => {
  const spoilt = fixture('samples.yaml')
    .replace('{ op: copy, from: /data/x,', '{ op: copy,')
    .replace('drain: true', 'drained: true');
  expect(await refusedSamples(fleet.hub, spoilt)).toEqual([
    expect.stringMatching(/^MemberCluster sample: .*spec\.drained/),
    expect.stringMatching(/^Propagation manifests: .*overrides\[3\]\.jsonPatch\[3\]/),
  ]);
});

// docs/releases.md says what to do about a finding.
test('nothing that was released is gone or has changed its meaning, but for what reviewed.yaml explains', async () => {
  const reviewed: { why: string; findings: string[] }[] = parse(fixture('reviewed.yaml'));
  const findings = surfaceBreaks(releasedSurface(), await readSurface(Build.today, fleet));

  expect(reviewed.filter(({ why }) => !why)).toEqual([]);
  expect(findings.toSorted()).toEqual(reviewed.flatMap((entry) => entry.findings).toSorted());
});
