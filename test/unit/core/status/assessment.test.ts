import { describe, expect, test } from '@jest/globals';
import { mergePatch } from '../../../../src/core/model/json.js';
import { feedbackOf, healthFindings, worstOf } from '../../../../src/core/status/assessment.js';
import { owner } from '../../../support/model.js';
import { configMap, custom, job, objectOf, podTemplate, volumeClaim, workload } from '../../../support/objects.js';

const conditions = (...list: [string, string][]) => ({
  conditions: list.map(([type, status]) => ({ type, status, reason: 'Because' })),
});

/** What a member's entry says of the object, which has had these patches to its status. */
function entryFor(manifest, ...patches: object[]) {
  const created = mergePatch(manifest, { metadata: { namespace: 'default', generation: 1 } });
  const live = patches.reduce((object, status) => mergePatch(object, { status }), created);
  return (
    worstOf(healthFindings(owner('Propagation', { manifests: [manifest] }), [live])) ?? {
      reason: 'Applied',
      message: '',
    }
  );
}

describe('health', () => {
  const now = '2026-01-01T00:00:00Z';
  const counts = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  const scheduled = { observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
  const balancer = objectOf('v1', 'Service', 'service', { spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } });
  const pod = objectOf('v1', 'Pod', 'pod', { spec: podTemplate().spec });
  const crashing = {
    name: 'web',
    image: 'web:1',
    imageID: '',
    ready: false,
    restartCount: 3,
    state: { waiting: { reason: 'CrashLoopBackOff' } },
  };
  const complete = {
    startTime: now,
    completionTime: now,
    ...conditions(['SuccessCriteriaMet', 'True'], ['Complete', 'True']),
  };

  test.each<[string, any, [object, string][]]>([
    [
      'StatefulSet',
      workload('StatefulSet', 'statefulset'),
      [
        [counts, 'Applied'],
        [{ readyReplicas: 0, availableReplicas: 0 }, 'Progressing'],
      ],
    ],
    [
      'DaemonSet',
      workload('DaemonSet', 'daemonset'),
      [
        [scheduled, 'Applied'],
        [{ numberAvailable: 1 }, 'Progressing'],
      ],
    ],
    ['Job that completes', job('completes'), [[complete, 'Applied']]],
    [
      'Job that fails',
      job('fails'),
      [[{ startTime: now, ...conditions(['FailureTarget', 'True'], ['Failed', 'True']) }, 'Unhealthy']],
    ],
    [
      'Pod',
      pod,
      [
        [{ phase: 'Running', ...conditions(['Ready', 'True']) }, 'Applied'],
        [{ containerStatuses: [crashing] }, 'Unhealthy'],
      ],
    ],
    [
      'PersistentVolumeClaim',
      volumeClaim('claim'),
      [
        [{ phase: 'Bound' }, 'Applied'],
        [{ phase: 'Lost' }, 'Unhealthy'],
      ],
    ],
    ['Service', balancer, [[{ loadBalancer: { ingress: [{ hostname: 'lb.example.com' }] } }, 'Applied']]],
  ])('%s', (_, manifest, steps) => {
    const message = expect.stringContaining(`${manifest.kind} default/${manifest.metadata.name}`);
    expect(entryFor(manifest)).toMatchObject({ reason: 'Progressing', message });
    const patches: object[] = [];
    for (const [status, reason] of steps) {
      patches.push(status);
      expect(entryFor(manifest, ...patches).reason).toBe(reason);
    }
  });

  test('other kinds are judged by Ready, Reconciling and Stalled', () => {
    const widget = custom('Widget', 'conventional');
    expect(entryFor(widget).reason).toBe('Applied');
    for (const [type, status, reason, message] of [
      ['Ready', 'False', 'Progressing', 'not ready: Because'],
      ['Stalled', 'True', 'Unhealthy', 'stalled: Because'],
      ['Reconciling', 'True', 'Progressing', 'reconciling: Because'],
      ['Ready', 'True', 'Applied', ''],
    ] as const) {
      expect(entryFor(widget, conditions([type, status]))).toMatchObject({
        reason,
        message: expect.stringContaining(message),
      });
    }
  });
});

test.each<[string, object, string, RegExp]>([
  ['feedback', { feedback: [{ name: 'x', target: {}, expression: 'object.' }] }, 'RenderFailed', /feedback x: syntax/],
  ['bulk', { feedback: [{ name: 'x', target: {}, expression: 'object.data' }] }, 'RenderFailed', /limit of 4096 bytes/],
])('a broken %s expression is named', (name, spec, reason, message) => {
  const manifests = [configMap(name, { key: 'x'.repeat(5000) })];
  const { faults } = feedbackOf(owner('Propagation', { manifests, ...spec }), manifests);
  expect(faults).toEqual([{ reason, message: expect.stringMatching(message) }]);
});
