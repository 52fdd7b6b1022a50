import { describe, expect, test } from '@jest/globals';
import { compact, driftOf as findDrift } from '../../../../src/core/drift/drift.js';
import { dotted } from '../../../../src/core/merge/field-set.js';
import { ignoredOn, withLiveValues, withoutIgnored } from '../../../../src/core/apply/ignore.js';
import { DiffBudget, fieldChanges } from '../../../../src/core/drift/diff.js';
import { MAX_DIFF_TEXT } from '../../../../src/core/model/limits.js';
import { classify } from '../../../../src/core/apply/refusal.js';

const ours = (fieldsV1) => ({ manager: 'fleetcast', operation: 'Apply', fieldsV1 });
const theirs = (fieldsV1) => ({ manager: 'other', operation: 'Update', fieldsV1 });
const driftOf = (wanted, live) => [findDrift(wanted, live)].map((drift) => drift && dotted(drift.path))[0];
const pod = (spec, owned?, taken = {}) => ({
  apiVersion: 'example.com/v1',
  kind: 'Pod',
  metadata: {
    name: 'x',
    managedFields: owned && [ours({ 'f:spec': owned }), theirs({ 'f:spec': { '.': {}, ...taken } })],
  },
  spec,
});
const secret = (data, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'x', ...metadata },
  data,
});

describe('drift', () => {
  const port = 'k:{"port":80,"protocol":"TCP"}';
  const [web, sidecar] = [{ name: 'web', image: 'a' }, { name: 'sidecar' }];
  const ownsWeb = (fields) => ({ 'f:containers': { 'k:{"name":"web"}': { '.': {}, 'f:name': {}, ...fields } } });

  test.each([
    ['a default', { a: 1 }, { a: 1, b: 2 }, { 'f:a': {} }, undefined],
    ['a value that the server rewrote', { cpu: 0.5 }, { cpu: '500m' }, { 'f:cpu': {} }, undefined],
    ['a value that someone took', { a: 1 }, { a: 2 }, {}, 'spec.a'],
    ['the same value under another manager', { a: 1 }, { a: 1 }, {}, undefined],
    ['a removed field', { a: { b: 'x' } }, {}, {}, 'spec.a.b'],
    ['empty values that the server drops', { a: false, c: {}, d: null }, {}, {}, undefined],
    ['zero changed to one', { replicas: 0 }, { replicas: 1 }, {}, 'spec.replicas'],
    [
      'an injected list item',
      { containers: [web] },
      { containers: [sidecar, web] },
      ownsWeb({ 'f:image': {} }),
      undefined,
    ],
    [
      'an edited list item',
      { containers: [web] },
      { containers: [{ ...web, image: 'b' }] },
      ownsWeb({}),
      'spec.containers[0].image',
    ],
    [
      'a defaulted list key',
      { ports: [{ port: 80 }] },
      { ports: [{ port: 80, protocol: 'TCP' }] },
      { 'f:ports': { [port]: { 'f:port': {} } } },
      undefined,
    ],
    ['an item added to an atomic list', { args: ['a'] }, { args: ['a', 'b'] }, {}, 'spec.args', { 'f:args': {} }],
    ['a rule added where none is wanted', { ingress: [] }, { ingress: [{}] }, {}, 'spec.ingress', { 'f:ingress': {} }],
    ['an item injected into an empty list with keys', { env: [] }, { env: [{ name: 'A' }] }, {}, undefined],
    [
      'a field added inside an atomic list',
      { ingress: [{ from: ['a'] }] },
      { ingress: [{ from: ['a', 'b'] }] },
      {},
      'spec.ingress',
      { 'f:ingress': {} },
    ],
  ])('%s', (...[, wanted, live, owned, field, taken]) =>
    expect(driftOf(pod(wanted), compact(pod(live, owned, taken)))).toBe(field),
  );

  test('an empty list is dropped by a built-in kind, and may have been removed from a custom one', () => {
    const driftIn = (apiVersion) =>
      findDrift({ ...pod({ b: [] }), apiVersion }, compact({ ...pod({}, {}), apiVersion }));
    expect(driftIn('v1')).toBeUndefined();
    expect(driftIn('example.com/v1')).toMatchObject({ path: ['spec', 'b'], unconfirmed: true });
  });

  test('a map that is still owned whole is as the server stored it', () => {
    const binding = (apiGroup, managedFields?) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name: 'x', managedFields },
      roleRef: { apiGroup },
    });
    expect(driftOf(binding(''), binding('rbac', [ours({ 'f:roleRef': {} })]))).toBeUndefined();
    expect(driftOf(binding(''), binding('rbac', [ours({ 'f:subjects': {} })]))).toBe('roleRef.apiGroup');
  });

  test("a Secret's values are compared without being held, whoever owns them", () => {
    const managedFields = [ours({ 'f:data': { 'f:a': {} } })];
    const live = compact(secret({ a: 'c2VjcmV0LXZhbHVl' }, { managedFields }));
    expect(JSON.stringify(live)).not.toContain('c2VjcmV0');
    expect(driftOf(secret({ a: 'c2VjcmV0\nLXZhbHVl' }), live)).toBeUndefined();
    expect(driftOf(secret({ a: 'b3RoZXI=' }), live)).toBe('data.a');
  });

  test('a removed label is drift also when only our marks are left', () => {
    const labels = { 'fleetcast.io/hub': 'default' };
    const live = compact(
      secret({}, { labels, managedFields: [ours({ 'f:metadata': { 'f:labels': { 'f:fleetcast.io/hub': {} } } })] }),
    );
    expect(JSON.stringify(live)).not.toContain('fleetcast.io/hub');
    expect(driftOf(secret({}, { labels: { app: '' } }), live)).toBe('metadata.labels.app');
  });

  test('an ignored field is left out of the comparison, and sent as it is on the member', () => {
    const wanted = pod({ replicas: 2, image: 'a' });
    const { pointers } = ignoredOn(wanted, { ignoreFields: ['/spec/replicas', '/spec/absent', '/metadata/name'] });
    expect(withoutIgnored(wanted, pointers)).toEqual(pod({ image: 'a' }));
    expect(withLiveValues(wanted, pod({ replicas: 7, absent: 1 }), pointers)).toEqual(pod({ replicas: 7, image: 'a' }));
    expect(withLiveValues(wanted, pod({}), pointers)).toEqual(pod({ image: 'a' }));
  });

  test('names the manager that took the field, or edited the key of its item', () => {
    expect(findDrift(pod({ a: 1 }), pod({ a: 2 }, {}, { 'f:a': {} }))).toEqual({
      path: ['spec', 'a'],
      manager: 'other',
    });
    const edited = pod({ ports: [{ port: 81 }] }, {}, { 'f:ports': { 'k:{"port":81}': { 'f:port': {} } } });
    expect(findDrift(pod({ ports: [{ port: 80 }] }), edited)).toMatchObject({
      path: ['spec', 'ports', 0],
      manager: 'other',
    });
    expect(findDrift(pod({ a: 1 }), pod({}, {}, { 'f:b': {} })).manager).toBeUndefined();
  });
});

