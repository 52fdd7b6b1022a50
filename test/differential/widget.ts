import { crd } from '../support/objects.js';
import { listOf, mapOf, oneOf, struct } from './shapes.js';
import { flag, FREE_KEYS, port, protocol, text, word } from './values.js';

const string = { type: 'string' };
const integer = { type: 'integer' };
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const array = (items: object, type: string, keys?: string[]) => ({
  type: 'array',
  items,
  'x-kubernetes-list-type': type,
  'x-kubernetes-list-map-keys': keys,
});

export const WIDGET_CRD = crd('Widget', {
  spec: object({
    size: { ...integer, default: 1 },
    note: string,
    comment: { ...string, nullable: true },
    tuning: object({ mode: { ...string, default: 'auto' }, enabled: { type: 'boolean' }, ratio: { type: 'number' } }),
    parts: array(
      object({ name: string, note: string, weight: { ...integer, default: 5 } }, { required: ['name'] }),
      'map',
      ['name'],
    ),
    ports: array(object({ port: integer, protocol: { ...string, default: 'TCP' } }, { required: ['port'] }), 'map', [
      'port',
      'protocol',
    ]),
    tags: array(string, 'set'),
    steps: array(object({ run: string, retries: { ...integer, default: 0 } }), 'atomic'),
    settings: { type: 'object', additionalProperties: string },
    match: { type: 'object', additionalProperties: string, 'x-kubernetes-map-type': 'atomic' },
    values: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  }),
});

const anything = oneOf('one', '', 0, 1.5, false, [], [1, null], {}, { a: { b: 1 } }, { a: null }, [{ name: 'a' }]);

export const widgetSpec = struct(
  {},
  {
    size: oneOf(0, 1, 2, 2 ** 40),
    note: text,
    comment: text,
    tuning: struct({}, { mode: word, enabled: flag, ratio: oneOf(0, 0.1, 2, 1e-7) }),
    parts: listOf(struct({ name: oneOf(...FREE_KEYS) }, { note: text, weight: oneOf(0, 5, 9) }), ['name']),
    ports: listOf(struct({ port }, { protocol }), ['port'], { key: 'port', also: [{ protocol: 'UDP' }] }),
    tags: listOf(text),
    steps: listOf(struct({ run: text }, { retries: oneOf(0, 3) })),
    settings: mapOf(FREE_KEYS, text),
    match: mapOf(FREE_KEYS, word),
    values: mapOf(FREE_KEYS, anything),
  },
);
