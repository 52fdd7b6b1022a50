import { expect, test } from '@jest/globals';
import { connectionIdOf } from '../../../src/clusters/registry.js';
import type { MemberReport } from '../../../src/core/status/reports.js';
import { LaneReports } from '../../../src/leader/lane-reports.js';

type State = MemberReport['state'];
const report = (state: State, registration = 'uid') => ({ state, reason: state, message: state, registration });

test.each<[State, string, State]>([
  ['connecting', 'uid', 'unreachable'],
  ['failing', 'uid', 'unreachable'],
  ['reachable', 'uid', 'reachable'],
  ['connecting', 'another-uid', 'connecting'],
])('an unreachable member whose lane moves and reports %s for %s is %s', (state, registration, expected) => {
  const ledger = new LaneReports(30_000);
  ledger.takeReport('paris', report('unreachable'));
  ledger.takeReport('paris', report(state, registration));
  expect(ledger.lane('paris').report?.state).toBe(expected);
});

test('a report does not speak for a member that has since been pointed at another kubeconfig Secret', () => {
  const using = (name: string): any => ({
    member: { name: 'paris' },
    metadata: { uid: 'uid' },
    spec: { kubeconfigSecretRef: { name } },
  });
  const ledger = new LaneReports(30_000);
  ledger.takeReport('paris', report('reachable', connectionIdOf(using('old'))));
  expect(ledger.reportOf(using('old'))?.state).toBe('reachable');
  expect(ledger.reportOf(using('new'))).toBeUndefined();
});
