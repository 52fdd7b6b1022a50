import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { RateLimiter, rateLimiterPerKey } from '../../../src/workqueue/rate-limiter.js';

const setClock = (ms: number) => jest.spyOn(performance, 'now').mockReturnValue(ms);
beforeEach(() => void setClock(0));
afterEach(() => void jest.restoreAllMocks());

test('a rate allows a burst, refills with time, and saves up no more than a burst', () => {
  const limiterOf = rateLimiterPerKey(2, 3);
  const allowedAt = (now: number, key = 'a') => {
    setClock(now);
    return [1, 2, 3, 4, 5].filter(() => limiterOf(key).tryAccept()).length;
  };
  expect([allowedAt(0), allowedAt(0, 'b'), allowedAt(100), allowedAt(1100), allowedAt(60_000)]).toEqual([
    3, 3, 0, 2, 3,
  ]);
});

test('reservations past the burst are spaced at the rate', () => {
  const limiter = new RateLimiter(10, 2);
  const delaysAt = (now: number, length: number) => (setClock(now), Array.from({ length }, () => limiter.reserve()));
  expect(delaysAt(0, 4)).toEqual([0, 0, 100, 200]);
  expect(delaysAt(100, 1)).toEqual([200]);
  expect(delaysAt(60_000, 3)).toEqual([0, 0, 100]);
});

test('a flood of keys evicts an idle key, and not one that is in use', () => {
  const limiterOf = rateLimiterPerKey(1, 1);
  for (const key of ['idle', 'busy']) limiterOf(key).tryAccept();
  for (let n = 0; n < 10_000; n++) for (const key of [`key-${n}`, 'busy']) limiterOf(key).tryAccept();
  expect([limiterOf('idle').tryAccept(), limiterOf('busy').tryAccept()]).toEqual([true, false]);
});
