import { expect, test } from '@jest/globals';
import { message } from '../../../../src/core/status/reports.js';

const since = '2026-01-01T00:00:00Z';
const result = { owner: 'propagation/shop/web', basis: 'b' };
const report = { state: 'connecting', reason: 'Connecting', message: 'Connecting', registration: 'r' };
const results = (...each: unknown[]) => ({ type: 'results', member: 'paris', results: each });
const member = (fields: object) => ({ type: 'member', member: 'paris', report: { ...report, ...fields } });

/** Every message and field of release 4b8abca. */
const RELEASED = [
  results(result, {
    ...result,
    finding: { reason: 'DeletionHeld', message: 'Holding', quotesNothing: true },
    applied: false,
    feedback: { replicas: 2, address: null, ports: [{ port: 80 }] },
    unsure: true,
    copies: 3,
    heldDeletions: { copies: 3, since, scope: 'Owner', revision: 'abc', approved: true },
  }),
  ...['connecting', 'reachable', 'failing', 'unreachable'].map((state) => member({ state })),
  member({ clusterId: 'id', kubernetesVersion: 'v1.34.0', counts: { copies: 1, strays: 0, drained: false } }),
  member({ counts: { copies: 1, strays: 0, drained: true, held: { copies: 3, owners: 1, since } } }),
  { type: 'swept', member: 'paris', holders: ['propagation/shop/web'] },
  { type: 'reportAgain' },
];

test.each(RELEASED)('a $type message of the release is read whole, also with further fields', (sent) => {
  expect(message.parse(sent)).toEqual(sent);
  const extended = JSON.parse(JSON.stringify(sent).replaceAll('{"', '{"later":1,"'));
  expect(message.parse(extended)).toMatchObject(sent);
});

test('a reason that this release does not know is accepted', () => {
  const sent = results({ ...result, finding: { reason: 'OutsideWindow', message: '' } });
  expect(message.parse(sent)).toEqual(sent);
});

test.each([
  null,
  'results',
  {},
  { type: 'unknown' },
  { type: 'results', member: 'paris' },
  results(null),
  results({ ...result, finding: 'Applied' }),
  results({ ...result, feedback: [] }),
  { type: 'member', member: 'paris' },
  member({ counts: { copies: '1' } }),
  { type: 'swept', member: 'paris', holders: 3 },
])('%j is refused', (sent) => expect(message.safeParse(sent).success).toBe(false));
