import { afterEach, expect, jest, test } from '@jest/globals';
import { eventually } from '../../../src/demo/wait.js';
import { EventEmitter } from '../../../src/telemetry/events.js';
import { log } from '../../../src/telemetry/log.js';

afterEach(() => void jest.restoreAllMocks());

test('a listener that throws is logged, and every listener still gets every event', async () => {
  const logged = jest.spyOn(log, 'error').mockImplementation(() => undefined);
  const seen: string[] = [];
  const emitter = new EventEmitter<{ change: [string]; other: [] }>()
    .on('change', (key) => {
      throw new Error(`no ${key}`);
    })
    .on('change', (key) => seen.push(`last ${key}`))
    .prependListener('change', (key) => seen.push(`first ${key}`))
    .on('other', () => seen.push('other'));

  emitter.emit('change', 'a');
  emitter.emit('change', 'b');

  expect(seen).toEqual(['first a', 'last a', 'first b', 'last b']);
  await eventually(() => logged.mock.calls.length >= 2);
  expect(logged.mock.calls).toEqual([
    [{ event: 'change' }, 'A listener failed: no a'],
    [{ event: 'change' }, 'A listener failed: no b'],
  ]);
});
