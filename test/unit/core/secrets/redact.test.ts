import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { MAX_MESSAGE_LENGTH, redact, secretValuesOf } from '../../../../src/core/secrets/redact.js';

const base64 = (value) => Buffer.from(value).toString('base64');
const hex = (number, digits = 2) => number.toString(16).padStart(digits, '0');
const inner = (text) => JSON.stringify(text).slice(1, -1);
const bytes = (value) => [...Buffer.from(value)];

const FORMS: Record<string, (value: string) => string> = {
  plain: (value) => value,
  base64,
  JSON: inner,
  'JSON in JSON': (value) => inner(inner(value)),
  'JSON in ASCII': (value) => inner(value).replace(/[<>&\x7f-\uffff]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`),
  'Go %+q': (value) =>
    inner(value).replace(/\P{ASCII}/gu, (letter) =>
      letter.length > 1 ? `\\U${hex(letter.codePointAt(0), 8)}` : `\\u${hex(letter.charCodeAt(0), 4)}`,
    ),
  'Go byte escapes': (value) => bytes(value).reduce((text, byte) => `${text}\\x${hex(byte)}`, ''),
  'URL path': (value) => encodeURIComponent(value).replaceAll('%2B', '+'),
  'URL query': (value) => new URLSearchParams({ a: value }).toString().slice(2),
  hex: (value) => Buffer.from(value).toString('hex'),
  'spaced upper-case hex': (value) =>
    bytes(value)
      .map((byte) => hex(byte).toUpperCase())
      .join(' '),
  'Go %v': (value) => bytes(value).join(' '),
  'Go %#v': (value) =>
    bytes(value)
      .map((byte) => `0x${byte.toString(16)}`)
      .join(', '),
};

describe('secretValuesOf', () => {
  test('takes data and stringData of Secrets only, once each, however malformed', () => {
    const metadata = { name: 'a' };
    const values = secretValuesOf([
      { apiVersion: 'v1', kind: 'Secret', metadata, data: { a: 'YQ==', b: 'YQ==', c: '', d: null } },
      { apiVersion: 'v1', kind: 'Secret', metadata, data: 'loose', stringData: { pin: 1234, deep: { a: ['x'] } } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { a: 'open' } },
      { apiVersion: 'example.com/v1', kind: 'Secret', metadata, data: { a: 'open' } },
    ]);
    expect(values.sort()).toEqual(['1234', 'YQ==', 'loose', 'x']);
  });
});

describe.each(Object.entries(FORMS))('a value echoed as %s', (_, encode) => {
  const echoed = (text, value) =>
    [value, base64(value)].map((given) => redact(`denied: (${encode(text)}) sorry`, [given]));
  const removed = Array(2).fill('denied: ([redacted]) sorry');

  test.each(['pw', 'hunter2', 'p@ss "wörd"\\<1>+😀\n\tline two'])('is removed whole: %j', (value) => {
    expect(echoed(value, value)).toEqual(removed);
  });

  test('is removed in any part of 8 characters or more', async () => {
    const letters = fc.array(fc.constantFrom(...'AZqx079 +/%"\\<&\né€😀'), { minLength: 8, maxLength: 30 });
    await fc.assert(
      fc.property(letters, letters, letters, (before, part, after) => {
        const results = echoed(part.join(''), [...before, ...part, ...after].join(''));
        for (const result of results) expect(result).toMatch(/^denied: \(\[redacted\]=*\) sorry$/);
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});

describe('redact', () => {
  test.each([
    ['invalid value "val" for val_1', 'val', 'invalid value "[redacted]" for [redacted]_1'],
    ['port 8080 is not 80', '80', 'port 8080 is not [redacted]'],
    ['user admin is taken', 'admin\n', 'user [redacted] is taken'],
    ['xxcorrect-horsexx', 'correct-horse', 'xx[redacted]xx'],
    ['field is immutable', 'unrelated-value', 'field is immutable'],
    ['uid 6f31c2aa', '1', 'uid 6f31c2aa'],
    ['bad "!not base64!"', '!not base64!', 'bad "[redacted]"'],
  ])('%j without %j', (text, value, expected) => {
    expect(redact(text, [value])).toBe(expected);
    expect(redact(text, [base64(value)])).toBe(expected);
  });

  test.each(['u:', 'us:', 'usr:'])('finds a value inside the base64 of a longer text, after %j', (user) => {
    expect(redact(`Basic ${base64(`${user}correct-horse-battery`)}`, ['correct-horse-battery'])).toMatch(
      /^Basic \w{2,5}\[redacted\]=*$/,
    );
  });

  test('finds binary data whose invalid bytes were replaced', () => {
    const value = Buffer.from('ab\xffcd\xfeef\xfdgh', 'latin1');
    expect(redact(`bad (${value.toString()})`, [base64(value)])).toBe('bad ([redacted])');
  });

  test('finds a part of a value of several MiB', () => {
    const value = `${'filler '.repeat(300_000)}the-needle-in-it${'.'.repeat(1_000_000)}`;
    expect(redact('bad:needle-in', [base64(value)])).toBe('bad:[redacted]');
  });

  test.each(['ZQXJKVW', 'ZQXJKVWZQXJKVWYY'])('the cap leaves no half of %s', (value) => {
    for (let before = MAX_MESSAGE_LENGTH - 20; before < MAX_MESSAGE_LENGTH + 2; before++) {
      const result = redact(`${'.'.repeat(before)}${value}${'.'.repeat(5000)}`, [value]);
      expect(result).toMatch(/^[^A-Z]+…$/);
      expect(result.length).toBeLessThanOrEqual(MAX_MESSAGE_LENGTH);
    }
  });

  test('caps text that has no values, or that grows by redaction', () => {
    expect(redact('a'.repeat(2000), [])).toBe('a'.repeat(2000));
    expect(redact('a'.repeat(2001), [])).toBe(`${'a'.repeat(1999)}…`);
    expect(redact('x '.repeat(900), ['x'])).toHaveLength(2000);
    expect(redact('😀'.repeat(2000), []).isWellFormed()).toBe(true);
  });

  test('text that only looks escaped is left as it is', () => {
    const text = 'C:\\Users\\x \\Uffffffff \\ud800 100% %zz 999 0x \\';
    expect(redact(text, ['correct-horse'])).toBe(text);
  });
});
