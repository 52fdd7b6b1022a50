import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { STATE_OF_REASON } from '../../../../src/api/v1alpha1/status.js';
import { aggregate, asOriginalStatus, rowOf } from '../../../../src/core/status/aggregate.js';
import { capped } from '../../../../src/core/status/conditions.js';
import { memberStateOf } from '../../../../src/core/status/member-state.js';
import { owner, SEEDED } from '../../../support/model.js';

const app = owner('Propagation', { manifests: [] });
const wrapper = owner('MultiClusterSecret', { template: {} });
const rowsOf = (reasons) => reasons.map((reason, index) => rowOf(`m${index}`, { reason, message: reason }, 'rev'));
const statusOf = (rows, more = {}) =>
  aggregate({ owner: app, revision: 'rev', rows, previous: undefined, now: 'T1', ...more });
const readyOf = (status) => status.conditions.find(({ type }) => type === 'Ready');
const anyReasons = fc.array(fc.oneof(fc.constant('Applied'), fc.constantFrom(...Object.keys(STATE_OF_REASON))), {
  maxLength: 12,
});

describe('aggregation', () => {
  test.each([
    [[], undefined, 'Pending', 'False', 'NoClusters'],
    [['Applied', 'Applied'], undefined, 'Succeeded', 'True', 'Applied'],
    [['Applied', 'Progressing'], undefined, 'Pending', 'False', 'Progressing'],
    [['Progressing', 'Unreachable'], undefined, 'Pending', 'Unknown', 'Unreachable'],
    [['Unreachable', 'Conflict'], 1, 'Failed', 'False', 'Conflict'],
    [['Applied', 'Unreachable'], 1, 'Pending', 'True', 'Applied'],
    [['Applied', 'Unreachable'], '50%', 'Pending', 'True', 'Applied'],
    [['Applied', 'Unreachable'], '49%', 'Pending', 'Unknown', 'Unreachable'],
    [['Progressing', 'Unreachable'], 1, 'Pending', 'Unknown', 'Unreachable'],
  ])('%j, tolerating %s', (reasons, tolerateUnreachable, state, status, reason) => {
    const result = statusOf(rowsOf(reasons), { owner: { ...app, policy: { tolerateUnreachable } } });
    expect([result.state, readyOf(result).status, readyOf(result).reason]).toEqual([state, status, reason]);
  });

  test('state, summary and Ready follow from the members, in any order', async () => {
    const property = fc.property(anyReasons, (reasons) => {
      const status = statusOf(rowsOf(reasons), { owner: wrapper });
      const count = (state) => reasons.filter((reason) => STATE_OF_REASON[reason] === state).length;
      const [succeeded, pending, failed] = ['Succeeded', 'Pending', 'Failed'].map(count);
      expect(status.summary).toEqual({ total: reasons.length, succeeded, pending, failed });
      expect(status.state === 'Failed').toBe(failed > 0);
      expect(status.state === 'Succeeded').toBe(succeeded > 0 && succeeded === reasons.length);
      expect(readyOf(status).status === 'True').toBe(status.state === 'Succeeded');
      expect(readyOf(status).status === 'Unknown').toBe(failed === 0 && reasons.includes('Unreachable'));
      expect(new Set(status.conditions.map(({ type }) => type)).size).toBe(status.conditions.length);
      expect(statusOf(rowsOf(reasons).reverse(), { owner: wrapper })).toEqual(status);
    });
    await fc.assert(property, SEEDED);
  });

  test('the same rows later change nothing, also under the original CRDs', async () => {
    const property = fc.property(anyReasons, (reasons) => {
      const first = statusOf(rowsOf(reasons), { owner: wrapper });
      const again = (previous) => statusOf(rowsOf(reasons), { owner: wrapper, previous, now: 'T2' });
      expect(again(first)).toEqual(first);
      expect(asOriginalStatus(again(asOriginalStatus(first)))).toEqual(asOriginalStatus(first));
    });
    await fc.assert(property, SEEDED);
  });

  test('only the entry that changed gets a new time', () => {
    const status = statusOf(rowsOf(['Applied', 'Rejected']), {
      previous: statusOf(rowsOf(['Applied', 'Applied'])),
      now: 'T2',
    });
    expect(status.clusters.map(({ lastUpdateTime }) => lastUpdateTime)).toEqual(['T1', 'T2']);
  });

  test('1,000 failing members with long names, messages and feedback take under half of what etcd stores', () => {
    const finding = { reason: 'Rejected', message: '<ü>'.repeat(2000) };
    const rows = Array.from({ length: 1000 }, (_, index) =>
      rowOf(`${index}`.padEnd(63, 'x'), finding, 'rev', { a: 'x'.repeat(190) }),
    );
    expect(Buffer.byteLength(JSON.stringify(statusOf(rows)))).toBeLessThan(768 * 1024);
  });

  test('a capped message fits, is well formed, and stays as it is when capped again', async () => {
    const property = fc.property(
      fc.string({ unit: 'binary', maxLength: 300 }),
      fc.integer({ min: 40, max: 200 }),
      (text, bytes) => {
        const cut = capped(text, bytes);
        expect(Buffer.byteLength(JSON.stringify(cut)) - 2).toBeLessThanOrEqual(bytes);
        expect(cut.isWellFormed()).toBe(true);
        expect(capped(cut, bytes)).toBe(cut);
      },
    );
    await fc.assert(property, SEEDED);
  });
});

