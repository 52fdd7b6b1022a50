import { Optional } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { type Budget, checkLimit, EXPRESSION_LIMITS, ExpressionError } from './budget.js';
import { operate } from './library.js';
import { equal, hasEntry, isMap, keysOf, operandOf, STEPS_TO_FORMAT } from './values.js';

/** Runs before the library, to charge for work that grows faster than the operands. It may return the result. */
type Prelude = (operands: readonly unknown[], budget: Budget) => unknown;

const LONGEST_DURATION = 64;
const linear: Prelude = () => undefined;

const search: Prelude = ([text, part], budget) => {
  // At worst, the part is compared at every position.
  if (typeof text === 'string' && typeof part === 'string') budget.spendOnText((text.length * part.length) / 16);
};

function payPerOccurrence(text: string, part: string, steps: number, budget: Budget): void {
  search([text, part], budget);
  if (part === '') return budget.spend((text.length + 1) * steps);
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) budget.spend(steps);
}

const split: Prelude = ([text, separator], budget) => {
  if (typeof text === 'string' && typeof separator === 'string') payPerOccurrence(text, separator, 1, budget);
};

const replace: Prelude = ([text, part, replacement, most = -1n], budget) => {
  if (typeof text !== 'string' || typeof part !== 'string') return undefined;
  if (typeof replacement !== 'string' || typeof most !== 'bigint') return undefined;
  payPerOccurrence(text, part, 1, budget);
  let left = most < 0n ? Infinity : Number(most);
  return text.replaceAll(part, () => {
    budget.spendOnText(replacement.length);
    return left-- > 0 ? replacement : part;
  });
};

const charAt: Prelude = ([text, index], budget) => {
  if (typeof text !== 'string' || typeof index !== 'bigint') return undefined;
  budget.spend(text.length / 4);
  const character = [...text, ''][Number(index)];
  if (character === undefined) throw new ExpressionError('evaluation', 'index out of range');
  return character;
};

const join: Prelude = ([list, separator = ''], budget) => {
  if (!Array.isArray(list) || typeof separator !== 'string') return undefined;
  for (const item of list) {
    if (typeof item !== 'string') throw new ExpressionError('evaluation', 'join() takes a list of strings');
    budget.spend(1);
    budget.spendOnText(item.length + separator.length);
  }
  return list.join(separator);
};

const size: Prelude = ([value], budget) => {
  if (Array.isArray(value)) return BigInt(value.length);
  return isMap(value) ? BigInt(keysOf(value, budget).length) : undefined;
};

