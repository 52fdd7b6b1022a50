import { isUtf8 } from 'node:buffer';
import { isSecret, type KubeObject } from '../../api/kubernetes.js';
import { valueAt } from '../model/json.js';
import { readingsOf, spanOf, type Reading, type Span } from './readings.js';
import { secretFieldsOf } from './secret-fields.js';

export const MAX_MESSAGE_LENGTH = 2000;
export const REDACTED = '[redacted]';

/** This many bytes in a row of a value are removed wherever they stand. */
const RUN = 8;
/** Read past the cap, to recognise a value that starts just before it. Enough for a run in the longest encoding. */
const LOOKAHEAD = 256;
const FILTER_BITS = 18;
const { imul } = Math;

/** The `data` (still in base64) and `stringData` values of Secrets, and the secret fields of other kinds. */
export function secretValuesOf(objects: readonly KubeObject[]): string[] {
  const values = new Set<string>();
  // A malformed Secret, with a number or a map for a value, is the one that an API server quotes.
  const pending = objects.flatMap((object) =>
    isSecret(object) ? [object.data, object.stringData] : secretFieldsOf(object).map((path) => valueAt(object, path)),
  );
  for (const value of pending) {
    if (typeof value === 'object') for (const inner of Object.values(value ?? {})) pending.push(inner);
    else if (typeof value === 'string') values.add(value);
    else if (typeof value === 'number' || typeof value === 'boolean') values.add(String(value));
  }
  values.delete('');
  return [...values];
}

/**
 * Caps a text and removes these values from it, in the forms in which servers echo them: any run of 8 bytes or
 * more, and shorter values where they stand as a token. Time is linear in the size of the values.
 */
export function redact(text: string, values: readonly string[]): string {
  const head = text.slice(0, MAX_MESSAGE_LENGTH + LOOKAHEAD);
  const hidden = new Uint8Array(head.length);
  if (values.length > 0) for (const span of spansOfValues(readingsOf(head), values)) hidden.fill(1, ...span);

  let result = '';
  let at = 0;
  const room = (): number => MAX_MESSAGE_LENGTH - result.length;
  for (; at < Math.min(text.length, MAX_MESSAGE_LENGTH) && room() >= 0; at++) {
    if (!hidden[at]) result += head.charAt(at);
    else if (!hidden[at - 1]) result += REDACTED;
  }
  if (at === text.length && room() >= 0) return result;
  return `${result.slice(0, MAX_MESSAGE_LENGTH - 1).toWellFormed()}…`;
}

function* spansOfValues(readings: readonly Reading[], values: readonly string[]): Generator<Span> {
  const runs = new RunIndex(readings);
  const shortValues = new Set<string>();
  for (const value of values) {
    for (const form of formsOf(value)) {
      if (form.length >= RUN) yield* runs.take(form);
      else shortValues.add(form.toString('latin1'));
    }
  }
  for (const reading of readings) yield* tokensIn(reading, shortValues);
}

/** A value may be base64 (`data`) or plain (`stringData`), so it is taken as both. */
function formsOf(value: string): Buffer[] {
  const written = Buffer.from(value);
  const contents = /[^\w+/=\r\n-]/.test(value) ? [written] : [written, Buffer.from(value, 'base64')];
  const forms = [...contents, Buffer.from(written.toString('base64'))];
  for (const content of contents) {
    // Servers replace invalid UTF-8, and trim the newline that `echo` leaves.
    if (!isUtf8(content)) forms.push(Buffer.from(content.toString()));
    else if (content.length < LOOKAHEAD) forms.push(Buffer.from(content.toString().trim()));
  }
  return forms;
}

function* tokensIn(reading: Reading, shortValues: ReadonlySet<string>): Generator<Span> {
  const { bytes } = reading;
  const isBoundary = (at: number): boolean =>
    at === 0 || at === bytes.length || (reading.prose && !/^[a-z\d]{2}$/i.test(bytes.slice(at - 1, at + 1)));
  for (let start = 0; start < bytes.length; start++) {
    if (!isBoundary(start)) continue;
    for (let end = start + 1; end < start + RUN && end <= bytes.length; end++) {
      if (shortValues.has(bytes.slice(start, end)) && isBoundary(end)) yield spanOf(reading, start, end);
    }
  }
}

/** Every run in the text's readings. A table of hashes spares nearly all lookups while a large value is scanned. */
class RunIndex {
  private readonly spans = new Map<string, Span[]>();
  private readonly filter = new Uint16Array(2 ** FILTER_BITS);

  constructor(readings: readonly Reading[]) {
    for (const reading of readings) {
      const bytes = Buffer.from(reading.bytes, 'latin1');
      for (let at = 0; at + RUN <= bytes.length; at++) {
        const run = reading.bytes.slice(at, at + RUN);
        const spans = this.spans.get(run) ?? [];
        if (spans.length === 0) this.count(hashOfRun(bytes, at), 1);
        spans.push(spanOf(reading, at, at + RUN));
        this.spans.set(run, spans);
      }
    }
  }

  /** Where runs of this value stand in the text. Each is given out once. */
  take(value: Buffer): Span[] {
    const found: Span[] = [];
    for (let at = 0; at + RUN <= value.length; at++) {
      const hash = hashOfRun(value, at);
      if (this.filter[hash] === 0) continue;
      const run = value.toString('latin1', at, at + RUN);
      const spans = this.spans.get(run);
      if (!spans) continue;
      found.push(...spans);
      this.spans.delete(run);
      this.count(hash, -1);
    }
    return found;
  }

  private count(hash: number, change: number): void {
    this.filter[hash] = (this.filter[hash] ?? 0) + change;
  }
}

function hashOfRun(bytes: Buffer, at: number): number {
  const mixed = imul(bytes.readInt32LE(at), 0x9e3779b1) + imul(bytes.readInt32LE(at + 4), 0x85ebca6b);
  return mixed >>> (32 - FILTER_BITS);
}
