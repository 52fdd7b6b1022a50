import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { evaluate, EXPRESSION_LIMITS, ExpressionError } from '../../../../src/core/cel/expression.js';

const cluster = {
  name: 'paris',
  labels: { env: 'prod', 'example.com/tier': 'gold' },
  values: { replicas: 3, ratio: 0.5, zones: ['a', 'b'], ports: [{ port: 80 }, { port: 443 }], unset: null },
};

function faultOf(expression, variables: any = { cluster }) {
  try {
    evaluate(expression, variables);
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
  throw new Error(`${expression} did not fail`);
}

describe('evaluate', () => {
  test.each<[string, unknown]>([
    ['cluster.values.replicas + 1', 4],
    ['cluster.values.replicas / 2', 1],
    ['-cluster.values.replicas', -3],
    ['cluster.values.replicas == 3', true],
    ['cluster.values.replicas == 3.0', true],
    ['cluster.values.replicas == "3"', false],
    ['cluster.values.ratio * 3.0', 1.5],
    ['[2.0][0] / 4.0', 0.5],
    ['type(cluster.values.ports[0].port) == int', true],
    ['cluster.labels["example.com/tier"]', 'gold'],
    ['cluster.values.ports', [{ port: 80 }, { port: 443 }]],
    ['cluster.values.ports == [{"port": 80}, {"port": 443}]', true],
    ['{"a": 1} == {"b": 1}', false],
    ['cluster.values.unset == null && cluster.values != null', true],
    ['cluster.values.zones + [1]', ['a', 'b', 1]],
    ['["env" in cluster.labels, "c" in cluster.values.zones, 2 in [1, 2]]', [true, false, true]],
    ['[has(cluster.labels.env), has(cluster.labels.other), has(cluster.values.ports[0].port)]', [true, false, true]],
    ['has(cluster.?other.deeper)', false],
    ['cluster.values.?other.deeper.orValue(7)', 7],
    ['cluster.labels[?"env"].orValue("dev")', 'prod'],
    ['cluster.values.zones[?5].or(optional.of("z")).value()', 'z'],
    ['cluster.?name.hasValue() && !optional.none().hasValue()', true],
    ['cluster.?name == optional.of("paris")', true],
    ['cluster.other == 1 || true', true],
    ['cluster.other == 1 && false', false],
    ['cluster.name == "paris" ? 9 : cluster.other', 9],
    ['cluster.values.ports.map(p, p.port + 1)', [81, 444]],
    ['cluster.values.ports.map(p, p.port > 80, p.port)', [443]],
    ['cluster.labels.filter(key, key.contains("/"))', ['example.com/tier']],
    ['[[1, 2].all(n, n > 1), [1, 2].exists(n, n > 1), [1, 2].exists_one(n, n > 0)]', [false, true, false]],
    ['[{}, {"a": 1}].exists(m, m.a == 1)', true],
    ['cel.bind(n, cluster.values.replicas, n * n)', 9],
    ['[size(cluster.labels), cluster.values.zones.size(), size("né😀")]', [2, 2, 3]],
    ['cluster.name.upperAscii().substring(0, 3) + string(1)', 'PAR1'],
    ['"a.b.c".split(".").join("-")', 'a-b-c'],
    ['["a.b.c".replace(".", "$&"), "a.b.c".replace(".", "", 1)]', ['a$&b$&c', 'ab.c']],
    ['[" a ".trim(), "abc".charAt(1), "abc".indexOf("c"), "abc".startsWith("ab")]', ['a', 'b', 2, true]],
    ['[cluster.name.matches("(?i)^PAR"), matches(cluster.name, "^[[:digit:]]+$")]', [true, false]],
    ['cluster.name.matches("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")', true],
    ['[bytes("hi"), bytes("hi").base64(), 2u, int("12")]', ['aGk=', 'aGk=', 2, 12]],
    ['timestamp("2030-01-01T00:00:00Z") + duration("90m")', '2030-01-01T01:30:00Z'],
    ['{1: duration("1m")}', { 1: '60s' }],
  ])('%s', (expression, expected) => {
    expect(evaluate(expression, { cluster })).toEqual(expected);
  });

  test.each([
    ['', 'syntax', 'syntax error'],
    ['1 +\n', 'syntax', 'syntax error at character'],
    ['cluster.name.shout()', 'syntax', 'no function shout()'],
    ['has(cluster)', 'syntax', 'has() takes one field'],
    ['cluster.values.domain', 'missing', 'no such key: cluster.values.domain'],
    ['(cluster.labels)["a b"]', 'missing', 'no such key: cluster.labels["a b"]'],
    ['cluster.values.zones[2]', 'missing', 'cluster.values.zones[2]'],
    ['cluster.values.unset.deeper', 'missing', 'unset.deeper'],
    ['has(cluster.other.deeper)', 'missing', 'cluster.other'],
    ['cluster.other == 1 || false', 'missing', 'cluster.other'],
    ['cluster.?other', 'missing', 'orValue()'],
    ['clutser.name', 'evaluation', 'no variable clutser'],
    ['cluster.name + 1', 'evaluation', 'string + int'],
    ['cluster.name ? 1 : 2', 'evaluation', 'neither true nor false'],
    ['1 / 0', 'evaluation', 'division by zero'],
    ['1.0 / 0.0', 'evaluation', 'not a finite number'],
    ['9007199254740993', 'evaluation', 'too large for JSON'],
    ['9223372036854775807 + 1', 'evaluation', 'overflow'],
    ['int', 'evaluation', 'a type'],
    ['"a".matches("(a)\\\\1")', 'evaluation', 'not valid RE2'],
  ])('%j fails as %s', (expression, kind, message) => {
    expect(faultOf(expression)).toMatchObject({ kind, message: expect.stringContaining(message) });
    expect(faultOf(expression).message).not.toContain('\n');
  });

  test.each([
    'cluster[text]',
    '[1][number]',
    'bool(text)',
    'int(text)',
    'duration(text)',
    'timestamp(text)',
    'timestamp(0).getHours(text)',
    '"a".matches(text)',
    'number * number * number',
    'text.substring(number)',
  ])('the error of %s quotes no value', (expression) => {
    expect(faultOf(expression, { cluster, text: 'hunter2(', number: 987654321 }).message).not.toMatch(/hunter|\d{5}/);
  });

  test('no prototype is in reach, and own fields of such names are plain data', () => {
    for (const name of ['constructor', '__proto__', 'toString']) {
      expect(faultOf(`cluster["${name}"]`).kind).toBe('missing');
      expect(faultOf(`cluster.values.zones["${name}"]`).kind).toBe('evaluation');
      expect(faultOf(name)).toBeInstanceOf(ExpressionError);
      expect(evaluate(`"${name}" in cluster`, { cluster })).toBe(false);
      expect(evaluate(`data["${name}"]`, { data: { [name]: 1 } })).toBe(1);
      expect(JSON.stringify(evaluate(`{"${name}": {"a": 1}}`, {}))).toBe(`{"${name}":{"a":1}}`);
    }
  });

  test('reads only the fields that it needs', () => {
    const object = {
      status: { ready: 1 },
      get spec() {
        throw new Error('spec was read');
      },
    };
    expect(evaluate('object.status.ready == 1', { object })).toBe(true);
  });

  test('any JSON value comes back as it went in, and equals itself', async () => {
    await fc.assert(
      fc.property(fc.json(), (json) => {
        const variables = { a: JSON.parse(json), b: JSON.parse(json) };
        expect(JSON.stringify(evaluate('[a, a == b]', variables))).toBe(JSON.stringify([variables.a, true]));
      }),
      { seed: 1 },
    );
  });

  test('any mix of operations gives JSON or an ExpressionError', async () => {
    const leaves = ['cluster', 'cluster.values.zones', 'cluster.?a', 'null', '1', '2u', '0.5', '"a"', 'b"a"', 'int'];
    const operators = ['+', '-', '/', '==', '<', 'in', '||'];
    const functions = ['size', 'string', 'int', 'type', 'dyn', 'timestamp', 'duration', '-', '!', 'optional.of'];
    const methods = ['join', 'split', 'matches', 'orValue', 'or', 'charAt', 'getHours', 'indexOf'];
    const { term } = fc.letrec<{ term: string }>((tie) => {
      const pair = (names, write) => fc.tuple(tie('term'), fc.constantFrom(...names), tie('term')).map(write);
      return {
        term: fc.oneof(
          { maxDepth: 2 },
          fc.constantFrom(...leaves),
          pair(operators, ([a, operator, b]) => `(${a} ${operator} ${b})`),
          pair(functions, ([a, name]) => `${name}(${a})`),
          pair(methods, ([a, name, b]) => `(${a}).${name}(${b})`),
          pair([''], ([a, , b]) => `{${a}: ${b}}[${b}]`),
        ) as fc.Arbitrary<string>,
      };
    });
    await fc.assert(
      fc.property(term, (expression) => {
        let result;
        try {
          result = evaluate(expression, { cluster });
        } catch (error) {
          return error instanceof ExpressionError;
        }
        expect(JSON.parse(JSON.stringify(result))).toEqual(result);
      }),
      { seed: 2, numRuns: 2000 },
    );
  });
});

describe('limits', () => {
  const variables = {
    list: Array.from({ length: 1000 }, (_, index) => index),
    text: 'a'.repeat(1024 * 1024),
    deep: JSON.parse(`${'{"a":'.repeat(300)}1${'}'.repeat(300)}`),
  };
  const often = (body) => `list.all(x, list.all(y, ${body}))`;

  test.each([
    ['length', `"${'a'.repeat(EXPRESSION_LIMITS.length)}"`],
    ['nested brackets', `${'('.repeat(100)}1${')'.repeat(100)}`],
    ['a long chain', `${'!'.repeat(1000)}true`],
    ['nested comprehensions', often('x + y >= 0')],
    ['a limit behind ||', `${often('true')} || true`],
    ['absorbed errors', 'list.all(x, [1, 2, 3].all(y, deep.absent || true))'],
    ['string doubling', `size(["a"]${'.map(x, x + x)'.repeat(40)}[0])`],
    ['list doubling', `size([[1]]${'.map(x, x + x)'.repeat(40)}[0])`],
    ['doubling by sharing', `[1]${'.map(x, [x, x])'.repeat(40)}`],
    ['comparing shared lists', `cel.bind(v, [1]${'.map(x, [x, x])'.repeat(40)}, v == v)`],
    ['replace', 'size("aaaaaaaaaaaaaaaaaaaaaaaa".replace("a", text))'],
    ['join', 'size(list.map(x, "").join(text))'],
    ['split', 'size(text.split(""))'],
    ['search', 'text.lastIndexOf(text.substring(0, 5000) + "b")'],
    ['time zones', 'list.all(x, timestamp(0).getHours("UTC") == 0)'],
    ['a long pattern', `"a".matches("${'a'.repeat(513)}")`],
    ['a pattern that expands', `"a".matches("(${'a?'.repeat(200)}){1000}")`],
    ['wide ranges without case', `"a".matches("(?i)${'[B-𞤀]'.repeat(30)}")`],
    ['a large result', '[text, text, text, text]'],
    ['a deep result', 'deep'],
  ])('refuses %s', (_, expression) => {
    expect(faultOf(expression, variables).kind).toBe('limit');
  });

  test('a pattern that would backtrack without end just gives its answer', () => {
    expect(evaluate('text.matches("^(a+)+$")', { text: `${'a'.repeat(1000)}!` })).toBe(false);
  });

  test('large honest work fits', () => {
    expect(evaluate('list.filter(n, n % 2 == 0).map(n, "host-" + string(n)).size()', variables)).toBe(500);
    expect(evaluate('text.replace("b", "c") + "!"', variables)).toHaveLength(1024 * 1024 + 1);
  });

  test('answers stay right when there are more expressions than the cache holds', () => {
    for (let n = 0; n < 1200; n++) expect(evaluate(`${n % 600} + 1`, {})).toBe((n % 600) + 1);
  });
});
