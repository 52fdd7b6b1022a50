import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  clusterPropagation,
  finishRollout,
  memberStatusOf,
  placedOn,
  propagation,
  until,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import {
  configMap,
  crd,
  custom,
  deployment,
  job,
  objectOf,
  podTemplate,
  secret,
  volumeClaim,
  workload,
} from '../../support/objects.js';
import { untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const placement = placedOn('paris');
const conditions = (...list: [string, string][]) => ({
  conditions: list.map(([type, status]) => ({ type, status, reason: 'Because' })),
});

beforeAll(() => paris.apply(crd('Widget')));

describe('health and feedback', () => {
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
  const deadline = { conditions: [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }] };

  test.concurrent.each<[string, any, [object, string][]]>([
    [
      'Deployment',
      deployment('deployment'),
      [
        [counts, 'Applied'],
        [deadline, 'Unhealthy'],
      ],
    ],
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
  ])('%s', async (_, manifest, steps) => {
    const { kind, metadata } = manifest;
    const owner = await hub.apply(propagation(metadata.name, { placement, manifests: [manifest] }));
    await untilReason(hub, owner, 'paris', 'Progressing', `${kind} default/${metadata.name}`);
    for (const [status, reason] of steps) {
      await paris.patchStatus(manifest, status);
      await untilReason(hub, owner, 'paris', reason);
    }
  });

  test.concurrent('a CRD whose names are taken is Unhealthy', async () => {
    const clash = crd('Clash');
    clash.spec.names.shortNames = ['widgets'];
    const owner = await hub.apply(clusterPropagation('clash', { placement, manifests: [clash] }));
    await untilReason(hub, owner, 'paris', 'Unhealthy', 'names are not accepted');
  });

  test.concurrent('other kinds are judged by Ready, Reconciling and Stalled', async () => {
    const widget = custom('Widget', 'conventional');
    const owner = await hub.apply(propagation('conventional', { placement, manifests: [widget] }));
    await untilReady(hub, owner);
    for (const [type, status, reason, message] of [
      ['Ready', 'False', 'Progressing', 'not ready: Because'],
      ['Stalled', 'True', 'Unhealthy', 'stalled: Because'],
      ['Reconciling', 'True', 'Progressing', 'reconciling: Because'],
      ['Ready', 'True', 'Applied', ''],
    ] as const) {
      await paris.patchStatus(widget, conditions([type, status]));
      await untilReason(hub, owner, 'paris', reason, message);
    }
  });

  test.concurrent('the health of the previous generation does not count', async () => {
    const running = (image: string) =>
      propagation('upgraded', { placement, manifests: [deployment('upgraded', { template: podTemplate({ image }) })] });
    const owner = await hub.apply(running('web:1'));
    await finishRollout(paris, 'Deployment/default/upgraded');
    await untilReady(hub, owner);

    await hub.apply(running('web:2'));
    const first = await untilMember(hub, owner, 'paris', {});
    expect(memberStatusOf(first, 'paris').state).toBe('Pending');
    await untilReason(hub, owner, 'paris', 'Progressing', 'not yet observed generation 2');
    await finishRollout(paris, 'Deployment/default/upgraded');
    await untilReady(hub, owner);
  });

  test.concurrent('healthChecks replace the rules of a kind, and feedback follows the member', async () => {
    const widget = custom('Widget', 'checked');
    const owner = propagation('checked', {
      placement,
      manifests: [widget],
      healthChecks: [
        {
          apiVersion: 'example.com/v1',
          kind: 'Widget',
          healthy: 'object.status.up',
          failed: 'object.status.errors > 2',
        },
      ],
      feedback: [{ name: 'errors', target: { kind: 'Widget' }, expression: 'object.status.errors' }],
    });
    await untilReason(hub, await hub.apply(owner), 'paris', 'Progressing', 'does not pass yet');

    await paris.patchStatus(widget, { up: true, errors: 0, ...conditions(['Ready', 'False']) });
    await untilMember(hub, owner, 'paris', { reason: 'Applied', feedback: { errors: 0 } });
    await paris.patchStatus(widget, { errors: 1 });
    await untilMember(hub, owner, 'paris', { reason: 'Applied', feedback: { errors: 1 } });
    await paris.patchStatus(widget, { errors: 3 });
    await untilMember(hub, owner, 'paris', { reason: 'Unhealthy', feedback: { errors: 3 } });
  });

  test.concurrent.each<[string, object, string, RegExp]>([
    [
      'health',
      { healthChecks: [{ apiVersion: 'v1', kind: 'ConfigMap', healthy: 'object.' }] },
      'Unhealthy',
      /"healthy".*syntax/,
    ],
    [
      'feedback',
      { feedback: [{ name: 'x', target: {}, expression: 'object.' }] },
      'RenderFailed',
      /feedback x: syntax/,
    ],
    [
      'bulk',
      { feedback: [{ name: 'x', target: {}, expression: 'object.data' }] },
      'RenderFailed',
      /limit of 4096 bytes/,
    ],
  ])('a broken %s expression is named', async (name, spec, reason, message) => {
    const manifests = [configMap(name, { key: 'x'.repeat(5000) })];
    await untilReason(
      hub,
      await hub.apply(propagation(name, { placement, manifests, ...spec })),
      'paris',
      reason,
      message,
    );
  });

  test.concurrent('feedback and health checks never see the values of a Secret', async () => {
    const owner = propagation('discreet', {
      placement,
      manifests: [secret('discreet')],
      feedback: [{ name: 'data', target: { name: 'discreet' }, expression: 'object.data' }],
      healthChecks: [{ apiVersion: 'v1', kind: 'Secret', healthy: '!has(object.data)' }],
    });
    expect(memberStatusOf(await untilReady(hub, await hub.apply(owner)), 'paris').feedback).toBeUndefined();
  });
});

