/** The start and end of a range of the text. */
export type Span = readonly [start: number, end: number];

/** The bytes that a text, or a part of it, stands for under one encoding, and where each byte came from. */
export interface Reading {
  /** One character per byte. */
  bytes: string;
  spans: Span[];
  /** Whether this is prose, and not one encoded value. */
  prose: boolean;
}

/** A message may quote a message that quotes a value. */
const LEVELS_OF_QUOTING = 3;
const BACKSLASH_ESCAPE =
  /\\(?:x[\da-fA-F]{2}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|u[\da-fA-F]{4}|[^])/g;
const CONTROL_CHARACTERS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

function utf8(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function append(reading: Reading, bytes: string, span: Span): void {
  reading.bytes += bytes;
  for (let count = 0; count < bytes.length; count++) reading.spans.push(span);
}

/** The range of the text that encodes the bytes from `start` up to `end`. */
export function spanOf(reading: Reading, start: number, end: number): Span {
  return [reading.spans[start]?.[0] ?? 0, reading.spans[end - 1]?.[1] ?? 0];
}

function asWritten(text: string): Reading {
  const reading: Reading = { bytes: '', spans: [], prose: true };
  let at = 0;
  for (const character of text) append(reading, utf8(character), [at, (at += character.length)]);
  return reading;
}

function unescaped(source: Reading, escapes: RegExp, decode: (escape: string) => string): Reading {
  const reading: Reading = { bytes: '', spans: [], prose: true };
  let done = 0;
  const copyUpTo = (end: number): void => {
    reading.bytes += source.bytes.slice(done, end);
    reading.spans.push(...source.spans.slice(done, end));
  };
  for (const { 0: escape, index } of source.bytes.matchAll(escapes)) {
    copyUpTo(index);
    done = index + escape.length;
    append(reading, decode(escape), spanOf(source, index, done));
  }
  copyUpTo(source.bytes.length);
  return reading;
}

/** The escapes of Go and of JSON. */
function decodeBackslash(escape: string): string {
  const letter = escape.charAt(1);
  if (escape.length === 2) return CONTROL_CHARACTERS[letter] ?? letter;
  const codes = escape
    .split(/\\./)
    .slice(1)
    .map((digits) => parseInt(digits, 16));
  return letter === 'x' ? String.fromCharCode(...codes) : utf8(String.fromCodePoint(...codes));
}

function decodePercent(escape: string): string {
  return escape === '+' ? ' ' : String.fromCharCode(parseInt(escape.slice(1), 16));
}

/** Each run of hex or base64 digits, read from every offset at which a group of digits could start. */
function* digitRuns(text: string, runs: RegExp, encoding: 'hex' | 'base64'): Generator<Reading> {
  const [digitsPerGroup, digitsPerByte] = encoding === 'hex' ? [2, 2] : [4, 4 / 3];
  for (const { 0: run, index } of text.matchAll(runs)) {
    for (let offset = 0; offset < digitsPerGroup; offset++) {
      const bytes = Buffer.from(run.slice(offset), encoding).toString('latin1');
      const start = index + offset;
      const spans = Array.from(bytes, (_, at): Span => [
        start + Math.floor(at * digitsPerByte),
        start + Math.ceil((at + 1) * digitsPerByte),
      ]);
      // A whole value starts its run.
      if (offset === 0 || bytes.length >= 8) yield { bytes, spans, prose: false };
    }
  }
}

/** Go prints bytes as `[104 105]`, `[]byte{0x68, 0x69}` or `68 69`. */
function* byteLists(text: string, lists: RegExp, radix: number): Generator<Reading> {
  for (const list of text.matchAll(lists)) {
    const reading: Reading = { bytes: '', spans: [], prose: false };
    for (const { 0: digits, index } of list[0].matchAll(/\w+/g)) {
      const start = list.index + index;
      append(reading, String.fromCharCode(parseInt(digits, radix) % 256), [start, start + digits.length]);
    }
    yield reading;
  }
}

/** Decoding the short text every way is far cheaper than encoding megabytes of values every way. */
export function readingsOf(text: string): Reading[] {
  let unquoted = asWritten(text);
  const readings = [unquoted];
  for (let level = 0; level < LEVELS_OF_QUOTING && unquoted.bytes.includes('\\'); level++) {
    unquoted = unescaped(unquoted, BACKSLASH_ESCAPE, decodeBackslash);
    readings.push(unquoted);
  }
  return [
    ...readings,
    // In a path a plus is itself; in a query it is a space.
    unescaped(unquoted, /%[\da-f]{2}/gi, decodePercent),
    unescaped(unquoted, /%[\da-f]{2}|\+/gi, decodePercent),
    ...digitRuns(text, /[\da-f]{2,}/gi, 'hex'),
    ...digitRuns(text, /[\w+/-]{11,}/g, 'base64'),
    ...byteLists(text, /\b\d{1,3}(?:(?:, ?| )\d{1,3})*\b/g, 10),
    ...byteLists(text, /\b0x[\da-f]{1,2}(?:(?:, ?| )0x[\da-f]{1,2})*\b/gi, 16),
    ...byteLists(text, /\b[\da-f]{2}(?:[ :][\da-f]{2})+\b/gi, 16),
  ];
}
