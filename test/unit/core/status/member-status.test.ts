import { expect, test } from '@jest/globals';
import { memberStatusFrom } from '../../../../src/core/status/cluster-status.js';

const member = { name: 'paris', registered: true, labels: {}, values: {}, suspend: false, drain: false };
const report = { state: 'reachable', reason: 'Connected', message: 'It answers', clusterId: 'id', registration: '' };
const counts = { copies: 3, strays: 1, drained: false };
const held = { copies: 2, owners: 1, since: 'then' };
const statusOf = (change) =>
  memberStatusFrom({ member, generation: 2, report, duplicate: undefined, before: {}, now: 'now', ...change });

test.each([
  ['that answers', {}, ['Ready True Connected']],
  ['that is silent', { report: { ...report, state: 'unreachable', reason: 'TLSError' } }, ['Ready False TLSError']],
  ['registered twice', { duplicate: 'lima' }, ['Ready False Duplicate']],
  ['being drained', { member: { ...member, drain: true } }, ['Ready False Draining', 'Drained False Draining']],
  [
    'that is drained',
    { member: { ...member, drain: true }, report: { ...report, counts: { ...counts, drained: true } } },
    ['Ready False Drained', 'Drained True Drained'],
  ],
  [
    'with held deletions',
    { report: { ...report, counts: { ...counts, held } } },
    ['Ready True Connected', 'DeletionHeld True DeletionHeld'],
  ],
])('the conditions of a member %s', (_, change, expected) => {
  expect(statusOf(change).conditions?.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).toEqual(
    expected,
  );
});

test('a duplicate holds no cluster id', () => {
  expect(statusOf({}).clusterId).toBe('id');
  expect(statusOf({ duplicate: 'lima', before: { clusterId: 'id' } }).clusterId).toBeUndefined();
});

test('status stays as it is until the lane has counted again', () => {
  const before = statusOf({ report: { ...report, counts: { ...counts, held } } });
  expect(statusOf({ before, now: 'later' })).toEqual(before);
  expect(statusOf({ before, report: { ...report, counts } }).heldDeletions).toBeUndefined();
});
