import { describe, expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { healthOf } from '../../../../src/core/health/health.js';

const VERSIONS = {
  Deployment: 'apps/v1',
  StatefulSet: 'apps/v1',
  DaemonSet: 'apps/v1',
  ReplicaSet: 'apps/v1',
  Job: 'batch/v1',
  CronJob: 'batch/v1',
  APIService: 'apiregistration.k8s.io/v1',
  CertificateSigningRequest: 'certificates.k8s.io/v1',
  FlowSchema: 'flowcontrol.apiserver.k8s.io/v1',
  HorizontalPodAutoscaler: 'autoscaling/v2',
  Ingress: 'networking.k8s.io/v1',
  PodDisruptionBudget: 'policy/v1',
  PriorityLevelConfiguration: 'flowcontrol.apiserver.k8s.io/v1',
  ResourceClaim: 'resource.k8s.io/v1',
  ServiceCIDR: 'networking.k8s.io/v1',
  ValidatingAdmissionPolicy: 'admissionregistration.k8s.io/v1',
  VolumeAttachment: 'storage.k8s.io/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
  Widget: 'example.com/v1',
};

function object(kind, status?, spec?): any {
  return { apiVersion: VERSIONS[kind] ?? 'v1', kind, metadata: { name: 'subject', generation: 2 }, spec, status };
}

const condition = (type, status, more = {}) => ({ type, status, ...more });
const conditions = (...list) => ({ conditions: list });
const said = { reason: 'Why', message: 'own words' };
const old = { observedGeneration: 1 };
const now = { observedGeneration: 2 };
const rolledOut = { ...now, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
const scheduled = { ...now, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const three = { replicas: 3 };
const onDelete = { ...three, updateStrategy: { type: 'OnDelete' } };
const partitioned = { ...three, updateStrategy: { rollingUpdate: { partition: 2 } } };
const deadline = conditions(condition('Progressing', 'False', { ...said, reason: 'ProgressDeadlineExceeded' }));
const container = (state) => [{ name: 'app', state }];
const twoRevisions = { currentRevision: 'one', updateRevision: 'two' };
const because = (type, status, reason) => conditions(condition(type, status, { ...said, reason }));
const bound = (...types) => ({ phase: 'Bound', ...conditions(...types.map((type) => condition(type, 'True', said))) });

const HEALTHY: [string, any?, any?][] = [
  ['Deployment', rolledOut, three],
  ['Deployment', now, { replicas: 0 }],
  ['StatefulSet', rolledOut, three],
  ['StatefulSet', { ...rolledOut, updatedReplicas: 1, ...twoRevisions }, partitioned],
  ['StatefulSet', { ...rolledOut, updatedReplicas: 0, ...twoRevisions }, onDelete],
  ['StatefulSet', { ...now, ...twoRevisions }, { ...onDelete, replicas: 0 }],
  ['ReplicaSet', rolledOut, three],
  ['ReplicationController', rolledOut, three],
  ['DaemonSet', scheduled],
  ['DaemonSet', { ...scheduled, updatedNumberScheduled: 0 }, onDelete],
  ['DaemonSet', { ...now, desiredNumberScheduled: 0 }],
  ['Job', conditions(condition('Complete', 'True'))],
  ['Pod', { phase: 'Succeeded' }],
  ['Pod', { phase: 'Running', ...conditions(condition('Ready', 'True')) }],
  ['PersistentVolumeClaim', { phase: 'Bound' }],
  ['Service', { loadBalancer: {} }, { type: 'ClusterIP' }],
  ['Service', { loadBalancer: { ingress: [{ hostname: 'lb.example.com' }] } }, { type: 'LoadBalancer' }],
  ['CustomResourceDefinition', conditions(condition('Established', 'True'))],
  ['Namespace', { phase: 'Active' }],
  ['APIService', conditions(condition('Available', 'True'))],
  ['CertificateSigningRequest', { certificate: 'UEVN', ...conditions(condition('Approved', 'True')) }],
  ['CronJob', { lastScheduleTime: '2030-01-02T00:00:00Z', lastSuccessfulTime: '2030-01-01T00:00:00Z' }],
  ['CronJob', {}, { suspend: true }],
  ['FlowSchema', conditions(condition('Dangling', 'False'))],
  ['HorizontalPodAutoscaler', {}],
  ['HorizontalPodAutoscaler', because('ScalingActive', 'False', 'FailedGetResourceMetric')],
  ['HorizontalPodAutoscaler', because('ScalingActive', 'False', 'ScalingDisabled')],
  ['HorizontalPodAutoscaler', because('ScalingLimited', 'True', 'TooManyReplicas')],
  ['Ingress', { loadBalancer: {} }],
  ['Node', conditions(condition('Ready', 'True'), condition('DiskPressure', 'False'))],
  ['PersistentVolume', { phase: 'Available' }],
  ['PersistentVolume', { phase: 'Released' }],
  ['PersistentVolumeClaim', bound('Resizing', 'FileSystemResizePending')],
  ['PodDisruptionBudget', { ...now, ...because('DisruptionAllowed', 'False', 'InsufficientPods') }],
  ['PriorityLevelConfiguration', {}],
  ['ResourceClaim', {}],
  ['ResourceQuota', { hard: { pods: '1' }, used: { pods: '1' } }],
  ['ServiceCIDR', conditions(condition('Ready', 'True'))],
  ['ValidatingAdmissionPolicy', { ...now, typeChecking: { expressionWarnings: [{ warning: 'undefined field' }] } }],
  ['VolumeAttachment', { attached: true }],
  ['ConfigMap'],
  ['Widget'],
  ['Widget', conditions(condition('Ready', 'True', now), condition('Stalled', 'True', old))],
  ['Widget', conditions(condition('Reconciling', 'False'))],
];

const PROGRESSING: [string, string, any?, any?][] = [
  ['Deployment', 'not yet observed generation 2', {}, { replicas: 0 }],
  ['Deployment', 'not yet observed generation 2', { ...rolledOut, ...old, ...deadline }, three],
  ['Deployment', '0 of 1 replicas are updated', now],
  ['Deployment', '4 replicas are left', { ...rolledOut, replicas: 4 }, three],
  ['Deployment', '2 of 3 replicas are available', { ...rolledOut, availableReplicas: 2 }, three],
  ['Deployment', 'paused', now, { paused: true }],
  ['Deployment', 'own words', { ...now, ...conditions(condition('ReplicaFailure', 'True', said)) }],
  ['StatefulSet', '1 of 3 replicas are updated', { ...rolledOut, updatedReplicas: 1 }, three],
  ['StatefulSet', '0 of 1 replicas are updated', { ...rolledOut, updatedReplicas: 0 }, partitioned],
  ['StatefulSet', '2 of 3 replicas are ready', { ...rolledOut, readyReplicas: 2 }, three],
  ['StatefulSet', 'available', { ...rolledOut, availableReplicas: 2 }, { ...three, minReadySeconds: 5 }],
  ['StatefulSet', 'revision is not current', { ...rolledOut, ...twoRevisions }, three],
  ['ReplicaSet', 'not yet observed', { replicas: 0 }, { replicas: 0 }],
  ['ReplicaSet', '2 of 3 replicas are available', { ...rolledOut, availableReplicas: 2 }, three],
  ['ReplicaSet', '3 replicas are left', rolledOut],
  ['ReplicaSet', 'FailedCreate: own words', { ...now, ...because('ReplicaFailure', 'True', 'FailedCreate') }],
  ['ReplicationController', '0 of 1 replicas are available', now],
  ['DaemonSet', 'not yet observed', { desiredNumberScheduled: 0 }],
  ['DaemonSet', '1 of 2 pods are updated', { ...scheduled, updatedNumberScheduled: 1 }],
  ['DaemonSet', '1 of 2 pods are available', { ...scheduled, numberAvailable: 1 }],
  ['Job', 'not completed', { active: 1 }],
  ['Job', 'suspended', {}, { suspend: true }],
  ['Pod', 'not ready', { phase: 'Running' }],
  ['Pod', 'not scheduled: Why: own words', conditions(condition('PodScheduled', 'False', said))],
  ['PersistentVolumeClaim', 'not bound', { phase: 'Pending' }],
  ['Service', 'no address', { loadBalancer: {} }, { type: 'LoadBalancer' }],
  ['CustomResourceDefinition', 'not established', { conditions: null }],
  ['Namespace', 'being deleted', { phase: 'Terminating' }],
  ['APIService', 'not available', {}],
  ['APIService', 'MissingEndpoints: own words', because('Available', 'False', 'MissingEndpoints')],
  ['CertificateSigningRequest', 'not approved', {}],
  ['CertificateSigningRequest', 'not issued', conditions(condition('Approved', 'True'))],
  ['FlowSchema', 'priority level does not exist', because('Dangling', 'True', 'NotFound')],
  ['HorizontalPodAutoscaler', 'FailedGetScale', because('AbleToScale', 'False', 'FailedGetScale')],
  ['HorizontalPodAutoscaler', 'InvalidSelector', because('ScalingActive', 'False', 'InvalidSelector')],
  ['HorizontalPodAutoscaler', 'AmbiguousSelector', because('ScalingActive', 'False', 'AmbiguousSelector')],
  ['Node', 'NodeStatusUnknown', because('Ready', 'Unknown', 'NodeStatusUnknown')],
  ['PersistentVolumeClaim', 'being resized', bound('Resizing')],
  ['PersistentVolumeClaim', 'own words', bound('FileSystemResizePending', 'NodeResizeError')],
  ['PersistentVolumeClaim', 'not modified yet', { ...bound(), modifyVolumeStatus: { status: 'Pending' } }],
  ['PodDisruptionBudget', 'SyncFailed: own words', because('DisruptionAllowed', 'False', 'SyncFailed')],
  ['ServiceCIDR', 'Terminating', because('Ready', 'False', 'Terminating')],
  ['VolumeAttachment', 'not attached: own words', { attached: false, attachError: { message: 'own words' } }],
  ['Widget', 'own words', conditions(condition('Ready', 'False', said))],
  ['Widget', 'Ready is unknown', conditions(condition('Ready', 'Unknown'))],
  ['Widget', 'reconciling', conditions(condition('Ready', 'True'), condition('Reconciling', 'True'))],
  ['Widget', 'not yet observed', { observedGeneration: '1' }],
  ['Widget', 'not yet observed', conditions(condition('Stalled', 'True', old))],
  ['Widget', 'earlier generation', { ...now, ...conditions(condition('Ready', 'True', old)) }],
];

const UNHEALTHY: [string, string, any][] = [
  ['Deployment', 'ProgressDeadlineExceeded: own words', { ...now, ...deadline }],
  ['Job', 'own words', conditions(condition('Failed', 'True', said))],
  ['Pod', 'own words', { phase: 'Failed', ...said }],
  ['Pod', 'app exited with code 7', { phase: 'Failed', containerStatuses: container({ terminated: { exitCode: 7 } }) }],
  ['Pod', 'CrashLoopBackOff', { initContainerStatuses: container({ waiting: { reason: 'CrashLoopBackOff' } }) }],
  ['PersistentVolumeClaim', 'lost', { phase: 'Lost' }],
  [
    'PersistentVolumeClaim',
    'cannot be resized: Why',
    { ...bound('ControllerResizeError'), allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' } },
  ],
  [
    'PersistentVolumeClaim',
    'cannot be modified: Why',
    { ...bound('ModifyVolumeError'), modifyVolumeStatus: { status: 'Infeasible' } },
  ],
  ['PersistentVolume', 'own words', { phase: 'Failed', ...said }],
  ['CertificateSigningRequest', 'denied: Why', because('Denied', 'True', 'Why')],
  [
    'CertificateSigningRequest',
    'signer failed',
    conditions(condition('Approved', 'True'), condition('Failed', 'True')),
  ],
  ['CustomResourceDefinition', 'own words', conditions(condition('NamesAccepted', 'False', said))],
  ['Widget', 'own words', conditions(condition('Ready', 'False'), condition('Stalled', 'True', said))],
];

describe('built-in rules', () => {
  test.each(HEALTHY.map((row) => [row[0], row] as const))(
    '%s is healthy, but not once stale or terminating (%#)',
    (_, row) => {
      const healthy = object(...row);
      expect(healthOf(healthy, [])).toEqual({ state: 'Healthy' });
      expect(healthOf({ ...healthy, status: { ...healthy.status, ...old } }, []).state).toBe('Progressing');
      healthy.metadata.deletionTimestamp = '2030-01-01T00:00:00Z';
      expect(healthOf(healthy, [])).toEqual({ state: 'Progressing', message: 'it is being deleted' });
    },
  );

  test.each(PROGRESSING.map(([kind, message, status, spec]) => ({ kind, message, status, spec })))(
    '$kind is progressing: $message',
    ({ kind, message, status, spec }) => {
      const health = healthOf(object(kind, status, spec), []);
      expect(health).toEqual({ state: 'Progressing', message: expect.stringContaining(message) });
    },
  );

  test.each(UNHEALTHY)('%s is unhealthy: %s', (kind, message, status) => {
    expect(healthOf(object(kind, status), [])).toEqual({
      state: 'Unhealthy',
      message: expect.stringContaining(message),
    });
  });

  test.each([
    [JSON.stringify([condition('AbleToScale', 'False')]), 'Progressing'],
    [JSON.stringify([condition('AbleToScale', 'True')]), 'Healthy'],
    ['[', 'Healthy'],
  ])('an autoscaler at v1 whose annotation holds %s is %s', (text, state) => {
    const autoscaler = { ...object('HorizontalPodAutoscaler'), apiVersion: 'autoscaling/v1' };
    autoscaler.metadata.annotations = { 'autoscaling.alpha.kubernetes.io/conditions': text };
    expect(healthOf(autoscaler, []).state).toBe(state);
  });

  test('a kind of the same name in another group has no built-in rule', () => {
    expect(healthOf({ ...object('Job'), apiVersion: 'example.com/v1' }, [])).toEqual({ state: 'Healthy' });
  });

  test('a status of any shape gets an answer', async () => {
    const junk = fc.jsonValue({ maxDepth: 2 });
    const entries = fc.array(fc.oneof(junk, fc.record({ type: fc.constant('Ready'), status: junk, message: junk })));
    const statuses = fc.oneof(junk, fc.record({ observedGeneration: junk, conditions: fc.oneof(junk, entries) }));
    await fc.assert(
      fc.property(fc.constantFrom(...HEALTHY.map(([kind]) => kind)), statuses, (kind, status) => {
        const health = healthOf(object(kind, status), []);
        return health.state === 'Healthy' || /^[^[]/.test(health.message);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe('a Deployment', () => {
  const [before, applied, after] = ['00', '10', '20'].map((second) => `2030-01-01T00:00:${second}Z`);
  const stateOf = ({
    replicas = 4,
    owned = {},
    reason = 'NewReplicaSetAvailable',
    at = after,
    available = 'True',
    ...status
  }: any) => {
    const reported = conditions(
      condition('Available', available),
      condition('Progressing', 'True', { reason, lastUpdateTime: at }),
    );
    const deployment = object('Deployment', { ...rolledOut, ...reported, ...status }, { replicas });
    const entry = { manager: 'fleetcast', operation: 'Apply', time: applied, fieldsV1: { 'f:spec': owned } };
    deployment.metadata.managedFields = owned ? [entry] : [];
    return healthOf(deployment, []).state;
  };

  test.each<[string, string, object]>([
    ['Healthy', 'it grows', {}],
    ['Healthy', 'it shrinks', { replicas: 2 }],
    ['Healthy', 'its controller has not seen the new size', old],
    ['Progressing', 'the manifest sets the size', { owned: { 'f:replicas': {} } }],
    ['Progressing', 'it is not a copy', { owned: null }],
    ['Progressing', 'too few replicas are available', { available: 'False' }],
    ['Progressing', 'no replica is available', { availableReplicas: 0 }],
    ['Progressing', 'it is rolling out', { reason: 'ReplicaSetUpdated' }],
    ['Progressing', 'it has old replicas', { updatedReplicas: 0 }],
    ['Progressing', 'the unseen change may be ours', { ...old, at: applied }],
    ['Progressing', 'the unseen change is not of its size', { ...old, unavailableReplicas: 1 }],
    ['Progressing', 'two changes are unseen', { observedGeneration: 0 }],
  ])('that is autoscaled is %s when %s', (state, _, change) => expect(stateOf(change)).toBe(state));

  test.each<[string, string, object]>([
    ['Unhealthy', 'after our last write', {}],
    ['Progressing', 'before our last write', { at: before }],
    ['Progressing', 'in the second of our last write', { at: applied }],
    [
      'Unhealthy',
      'before our last write, with no other template in use',
      { at: before, replicas: 3, updatedReplicas: 3 },
    ],
  ])('is %s if it ran out of time %s', (state, _, change) => {
    expect(stateOf({ reason: 'ProgressDeadlineExceeded', updatedReplicas: 1, ...change })).toBe(state);
  });
});

describe('health checks', () => {
  const check = (healthy, failed?) => [{ apiVersion: 'example.com/v2', kind: 'Widget', healthy, failed }];
  const allReady = 'object.status.conditions.filter(c, c.type == "Ready").all(c, c.status == "True")';

  test.each<[string, string | undefined, any, string, string?]>([
    ['object.status.up', undefined, { up: true }, 'Healthy', undefined],
    [
      'object.status.count == 3',
      'false',
      { count: 3, ...conditions(condition('Stalled', 'True')) },
      'Healthy',
      undefined,
    ],
    ['object.status.up', 'object.status.error != ""', { up: true }, 'Healthy', undefined],
    ['object.status.up', undefined, { up: false, message: 'own words' }, 'Progressing', 'own words'],
    ['object.status.up', 'object.status.down', undefined, 'Progressing', 'no such key: object.status'],
    ['object.status.up', undefined, { up: true, ...old }, 'Progressing', 'not yet observed'],
    [allReady, 'true', conditions(condition('Ready', 'True', old)), 'Progressing', 'not yet observed'],
    [allReady, undefined, { ...now, ...conditions(condition('Ready', 'True', old)) }, 'Progressing', 'earlier'],
    ['true', 'object.status.down', { down: true, ...said }, 'Unhealthy', 'Why: own words'],
    ['object.status.up +', undefined, {}, 'Unhealthy', 'syntax error'],
    ['objcet.status.up', undefined, {}, 'Unhealthy', 'no variable objcet'],
    ['object.status.up', undefined, { up: 'yes' }, 'Unhealthy', 'neither true nor false'],
    ['true', '1 / 0 == 1', {}, 'Unhealthy', '"failed" expression'],
  ])('healthy: %s, failed: %s, on %j is %s', (healthy, failed, status, state, message) => {
    expect(healthOf(object('Widget', status), check(healthy, failed))).toEqual({
      state,
      message: message && expect.stringContaining(message),
    });
  });

  test('replace the built-in rule of their own group and kind only', () => {
    const own = { apiVersion: 'batch/v1', kind: 'Job', healthy: 'true' };
    expect(healthOf(object('Job'), [own]).state).toBe('Healthy');
    expect(healthOf(object('Job'), [{ ...own, apiVersion: 'example.com/v1' }]).state).toBe('Progressing');
  });

  test('see nothing of the data of a Secret', () => {
    const secret = { ...object('Secret'), data: { a: 'YQ==' }, stringData: { a: 'a' } };
    secret.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}', kept: 'yes' };
    const before = JSON.stringify(secret);
    const healthy = '!has(object.data) && !has(object.stringData) && object.metadata.annotations == {"kept": "yes"}';
    expect(healthOf(secret, [{ apiVersion: 'v1', kind: 'Secret', healthy }])).toEqual({ state: 'Healthy' });
    expect(JSON.stringify(secret)).toBe(before);
  });
});
