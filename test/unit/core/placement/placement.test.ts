import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { cycleFrom } from '../../../../src/core/placement/dependencies.js';
import { assignLanes } from '../../../../src/core/placement/lanes.js';
import { chooses, desiredActionOf } from '../../../../src/core/placement/placement.js';
import { invalidLabelIn, matches, selectorText } from '../../../../src/core/placement/selector.js';
import { anyLabels, anySelector, member, owner, SEEDED } from '../../../support/model.js';

const expression = (operator, values?) => ({ matchExpressions: [{ key: 'env', operator, values }] });

describe('selectors', () => {
  test.each([
    [{}, {}, true, ''],
    [{ matchLabels: { env: 'prod' } }, { env: 'prod', x: 'y' }, true, 'env=prod'],
    [{ matchLabels: { env: '' } }, {}, false, 'env='],
    [expression('In', ['a', 'b']), { env: 'b' }, true, 'env in (a,b)'],
    [expression('In', ['a']), {}, false, 'env in (a)'],
    [expression('NotIn', ['a']), {}, true, 'env notin (a)'],
    [expression('NotIn', ['a']), { env: 'a' }, false, 'env notin (a)'],
    [expression('Exists'), { env: '' }, true, 'env'],
    [expression('DoesNotExist'), { env: '' }, false, '!env'],
    [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, {}, false, 'constructor'],
  ])('%j on %j', (selector, labels, matched, text) => {
    expect(matches(selector, labels)).toBe(matched);
    expect(selectorText(selector)).toBe(text);
    expect(invalidLabelIn(selector)).toBeUndefined();
  });

  test('text that would change the meaning of a query is not a label', () => {
    expect(invalidLabelIn({ matchLabels: { env: 'a,other' } })).toBe('a,other');
    expect(invalidLabelIn({ matchLabels: { 'a b': 'c' } })).toBe('a b');
  });

  test('a joined selector matches what both parts match', async () => {
    const property = fc.property(anySelector, anySelector, anyLabels, (a, b, labels) => {
      const asExpressions = Object.entries(b.matchLabels ?? {}).map(([key, v]) => ({
        key,
        operator: 'In',
        values: [v],
      }));
      const matchExpressions = [...(a.matchExpressions ?? []), ...(b.matchExpressions ?? []), ...asExpressions];
      expect(matches({ ...a, matchExpressions }, labels)).toBe(matches(a, labels) && matches(b, labels));
    });
    await fc.assert(property, SEEDED);
  });
});

describe('placement', () => {
  const names = fc.subarray(['paris', 'tokyo', 'local']);

  test('is the union of the names and the selector', async () => {
    const property = fc.property(names, anySelector, anyLabels, (listed, selector, labels) => {
      const paris = member('paris', { labels });
      const parts = [chooses({ names: listed }, paris), chooses({ names: [], selector }, paris)];
      expect(parts).toEqual([listed.includes('paris'), matches(selector, labels)]);
      expect(chooses({ names: listed, selector }, paris)).toBe(parts[0] || parts[1]);
    });
    await fc.assert(property, SEEDED);
  });

  test('no selector reaches the hub until it is registered', async () => {
    const property = fc.property(names, anySelector, (listed, selector) => {
      expect(chooses({ names: listed, selector }, member('local', { registered: false }))).toBe(
        listed.includes('local'),
      );
    });
    await fc.assert(property, SEEDED);
  });

  const secret = owner('MultiClusterSecret', { template: {} });
  const ready = { hubNamespaceLabels: { team: 'shop' }, prepared: true, uninstalling: false };
  const onlyOps = { allowedHubNamespaces: { matchLabels: { team: 'ops' } } };

  test.each([
    ['placed', {}, {}, {}, 'deliver', undefined],
    ['not placed', {}, { name: 'tokyo' }, {}, 'absent', undefined],
    ['drained', {}, { drain: true }, {}, 'absent', undefined],
    ['deleting while suspended', { deleting: true, suspend: true }, {}, {}, 'absent', undefined],
    ['suspended and no longer placed', { suspend: true }, { name: 'tokyo' }, {}, 'hold', 'Suspended'],
    ['deleting on a suspended member', { deleting: true }, { suspend: true }, {}, 'hold', 'Suspended'],
    ['not allowed', {}, onlyOps, {}, 'hold', 'NotAllowed'],
    ['cluster-scoped, so always allowed', { namespace: undefined }, onlyOps, {}, 'deliver', undefined],
    ['namespace not seen yet', {}, onlyOps, { hubNamespaceLabels: undefined }, 'hold', undefined],
    ['no finalizer yet', {}, {}, { prepared: false }, 'hold', undefined],
  ])('%s', (_, ownerFields, memberFields, circumstances, kind, reason) => {
    const answer = desiredActionOf({ owner: { ...secret, ...ownerFields } }, member('paris', memberFields), {
      ...ready,
      ...circumstances,
    });
    expect([answer.kind, answer.finding?.reason]).toEqual([kind, reason]);
  });

  test('a broken spec, a suspension or an uninstall never reads as absent', async () => {
    const flags = fc.record({
      deleting: fc.boolean(),
      suspend: fc.boolean(),
      broken: fc.boolean(),
      uninstalling: fc.boolean(),
    });
    const property = fc.property(flags, names, fc.boolean(), ({ broken, uninstalling, ...rest }, listed, drain) => {
      const problem = broken ? { reason: 'RenderFailed', message: 'broken' } : undefined;
      const subject = { ...secret, ...rest, problem, placement: { names: listed } };
      const { kind } = desiredActionOf({ owner: subject }, member('paris', { drain }), { ...ready, uninstalling });
      const left = !broken && !rest.suspend && (drain || !listed.includes('paris'));
      expect(kind === 'absent').toBe(!uninstalling && (rest.deleting || left));
    });
    await fc.assert(property, SEEDED);
  });
});

describe('dependency cycles', () => {
  test.each([
    [{ a: ['a'] }, ['a', 'a']],
    [{ a: ['b'], b: ['c'], c: ['a'] }, ['a', 'b', 'c', 'a']],
    [{ a: ['b', 'c'], b: ['d'], c: ['d'] }, undefined],
    [{ a: ['b'], b: ['c'], c: ['b'] }, undefined],
  ])('%j', (graph, cycle) => expect(cycleFrom('a', (key) => graph[key] ?? [])).toEqual(cycle));
});

describe('lanes', () => {
  test('each has one replica, none has more than its share, and order does not matter', async () => {
    const some = (minLength, maxLength) => fc.uniqueArray(fc.string({ minLength: 1 }), { minLength, maxLength });
    const property = fc.property(some(0, 30), some(1, 5), (lanes, replicas) => {
      const assignment = assignLanes(lanes, replicas);
      expect([...assignment.keys()].sort()).toEqual(lanes.toSorted());
      expect(assignLanes(lanes.toReversed(), replicas.toReversed())).toEqual(assignment);
      for (const held of Map.groupBy(assignment.values(), (replica) => replica).values()) {
        expect(held.length).toBeLessThanOrEqual(Math.ceil(lanes.length / replicas.length));
      }
    });
    await fc.assert(property, SEEDED);
  });

  test('most stay in place when a member joins', () => {
    const lanes = Array.from({ length: 200 }, (_, index) => `member-${index}`);
    const [before, after] = [lanes, [...lanes, 'a-new-one']].map((names) => assignLanes(names, ['a', 'b', 'c']));
    expect(lanes.filter((lane) => before.get(lane) !== after.get(lane)).length).toBeLessThan(10);
  });
});
