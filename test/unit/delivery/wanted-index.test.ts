import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { CHART_PENDING } from '../../../src/core/source/templates.js';
import { WantedIndex } from '../../../src/delivery/cache/wanted-index.js';
import { SEEDED } from '../../support/model.js';

const FAILED = { reason: 'RenderFailed', message: 'broken' };
const wanting = (...keys) => ({ wanted: keys.map((key) => ({ key })), unserved: [], inPlace: [] });

function indexOf(keysByOwner) {
  const index = new WantedIndex();
  for (const [owner, keys] of Object.entries(keysByOwner)) index.setRendered(owner, wanting(...keys), []);
  return index;
}

test('a copy is dropped once its last user has let go of it', () => {
  const index = indexOf({ b: ['x', 'y'], a: ['x'] });
  expect(index.ownersOf('x')).toEqual(['a', 'b']);
  index.setRendered('b', wanting(), []);
  expect([index.isDropped('b', 'x'), index.isDropped('b', 'y')]).toEqual([false, true]);
  index.withdraw('a');
  expect([index.ownersOf('x'), index.isDropped('b', 'x')]).toEqual([[], true]);
});

test('an owner that has changed drops nothing until it is rendered', () => {
  const index = indexOf({ a: [] });
  index.invalidate('a');
  index.invalidate('a');
  expect([index.outdatedOwners(), index.changesOf('a'), index.isDropped('a', 'x')]).toEqual([['a'], 2, false]);
  index.setRendered('a', wanting(), []);
  expect([index.outdatedOwners(), index.isUnrendered('a'), index.isDropped('a', 'x')]).toEqual([[], false, true]);
});

test('a failed render gives up nothing, and wants what the owner carries by name', () => {
  const index = indexOf({ a: ['x'] });
  index.setRendered('a', FAILED, ['carried']);
  expect([index.ownersOf('x'), index.ownersOf('carried')]).toEqual([['a'], ['a']]);
  expect([index.keeps('a', 'unknown'), index.isUnrendered('a')]).toEqual([true, false]);
});

test('an owner whose chart is pending counts as not rendered, and is not rendered again for each removal', () => {
  const index = indexOf({ a: ['x'] });
  index.invalidate('a');
  index.setRendered('a', CHART_PENDING, []);
  expect([index.isUnrendered('a'), index.outdatedOwners()]).toEqual([true, []]);
});

test.each([
  ['a hook', { hooks: [{ key: 'x' }] }, false],
  ['an object that is in place', { inPlace: [{ key: 'x' }] }, false],
  ['a spared copy', { spared: ['x'] }, false],
  ['any copy, while a kind is not served', { unserved: [{}] }, true],
])('%s is kept without being wanted', (_, more, keepsOthers) => {
  const index = new WantedIndex();
  index.setRendered('a', { ...wanting(), ...more }, []);
  expect([index.ownersOf('x'), index.keeps('a', 'x'), index.keeps('a', 'y')]).toEqual([[], true, keepsOthers]);
});

test('the other users of a copy hear when one comes or goes, and not when it stays', () => {
  const index = indexOf({ a: ['x'], c: ['z'] });
  const heard = [];
  index.on('shared', (owner) => heard.push(owner));
  index.setRendered('b', wanting('x'), []);
  index.setRendered('b', wanting('x', 'y'), []);
  index.withdraw('b');
  expect(heard).toEqual(['a', 'a']);
});

test('after any renders, the users of a copy are those whose last good render has it', async () => {
  const keys = ['x', 'y', 'z'];
  const step = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.option(fc.subarray(keys)));
  const property = fc.property(fc.array(step), (steps) => {
    const index = new WantedIndex();
    for (const [owner, wanted] of steps) index.setRendered(owner, wanted ? wanting(...wanted) : FAILED, []);
    const last = [...new Map(steps.filter(([, wanted]) => wanted))];
    for (const key of keys)
      expect(index.ownersOf(key)).toEqual(
        last.flatMap(([owner, wanted]) => (wanted.includes(key) ? owner : [])).sort(),
      );
  });
  await fc.assert(property, SEEDED);
});
