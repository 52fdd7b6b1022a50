import { type DocumentOptions, Lexer, type ParseOptions, Scalar, type ScalarTag, type SchemaOptions } from 'yaml';
import { toJS } from 'yaml/util';
import { isObject } from '../model/json.js';

function scalar(type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${type}`, default: true, test, resolve };
}

function integer(text: string): number {
  const digits = text.replace(/[-+_]/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  return text.startsWith('-') ? 0 - Number(digits) : Number(digits);
}

/** A commit id such as `123e456` is no number. */
function float(text: string): number | string {
  const value = Number(text.replaceAll('_', ''));
  return Number.isFinite(value) ? value : text;
}

/** Unlike the standard's, kubectl's `<<` overrides the keys that precede it. */
function mergeKey(): Scalar {
  const key = new Scalar('<<');
  key.addToJSMap = (context, map, value): void => {
    for (const merged of [toJS(value, '', context) as unknown].flat().reverse()) {
      if (!isObject(merged)) throw new Error('Only maps can be merged');
      Object.defineProperties(map, Object.getOwnPropertyDescriptors(merged));
    }
  };
  return key;
}

/**
 * YAML as kubectl reads it: 1.1, so `yes` is true and `0644` is octal. The library's own 1.1 schema goes further, and
 * would turn `2024-01-01`, `22:22` and `e3` into something other than text.
 */
export const KUBECTL_YAML: ParseOptions & DocumentOptions & SchemaOptions = {
  schema: 'failsafe',
  customTags: [
    { ...scalar('merge', /^<<$/, mergeKey), default: 'key' },
    { tag: 'tag:yaml.org,2002:timestamp', resolve: (text: string) => text },
    scalar('null', /^(~|null|Null|NULL|)$/, () => null),
    scalar('bool', /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
    scalar('bool', /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
    scalar('int', /^[-+]?(0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|\d[\d_]*)$/, integer),
    scalar('float', /^[-+]?(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/, float),
    { tag: 'tag:yaml.org,2002:binary', resolve: (text: string) => Buffer.from(text, 'base64').toString() },
  ],
  // The library's check for repeated keys takes quadratic time, and its messages and warnings quote the file.
  uniqueKeys: false,
  prettyErrors: false,
  logLevel: 'error',
};

/** The members of the library's lexer that its types keep private. */
interface LexerInside {
  indentNext: number;
  lex(text: string): Iterable<string>;
  parseFlowCollection(): Generator<string, unknown>;
  parseQuotedScalar(): Generator<string, unknown>;
}

/** Like kubectl and Helm, it asks for no indentation inside brackets and quotes. */
export class LenientLexer extends (Lexer as unknown as new () => LexerInside) {
  override parseFlowCollection(): Generator<string, unknown> {
    return this.unindented(super.parseFlowCollection());
  }

  override parseQuotedScalar(): Generator<string, unknown> {
    return this.unindented(super.parseQuotedScalar());
  }

  private *unindented(step: Generator<string, unknown>): Generator<string, unknown> {
    const { indentNext } = this;
    this.indentNext = 0;
    const next = yield* step;
    this.indentNext = indentNext;
    return next;
  }
}
