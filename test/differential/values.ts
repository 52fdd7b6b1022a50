import { mapOf, oneOf } from './shapes.js';

/** Legal as the name of any kind but a Service. Each means something to JavaScript or to YAML. */
export const AWKWARD_NAMES = ['constructor', 'null', 'yes', 'true', 'prototype', '1e3', '0x1f', '007'];

const LABEL_KEYS = ['tier', 'example.com/team', 'constructor', 'toString', 'hasOwnProperty', 'yes', 'null', '1e3', '0'];
export const DATA_KEYS = ['a', 'b.conf', '__proto__', 'constructor', 'toString', 'yes', 'null', '1e3', '.env', '0'];
export const FREE_KEYS = [...DATA_KEYS, '~', 'a/b', 'a~1b', '<<', 'ключ', 'with space'];

const TEXTS = [
  ...['one', 'two', 'three', '', 'yes', 'null', '~', '1e3', '0o17', '2001-01-01', '__proto__', '[object Object]'],
  ...[' padded ', 'two\nlines\n', 'a: b # c', '${{ 1 + 1 }}', '<&>"\\', 'naïve 日本 🚀'],
  ...['tab\t cr\r esc\u001b nul\u0000', 'del\u007f nel\u0085 ls\u2028 bom\ufeff'],
];

export const text = oneOf(...TEXTS);
export const base64 = oneOf(...TEXTS.map((each) => Buffer.from(each).toString('base64')), '/wD+');
export const flag = oneOf(true, false);
export const word = oneOf('web', 'db', 'cache', 'constructor', 'null', 'yes');
export const labels = mapOf(LABEL_KEYS, oneOf('one', 'two', '', 'yes', 'null', '1e3', 'constructor'));
export const annotations = mapOf(LABEL_KEYS, text);
export const port = oneOf(53, 80, 81, 443, 8080, 9090);
export const portName = oneOf('http', 'dns', 'admin', 'metrics', 'null', 'constructor');
export const protocol = oneOf('TCP', 'UDP');
