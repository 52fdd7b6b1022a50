import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { ExpressionError } from '../../../../src/core/cel/expression.js';
import { substitute } from '../../../../src/core/render/substitute.js';

const variables = { name: 'paris', replicas: 3, zones: ['a'], trap: '${{ 1 + 1 }}', text: 'a'.repeat(1024 * 1024) };
const loud = { quiet: false };

function faultOf(value, options = loud) {
  try {
    substitute(value, variables, options);
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
  throw new Error('it did not fail');
}

test.each<[string, unknown]>([
  ['${{ replicas + 1 }}', 4],
  ['${{zones}}', ['a']],
  ['${{ null }}', null],
  ['${{ string(replicas) }}', '3'],
  [' ${{ replicas }}', ' 3'],
  ['${{ replicas }}${{ replicas }}', '33'],
  ['${{ name }}-${{ replicas > 1 }}\n', 'paris-true\n'],
  ['${{\n  name\n}}', 'paris'],
  ["${{ {'a': {'b': 1}} }}", { a: { b: 1 } }],
  ["${{{'a':{}}}}", { a: {} }],
  ['{"n":${{ replicas }}}', '{"n":3}'],
  ['${{ "}}" + \'}}\' }}', '}}}}'],
  ['${{ "\\"}}" }}', '"}}'],
  ["${{ '''it's }}''' }}", "it's }}"],
  ["${{ '${{' }} github.sha }}", '${{ github.sha }}'],
  ['${HOME} {{ .Values }} $${ }}', '${HOME} {{ .Values }} $${ }}'],
  ['${{ trap }}', '${{ 1 + 1 }}'],
  ['${{ [trap] }}', ['${{ 1 + 1 }}']],
  ['x ${{ trap }}', 'x ${{ 1 + 1 }}'],
])('%j', (field, expected) => {
  expect(substitute<unknown>({ field }, variables, loud)).toEqual({ field: expected });
});

test('leaves keys and the input alone, and shares what it does not change', () => {
  const input = { '${{ name }}': 1, same: { list: [1, 'a'] }, changed: [{ a: 1 }, '${{ name }}'] };
  const before = JSON.stringify(input);
  const output = substitute(input, variables, loud);
  expect(output).toEqual({ '${{ name }}': 1, same: { list: [1, 'a'] }, changed: [{ a: 1 }, 'paris'] });
  expect(JSON.stringify(input)).toBe(before);
  expect(output.same).toBe(input.same);
  expect(output.changed[0]).toBe(input.changed[0]);
});

test('a key named __proto__ stays a key', () => {
  const output = substitute(JSON.parse('{"__proto__":{"a":"${{ 1 }}"}}'), variables, loud);
  expect(JSON.stringify(output)).toBe('{"__proto__":{"a":1}}');
});

test.each([
  ['a ${{ zones }}', 'evaluation', 'a list'],
  ['a ${{ {} }}', 'evaluation', 'a map'],
  ['a ${{ null }}', 'evaluation', 'null'],
  ['${{ name }', 'syntax', 'no closing }}'],
  ['${{ "open }}', 'syntax', 'no closing }}'],
  ['${{ }}', 'syntax', 'syntax error'],
  ['${{ {}.domain }}', 'missing', 'domain'],
])('%j fails with its path', (field, kind, cause) => {
  const error = faultOf({ first: '${{ 1 }}', spec: { items: [0, { 'a.b/c': field }] } });
  expect(error).toMatchObject({ kind, message: expect.stringContaining(cause) });
  expect(error.message.startsWith('spec.items[1]["a.b/c"]: ')).toBe(true);
});

test.each([
  ['hunter2${{hunter2', 'syntax', 'is not valid CEL'],
  ['${{ hunter2 hunter2 }}', 'syntax', 'is not valid CEL'],
  ['${{ {}.hunter2 }}', 'missing', 'reads a key that does not exist'],
  ['${{ hunter2 }}', 'evaluation', 'cannot be evaluated'],
])('quiet says nothing of %j', (password, kind, cause) => {
  const error = faultOf({ stringData: { password } }, { quiet: true });
  expect(error).toMatchObject({ kind, message: `stringData.password: an expression ${cause}` });
  expect(error.cause).toBeUndefined();
});

test.each([
  ['output', '${{ text }}', 4],
  ['cost', '${{ text.contains("b") }}', 20],
])('one %s budget serves the whole call', (_, field, copies) => {
  expect(substitute([field], variables, loud)).not.toEqual([field]);
  expect(faultOf(Array(copies).fill(field)).kind).toBe('limit');
});

test('refuses a tree that nests without reason', () => {
  expect(faultOf(JSON.parse('['.repeat(300) + ']'.repeat(300))).kind).toBe('limit');
});

test('a string stays that string, as a variable and as a literal', async () => {
  const strings = fc.string({ unit: fc.constantFrom('${{', '}}', '{', '"', "'", '\\', '\n', ': ', '$&', 'a') });
  await fc.assert(
    fc.property(strings, (value) => {
      const input = ['${{ value }}', '<${{ value }}>', `\${{ ${JSON.stringify(value)} }}`];
      expect(substitute(input, { value }, loud)).toEqual([value, `<${value}>`, value]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a tree without expressions is returned as it is', async () => {
  const trees = fc.jsonValue().filter((tree) => !JSON.stringify(tree).includes('${{'));
  await fc.assert(
    fc.property(trees, (tree) => substitute(tree, {}, loud) === tree),
    { seed: 2 },
  );
});