describe("one member's state", () => {
  const applied = { finding: { reason: 'Applied', message: 'done' }, applied: true };
  const down = { state: 'unreachable', reason: 'Unreachable', message: 'refused' };
  const previous = { name: 'paris', state: 'Succeeded', reason: 'Applied', message: 'done', revision: 'old' };
  const placed = {
    member: 'paris',
    action: { kind: 'deliver' },
    placed: true,
    involved: true,
    revision: 'new',
    previous,
  };
  const leaving = { ...placed, action: { kind: 'absent' }, placed: false, deleting: true };
  const terminating = { finding: { reason: 'Deleting', message: 'finalizers' } };

  test.each([
    ['a result', { ...placed, result: applied }, { reason: 'Applied', revision: 'new' }, []],
    ['no result for this revision', placed, { reason: 'Progressing', revision: 'old' }, ['awaited']],
    ['no result yet after a restart', { ...placed, previousHolds: true }, { reason: 'Applied' }, []],
    [
      'a success on an unreachable member',
      { ...placed, result: applied, reachability: down },
      { reason: 'Unreachable' },
      [],
    ],
    ['a duplicate', { ...placed, duplicateOf: 'first' }, { reason: 'UnknownCluster' }, []],
    ['removal under way', leaving, { reason: 'Deleting' }, ['awaited', 'leaving']],
    ['removal done', { ...leaving, result: {} }, undefined, []],
    ['removal done, but a kind could not be listed', { ...leaving, result: { unsure: true } }, undefined, ['owed']],
    ['removal from an unreachable member', { ...leaving, reachability: down }, { reason: 'Unreachable' }, ['leaving']],
    ['the same, past the timeout', { ...leaving, reachability: down, overdue: true }, undefined, ['owed']],
    [
      'a copy with finalizers, past the timeout',
      { ...leaving, result: terminating, overdue: true },
      { reason: 'Deleting' },
      ['leaving'],
    ],
    ['a member that was never given a copy', { ...leaving, involved: false, reachability: down }, undefined, []],
    [
      'one that cannot be asked',
      { ...leaving, involved: false, unchecked: true, reachability: down },
      undefined,
      ['owed'],
    ],
  ])('%s', (_, evidence, row, flags) => {
    const state = memberStateOf(evidence);
    expect(state.row).toEqual(row && expect.objectContaining(row));
    expect(['awaited', 'leaving', 'owed'].filter((flag) => state[flag])).toEqual(flags);
  });
});