describe('diffs', () => {
  test('name each field that differs', () => {
    expect(fieldChanges(pod({ a: 1, list: ['x'], 'a/b': 1 }), pod({ a: 2, list: ['x', 'y'] })).changes).toEqual([
      { path: '/spec/a', live: 1, wanted: 2 },
      { path: '/spec/list/1', wanted: 'y' },
      { path: '/spec/a~1b', live: 1 },
    ]);
  });

  test('stop at a limit for each object and for the reply, and say so', () => {
    const wide = pod({ ['k'.repeat(5000)]: new Array(5000).fill(0) });
    const budget = new DiffBudget();
    const diffs = Array.from({ length: 20 }, () => fieldChanges(undefined, wide, budget));
    expect(diffs.every(({ truncated }) => truncated)).toBe(true);
    expect(diffs[0].changes.length).toBeGreaterThan(100);
    expect(JSON.stringify(diffs[0]).length).toBeLessThan(MAX_DIFF_TEXT.perObject);
    expect(JSON.stringify(diffs).length).toBeLessThan(MAX_DIFF_TEXT.perReply);
    expect(fieldChanges(pod({ a: 1 }), pod({ a: 2 }), budget)).toEqual({ changes: [], truncated: true });
    expect(fieldChanges(wide, wide, budget)).toEqual({ changes: [] });
  });

  test('do not search a large Secret once for each of its many annotations', () => {
    const annotations = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`a${index}`, 'x']));
    const { changes, truncated } = fieldChanges(undefined, secret({ a: 'QUJD'.repeat(100_000) }, { annotations }));
    expect([truncated, changes.length < 200]).toEqual([true, true]);
  });

  test("name a Secret's keys and never its values", () => {
    const value = Buffer.from('correct horse').toString('base64');
    const annotations = { note: 'was correct horse', 'kubectl.kubernetes.io/last-applied-configuration': value };
    expect(
      fieldChanges(secret({ a: value, same: 'eA==' }, { annotations }), secret({ a: 'bmV3', same: 'eA==' })).changes,
    ).toEqual([
      { path: '/metadata/annotations/note', live: 'was [redacted]' },
      { path: '/data/a', live: '[redacted]', wanted: '[redacted]' },
    ]);
  });
});

describe('refusals', () => {
  const immutable = { field: 'type', message: 'Invalid value: "x": field is immutable' };

  test.each([
    [422, 'invalid', [immutable], '/Secret', 'Immutable', 'never'],
    [422, 'invalid', [immutable, { field: 'data', message: 'Required value' }], '/Secret', 'Rejected', 'never'],
    [422, "ValidatingAdmissionPolicy 'p' denied request", [immutable], '/Secret', 'Rejected', 'slowly'],
    [422, 'invalid', [], 'example.com/Widget', 'Rejected', 'slowly'],
    [403, 'exceeded quota', [], '/Secret', 'Rejected', 'slowly'],
    [500, 'failed to create typed patch object', [], 'apps/Deployment', 'Rejected', 'slowly'],
    [403, 'error looking up service account shop/default: not found', [], '/Pod', 'Progressing', 'soon'],
    [403, 'error looking up service account shop/app: not found', [], '/Pod', 'Rejected', 'slowly'],
    [503, 'unavailable', [], '/Secret', 'Progressing', 'soon'],
    [429, 'too many requests', [], '/Secret', 'Progressing', 'soon'],
  ])('%d %s', (code, message, causes, kind, reason, retry) => {
    expect(classify({ code, message, causes }, kind)).toMatchObject({ reason, retry });
  });
});
