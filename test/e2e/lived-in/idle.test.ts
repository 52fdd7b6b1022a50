import { expect, test } from '@jest/globals';
import { PATIENT } from '../../support/fault-scenes.js';
import { base64, consistently, example, memberStatusOf, until, untilGone, untilReady } from '../../support/index.js';
import { controller, useLivedInFleet } from '../../support/lived-in.js';
import { configMap, crd, custom, deployment, job, objectOf } from '../../support/objects.js';

/** `IDLE_SECONDS=300 npm test -- lived-in/idle` is the long form, which also sees a contest clear. */
const IDLE_MS = Number(process.env.IDLE_SECONDS ?? 8) * 1000;
const RBAC = 'rbac.authorization.k8s.io/v1';

const scene = useLivedInFleet();
const { fleet, hub } = scene;

test(
  'a member with an operator, a webhook, an aggregated role, a Job and an autoscaler gets no write while idle',
  async () => {
    const { oslo } = scene;
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { into: 'whole' } }] };
    const clientConfig = { caBundle: 'Cg==', service: { name: 'operator', namespace: 'busy' } };
    const webhooks = [{ name: 'a.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'], clientConfig }];
    const task = job('task');
    await oslo.createNamespace('busy', { inject: 'enabled' });
    const stops = [
      controller(
        'cainjector',
        oslo,
        '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/operator',
        (live) => !live.webhooks[0].clientConfig.caBundle,
        [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: base64(oslo.access.credentials.ca) }],
      ),
      controller('operator', oslo, '/apis/example.com/v1/namespaces/busy/widgets/w', ({ spec }) => !spec.address, {
        metadata: { finalizers: ['example.com/operator'] },
        spec: { address: 'assigned' },
      }),
    ];
    try {
      const [app] = await hub.applyYaml(example('autoscaled-app.yaml'));
      await scene.deliver('busy', {
        manifests: [
          crd('Widget'),
          custom('Widget', 'w', { address: '' }),
          deployment('operator'),
          objectOf('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'operator', { webhooks }),
          objectOf(RBAC, 'ClusterRole', 'whole', { aggregationRule, rules: [] }),
          objectOf(RBAC, 'ClusterRole', 'part', { metadata: { labels: { into: 'whole' } }, rules }),
          { ...task, spec: { ...task.spec, ttlSecondsAfterFinished: 1 } },
        ],
      });
      await until(oslo, 'Deployment/default/storefront', { status: { readyReplicas: 3 } }, PATIENT);
      await until(oslo, 'Widget/busy/w', { spec: { address: 'assigned' } });
      await until(oslo, 'ClusterRole/whole', { rules });
      await untilGone(oslo, 'Job/busy/task', PATIENT);
      await untilReady(hub, app, undefined, PATIENT);

      await scene.deliver('calmed', { manifests: [configMap('c')] });
      for (let edit = 0; edit < 6; edit++) {
        await oslo.patch('ConfigMap/calmed/c', { data: { key: 'edited' } });
        await until(oslo, 'ConfigMap/calmed/c', { data: { key: 'value' } });
      }
      await scene.untilStatus('calmed', { reason: 'Contested' });

      const recording = oslo.record();
      await fleet.service.restart();
      await consistently(() => expect(recording.writes()).toEqual([]), { forMs: IDLE_MS, intervalMs: 1000 });
      expect(recording.requests({ verb: 'watch' })).not.toEqual([]);
      const owners = await Promise.all(
        [app, 'ClusterPropagation/busy', 'ClusterPropagation/calmed'].map((each) => hub.get(each)),
      );
      const calmed = IDLE_MS > 130_000 ? 'Applied' : 'Contested';
      expect(owners.map((owner) => memberStatusOf(owner, 'oslo').reason)).toEqual(['Applied', 'Applied', calmed]);
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
  },
  IDLE_MS + 120_000,
);
