import { expect, test } from '@jest/globals';
import { afterDrift, afterRepair, backoffLeft, quietLeft } from '../../../../src/core/drift/contest.js';
import { inventoryEntry, stateIn, updatedInventory } from '../../../../src/core/apply/inventory.js';
import { endingOf, endingWhenGone } from '../../../../src/core/apply/run-once.js';

const contest = { message: 'm', stakes: 's' };

/** Repairs a copy as soon as it may, and has each repair undone so many seconds later. */
function fight(...seconds: number[]) {
  let now = 0;
  let repairs = afterRepair(undefined, now);
  const waits: number[] = [];
  for (const lasts of seconds) {
    now += lasts * 1000;
    // One edit can be seen by several syncs.
    const seen = afterDrift(afterDrift(repairs, contest, now), contest, now);
    waits.push(backoffLeft(seen, now) / 1000);
    repairs = afterRepair(seen, (now += backoffLeft(seen, now)));
  }
  return { repairs, waits, now };
}

test.each([
  ['four repairs undone', [0, 0, 0, 0], false],
  ['five, each just in time', [29, 29, 29, 29, 29], true],
  ['nine, with one that lasted among them', [0, 0, 0, 0, 30, 0, 0, 0, 0], false],
  ['five, and then one that lasted under two minutes', [0, 0, 0, 0, 0, 119], true],
  ['five, and then one that lasted two minutes', [0, 0, 0, 0, 0, 120], false],
])('%s: contested is %p', (_, seconds, isContested) => {
  expect(fight(...seconds).repairs.contest !== undefined).toBe(isContested);
});

test('repairs go on, with a backoff of up to a minute', () => {
  expect(fight(...Array(12).fill(0)).waits).toEqual([0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60]);
});

test('a contest clears two minutes after the last repair', () => {
  const { repairs, now } = fight(0, 0, 0, 0, 0);
  expect([0, 119_000, 120_000].map((later) => quietLeft(repairs, now + later))).toEqual([120_000, 1000, 0]);
});

const object = (apiVersion: string, kind: string, spec: object, status = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'x' },
  spec,
  status,
});
const condition = (type: string) => ({ conditions: [{ type, status: 'True' }] });
const ttl = { ttlSecondsAfterFinished: 0 };

test.each([
  ['a complete Job with a TTL', object('batch/v1', 'Job', ttl, condition('Complete')), 'succeeded'],
  ['a failed one', object('batch/v1', 'Job', ttl, condition('Failed')), 'failed'],
  ['a running one', object('batch/v1', 'Job', ttl), undefined],
  ['a complete Job that is meant to stay', object('batch/v1', 'Job', {}, condition('Complete')), undefined],
  ['a Pod that has succeeded', object('v1', 'Pod', {}, { phase: 'Succeeded' }), 'succeeded'],
  ['an evicted Pod', object('v1', 'Pod', {}, { phase: 'Failed' }), undefined],
  [
    'a Workflow with a TTL',
    object('argoproj.io/v1alpha1', 'Workflow', { ttlStrategy: {} }, { phase: 'Error' }),
    'failed',
  ],
])('the ending of %s', (_, live, ending) => expect(endingOf(live)).toBe(ending));

test('only an object with a TTL is taken to have finished while nobody watched', () => {
  const [job, pod] = [object('batch/v1', 'Job', ttl), object('v1', 'Pod', {})];
  expect([endingWhenGone(job), endingWhenGone(pod), endingWhenGone(job, 'interrupted')]).toEqual([
    'succeeded',
    undefined,
    undefined,
  ]);
});

test('an inventory holds wanted copies by their content, and is absent when it is empty', () => {
  const news = new Map([
    ['a', inventoryEntry('11111111', 'failed')],
    ['b', inventoryEntry('22222222', 'delivered')],
    ['c', null],
  ]);
  const inventory = updatedInventory(undefined, ['a', 'b', 'c'], news);
  expect([
    stateIn(inventory, 'a', '11111111'),
    stateIn(inventory, 'a', '22222222'),
    stateIn(inventory, 'c', '11111111'),
  ]).toEqual(['failed', undefined, undefined]);
  const later = updatedInventory(inventory, ['b'], new Map());
  expect([stateIn(later, 'a', '11111111'), stateIn(later, 'b', '22222222')]).toEqual([undefined, 'delivered']);
  expect(updatedInventory(later, ['b'], new Map([['b', null]]))).toBeUndefined();
});
