import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { detach } from '../../../../src/core/render/clean.js';
import { compact, dataDiffers } from '../../../../src/core/drift/drift.js';
import { mergePatch } from '../../../../src/core/model/json.js';
import {
  type Change,
  consumedBy,
  workloadIdOf,
  restartPatch,
  restartsOf,
} from '../../../../src/core/restart/restart.js';
import { secretData } from '../../../support/manifests.js';

const workload = (spec: object): any => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', uid: 'u' },
  spec: { template: { metadata: { labels: { app: 'web' } }, spec } },
});
const NAMES = ['a', 'b', 'c'];
const web = workload({ containers: [{ envFrom: NAMES.map((name) => ({ secretRef: { name } })) }] });
const change = (name: string, id: string, consumers = ['web']): Change => ({
  consumable: `Secret/${name}`,
  id,
  consumers,
});

test.each<[object, string[]]>([
  [{ containers: [{ env: [{ valueFrom: { secretKeyRef: { name: 'a' } } }] }] }, ['Secret/a']],
  [{ initContainers: [{ envFrom: [{ configMapRef: { name: 'a' } }] }] }, ['ConfigMap/a']],
  [{ volumes: [{ secret: { secretName: 'a' } }, { configMap: { name: 'a' } }] }, ['ConfigMap/a', 'Secret/a']],
  [{ volumes: [{ projected: { sources: [{ secret: { name: 'a' } }] } }] }, ['Secret/a']],
  [{ imagePullSecrets: [{ name: 'a' }] }, []],
])('%j consumes %j', (spec, expected) => {
  expect([...consumedBy(workload(spec))].sort()).toEqual(expected);
});

test.each<[string, Record<string, string>, boolean]>([
  ['the same, beside a key of someone else', { a: '1', b: '2' }, false],
  ['a changed value', { a: '1', b: '3' }, true],
  ['a new key', { a: '1', b: '2', c: '' }, true],
  ['a removed key', { a: '1' }, true],
])('data: %s', (_, values, expected) => {
  const managedFields = [
    { manager: 'fleetcast', operation: 'Apply', fieldsV1: { 'f:data': { 'f:a': {}, 'f:b': {} } } },
  ];
  for (const kind of ['Secret', 'ConfigMap']) {
    const object = (data: Record<string, string>) => ({
      apiVersion: 'v1',
      kind,
      metadata: { name: 'x', managedFields },
      data: secretData(data),
    });
    expect(dataDiffers(object(values), compact(object({ a: '1', b: '2', theirs: '3' })))).toBe(expected);
  }
});

test('a restart leaves a consumer the same, and any other change of its pods makes it another', () => {
  const restarted: any = mergePatch(web, restartPatch(web, 'web', [change('a', '1')]));
  const byHand: any = mergePatch(web, { spec: { template: { metadata: { annotations: { restartedAt: 'now' } } } } });
  expect(workloadIdOf(restarted)).toEqual(workloadIdOf(web));
  expect(workloadIdOf(mergePatch(web, { spec: { replicas: 9 } }) as any)).toEqual(workloadIdOf(web));
  expect(workloadIdOf(byHand)).not.toEqual(workloadIdOf(web));
  expect(workloadIdOf({ ...web, metadata: { name: 'web', uid: 'v' } })).not.toEqual(workloadIdOf(web));
  expect(restartPatch(web, 'web', [change('a', '1', ['other'])])).toBeUndefined();
  expect(restartsOf(detach(restarted)).size).toBe(0);
});

test('whichever objects change and however often a pass is repeated, a pass rolls once if anything changed', async () => {
  const step = fc.record({ changed: fc.subarray(NAMES), handled: fc.subarray(NAMES) });
  const property = fc.property(fc.array(step), (steps) => {
    let current = web;
    const latest = new Map<string, Change>();
    const unhandled = new Set<string>();
    for (const [index, { changed, handled }] of steps.entries()) {
      for (const name of changed) {
        latest.set(name, change(name, `id${index}`));
        unhandled.add(name);
      }
      const patch = restartPatch(
        current,
        'web',
        handled.flatMap((name) => latest.get(name) ?? []),
      );
      expect(patch !== undefined).toBe(handled.filter((name) => unhandled.delete(name)).length > 0);
      current = mergePatch(current, patch ?? {});
    }
  });
  await fc.assert(property, { seed: 1 });
});