describe('dependsOn', () => {
  const after = (other: string, name: string, data?: object, where = placement) =>
    propagation(name, { placement: where, dependsOn: [{ name: other }], manifests: [configMap(name, data)] });

  test.concurrent('says what it waits for on each member', async () => {
    const owner = await hub.apply(after('base', 'waiting', undefined, placedOn('paris', 'tokyo')));
    await untilReason(hub, owner, 'paris', 'WaitingForDependency', 'Propagation/default/base, which does not exist');

    await hub.apply(propagation('base', { placement, manifests: [configMap('base')] }));
    await untilReason(hub, owner, 'paris', 'Applied');
    await untilReason(hub, owner, 'tokyo', 'WaitingForDependency', 'is not placed on tokyo');
    expect(await tokyo.get('ConfigMap/default/waiting')).toBeUndefined();
  });

  test.concurrent("holds back new content until the other's current revision succeeds, but not repairs", async () => {
    const database = (replicas: number) =>
      propagation('database', { placement, manifests: [deployment('database', { replicas })] });
    await hub.apply(database(1));
    await finishRollout(paris, 'Deployment/default/database');
    const owner = await hub.apply(after('database', 'client', { key: 'one' }));
    await untilReady(hub, owner);

    await untilReason(hub, await hub.apply(database(2)), 'paris', 'Progressing', 'generation 2');
    await paris.delete('ConfigMap/default/client');
    await until(paris, 'ConfigMap/default/client');
    await untilReady(hub, owner);

    await untilReason(
      hub,
      await hub.apply(after('database', 'client', { key: 'two' })),
      'paris',
      'WaitingForDependency',
    );
    expect((await until(paris, 'ConfigMap/default/client')).data).toEqual({ key: 'one' });
    await finishRollout(paris, 'Deployment/default/database');
    await until(paris, 'ConfigMap/default/client', { data: { key: 'two' } });
  });

  test.concurrent('a cycle is named, and clears when it is broken', async () => {
    const owners = [after('egg', 'hen'), after('hen', 'egg')];
    for (const owner of owners) await hub.apply(owner);
    const cycle = 'Propagation/default/hen -> Propagation/default/egg -> Propagation/default/hen';
    await untilReason(hub, owners[0]!, 'paris', 'RenderFailed', cycle);

    await hub.patch(owners[1]!, { spec: { dependsOn: null } });
    for (const owner of owners) await untilReady(hub, owner);
  });
});
