import { Environment, EvaluationError, ParseError, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { checkLimit, EXPRESSION_LIMITS, ExpressionError } from './budget.js';

const CACHED_PROGRAMS = 500;

const environment = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  limits: { maxDepth: EXPRESSION_LIMITS.nesting, maxAstNodes: EXPRESSION_LIMITS.length },
})
  .registerFunction('string(google.protobuf.Timestamp): string', (time: Date) =>
    time.toISOString().replace('.000Z', 'Z'),
  )
  .registerFunction('string(google.protobuf.Duration): string', String)
  .registerFunction('int(google.protobuf.Timestamp): int', (time: Date) => BigInt(Math.floor(time.getTime() / 1000)));

const programs = new Map<string, ParseResult>();

function programOf(source: string): ParseResult {
  let program = programs.get(source);
  if (!program) {
    program = environment.parse(source);
    if (programs.size >= CACHED_PROGRAMS) programs.delete(programs.keys().next().value as string);
    programs.set(source, program);
  }
  return program;
}

export function parse(expression: string): ASTNode {
  checkLimit(expression.length, EXPRESSION_LIMITS.length, 'the expression is longer', 'characters');
  try {
    return programOf(expression).ast;
  } catch (error) {
    if (!(error instanceof ParseError)) throw new ExpressionError('syntax', 'the expression is not valid CEL');
    if (error.code === 'limit_exceeded') {
      throw new ExpressionError('limit', `the expression is too deeply nested or too large: ${error.summary}`);
    }
    const place = error.range ? ` at character ${error.range.start + 1}` : '';
    throw new ExpressionError('syntax', `syntax error${place}: ${error.summary}`);
  }
}

/** Evaluates one operation over the operands `a`, `b` and `c`, such as `a + b`, with the library. */
export function operate(operation: string, [a, b, c]: readonly unknown[]): unknown {
  try {
    return programOf(operation)({ a, b, c });
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw new ExpressionError('evaluation', 'invalid argument');
    // Only the messages about overloads are free of the operands' values.
    const cause = error.code.endsWith('_overload')
      ? error.summary.replace(/dyn<(\w+)>/g, '$1')
      : error.code.replaceAll('_', ' ');
    throw new ExpressionError('evaluation', cause);
  }
}
