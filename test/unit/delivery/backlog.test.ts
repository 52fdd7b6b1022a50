import { afterEach, expect, jest, test } from '@jest/globals';
import { Backlog } from '../../../src/delivery/lane/backlog.js';

afterEach(() => void jest.restoreAllMocks());

test('a lost retry is queued again, though another job for its owner has run meanwhile', () => {
  const clock = jest.spyOn(performance, 'now').mockReturnValue(0);
  const added = [];
  const add = (_, key) => added.push(key);
  const backlog = new Backlog({ add, addIfIdle: add }, 'paris');
  backlog.defer('owner', 500);
  backlog.defer('owner');
  backlog.started('owner');

  clock.mockReturnValue(3000);
  backlog.replaceLost();
  expect(added).toHaveLength(3);
});
