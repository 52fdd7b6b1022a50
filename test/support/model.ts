import * as fc from 'fast-check';
import { OWNER_KINDS } from '../../src/api/kinds.js';
import { adapt } from '../../src/core/adapters/adapt.js';
import { copyOf, marksFor, withMarks } from '../../src/core/model/marks.js';
import { copyKeyOf } from '../../src/core/model/model.js';

export const SEEDED = { seed: 20261225, numRuns: 300 };

export function owner(kind, spec, metadata = {}) {
  const definition = OWNER_KINDS.find((each) => each.kind === kind);
  const namespace = definition.namespaced ? 'shop' : undefined;
  return adapt(definition, {
    apiVersion: definition.apiVersion,
    kind,
    metadata: { name: 'app', namespace, uid: 'uid-1', generation: 1, ...metadata },
    spec: { placement: { clusters: [{ name: 'paris' }] }, ...spec },
  });
}

export function member(name = 'paris', fields = {}) {
  return { name, registered: true, labels: {}, values: {}, suspend: false, drain: false, ...fields };
}

export function configMap(name, namespace = 'shop', fields = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, ...fields };
}

/** The copy that `writer` would leave on a member. */
export function copyBy(writer, object, digest = 'digest', origin = undefined) {
  const marks = marksFor({ hub: 'default', cluster: 'paris', ...writer }, copyKeyOf(object), digest, origin);
  return copyOf(withMarks(object, marks));
}

const key = fc.constantFrom('env', 'ring', 'zone');
const value = fc.constantFrom('a', 'b', 'c');
export const anyLabels = fc.dictionary(key, value);
export const anySelector = fc.record(
  {
    matchLabels: fc.dictionary(key, value, { maxKeys: 2 }),
    matchExpressions: fc.array(
      fc.oneof(
        fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values: fc.array(value, { minLength: 1 }) }),
        fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
      ),
      { maxLength: 2 },
    ),
  },
  { requiredKeys: [] },
);