/** Compiling cannot be interrupted, so its estimated cost is charged first. */
function costToCompile(pattern: string): number {
  const count = (feature: RegExp): number => pattern.match(feature)?.length ?? 0;
  const repeats = [...pattern.matchAll(/\{(?:\d+,)?(\d+),?\}/g)];
  // RE2 writes counted repeats out, and refuses more than 1,000 copies.
  const copies = repeats.reduce((product, [, most]) => Math.min(1000, product * Math.max(1, Number(most))), 1);
  // To ignore case it visits every character of a range.
  const wideRanges = /\(\?[msU]*i/.test(pattern) ? count(/-(?:\\?\P{ASCII}|\\x\{)/gu) : 0;
  return 200 + pattern.length * (20 + copies * 2) + count(/\\p/gi) * 1000 + wideRanges * 25_000;
}

const patterns = new WeakMap<Budget, Map<string, RE2JS>>();

/** Kept for one evaluation only, so that the cost never depends on what ran before. */
function compiled(pattern: string, budget: Budget): RE2JS {
  const known = patterns.get(budget) ?? new Map<string, RE2JS>();
  patterns.set(budget, known);
  let regex = known.get(pattern);
  if (regex) return regex;
  checkLimit(pattern.length, EXPRESSION_LIMITS.patternLength, 'a regular expression is longer', 'characters');
  budget.spend(costToCompile(pattern));
  try {
    regex = RE2JS.compile(pattern);
  } catch {
    throw new ExpressionError('evaluation', 'the regular expression is not valid RE2');
  }
  budget.spend(regex.programSize() * 10);
  known.set(pattern, regex);
  return regex;
}

/** RE2, as CEL specifies. The library would use JavaScript's engine, which backtracks without bound. */
const matches: Prelude = ([text, pattern], budget) => {
  if (typeof text !== 'string' || typeof pattern !== 'string') return undefined;
  const regex = compiled(pattern, budget);
  budget.spend((regex.programSize() * (text.length + 1)) / 8);
  return regex.matcher(text).find();
};

const duration: Prelude = ([text], budget) => {
  if (typeof text !== 'string') return;
  // The library's parser takes cubic time on a run of digits.
  if (text.length > LONGEST_DURATION) throw new ExpressionError('evaluation', 'invalid duration');
  budget.spend(text.length ** 2 / 4);
};

const timeField: Prelude = ([, timeZone], budget) => budget.spend(timeZone === undefined ? 0 : 2000);
const TIME_FIELDS = 'FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds';

const entries = (names: string, prelude: Prelude, most: number): [string, { prelude: Prelude; most: number }][] =>
  names.split(' ').map((name) => [name, { prelude, most }]);

/** Every allowed function, with its most operands. Any other has no known cost, and is refused. */
const FUNCTIONS = new Map([
  ...entries('bool bytes double int timestamp type uint', linear, 1),
  ...entries('string', ([value], budget) => budget.spend(typeof value === 'object' ? STEPS_TO_FORMAT : 0), 1),
  ...entries('base64 hex lowerAscii upperAscii trim hasValue', linear, 1),
  ...entries('startsWith endsWith', linear, 2),
  ...entries('substring', linear, 3),
  ...entries('contains indexOf lastIndexOf', search, 3),
  ...entries('split', split, 3),
  ...entries('replace', replace, 4),
  ...entries('charAt', charAt, 2),
  ...entries('join', join, 2),
  ...entries('size', size, 1),
  ...entries('matches', matches, 2),
  ...entries('duration', duration, 1),
  ...entries('dyn', ([value]) => value, 1),
  ...entries('value', ([optional]) => (optional instanceof Optional ? present(optional) : undefined), 1),
  ...entries(TIME_FIELDS.replace(/\w+/g, 'get$&'), timeField, 2),
]);

function present(optional: Optional): unknown {
  if (optional.hasValue()) return optional.value();
  throw new ExpressionError('missing', 'an optional value is absent');
}

/** Calls a function or, with `method`, a method of the first operand. */
export function callFunction(name: string, method: boolean, operands: readonly unknown[], budget: Budget): unknown {
  const known = FUNCTIONS.get(name);
  if (!known) throw new ExpressionError('syntax', `there is no function ${name}()`);
  if (operands.length > known.most) throw new ExpressionError('syntax', `too many arguments for ${name}()`);
  const paidFor = operands.map((operand) => operandOf(operand, budget));
  const result = known.prelude(operands, budget);
  if (result !== undefined) return result;
  const names = ['a', 'b', 'c'].slice(method ? 1 : 0, operands.length).join(', ');
  return operate(`${method ? 'a.' : ''}${name}(${names})`, paidFor);
}

export function applyOperator(operator: string, left: unknown, right: unknown, budget: Budget): unknown {
  if (operator === '==' || operator === '!=') return equal(left, right, budget) === (operator === '==');
  if (operator === 'in' && Array.isArray(right)) return right.some((item) => equal(left, item, budget));
  if (operator === 'in' && isMap(right)) return hasEntry(right, left, budget);
  if (operator === '+' && Array.isArray(left) && Array.isArray(right)) {
    budget.spend(left.length + right.length);
    return left.concat(right);
  }
  return operate(`a ${operator} b`, [operandOf(left, budget), operandOf(right, budget)]);
}
