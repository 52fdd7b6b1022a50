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
import { configMap, crd, custom, deployment, podTemplate, secret } from '../../support/objects.js';
import { untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const placement = placedOn('paris');
const conditions = (...list: [string, string][]) => ({
  conditions: list.map(([type, status]) => ({ type, status, reason: 'Because' })),
});

beforeAll(() => paris.apply(crd('Widget')));

describe('health and feedback', () => {
  test.concurrent("status follows a Deployment's health", async () => {
    const manifest = deployment('deployment');
    const owner = await hub.apply(propagation('deployment', { placement, manifests: [manifest] }));
    await untilReason(hub, owner, 'paris', 'Progressing', 'Deployment default/deployment');
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await paris.patchStatus(manifest, { observedGeneration: 1, ...counts });
    await untilReason(hub, owner, 'paris', 'Applied');
    const deadline = { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' };
    await paris.patchStatus(manifest, { conditions: [deadline] });
    await untilReason(hub, owner, 'paris', 'Unhealthy');
  });

  test.concurrent('a CRD whose names are taken is Unhealthy', async () => {
    const clash = crd('Clash');
    clash.spec.names.shortNames = ['widgets'];
    const owner = await hub.apply(clusterPropagation('clash', { placement, manifests: [clash] }));
    await untilReason(hub, owner, 'paris', 'Unhealthy', 'names are not accepted');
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

  test.concurrent('a broken health expression is named', async () => {
    const healthChecks = [{ apiVersion: 'v1', kind: 'ConfigMap', healthy: 'object.' }];
    const owner = await hub.apply(propagation('health', { placement, manifests: [configMap('health')], healthChecks }));
    await untilReason(hub, owner, 'paris', 'Unhealthy', /"healthy".*syntax/);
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
