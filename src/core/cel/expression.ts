import { Budget } from './budget.js';
import { parse } from './library.js';
import { entryOf, isMap, toJson } from './values.js';
import { Walker } from './walker.js';

export { Budget, EXPRESSION_LIMITS, ExpressionError } from './budget.js';
export { WITHHELD } from './values.js';

function run(expression: string, variables: Record<string, unknown>, budget: Budget): unknown {
  const tree = parse(expression);
  // Parsing is charged even when cached, so that the outcome never depends on what ran before.
  budget.spend(expression.length / 2);
  return new Walker(budget).run(tree, (name) => entryOf(variables, name, budget));
}

/**
 * Evaluates CEL over JSON variables, whose whole numbers are CEL ints, and returns plain JSON: bytes as base64,
 * timestamps and durations as text. Several evaluations can share one budget.
 */
export function evaluate(expression: string, variables: Record<string, unknown>, budget = new Budget()): unknown {
  return toJson(run(expression, variables, budget), budget);
}

/** Whether the result is a map. Its keys are evaluated, and its values may be withheld. */
export function yieldsMap(expression: string, variables: Record<string, unknown>, budget: Budget): boolean {
  return isMap(run(expression, variables, budget));
}
