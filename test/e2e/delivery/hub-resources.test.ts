import { describe, expect, jest, test } from '@jest/globals';
import { Hub } from '../../../src/kube/hub.js';
import { memberEndpoint } from '../../../src/kube/kubeconfig.js';
import {
  clusterPropagation,
  consistently,
  eventually,
  finishRollout,
  placedOn,
  propagation,
  secretData,
  until,
  untilGone,
  untilReady,
  useFleet,
} from '../../support/index.js';
import { configMap, crd, custom, deployment, job, objectOf, secret } from '../../support/objects.js';
import { marksOn, namesIn, untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris } = fleet;
const placement = placedOn('paris');
const named = (kind: string, name: string, more = {}) => ({ apiVersion: 'v1', kind, name, ...more });

describe('hub objects by reference', () => {
  test.concurrent('a named object is awaited, followed, and outlived by its copy', async () => {
    const resources = [named('Secret', 'followed', { targetName: 'renamed' })];
    const owner = await hub.apply(propagation('followed', { placement, resources }));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'Secret default/followed');

    await hub.apply(secret('followed', { key: 'one' }));
    const first = await untilReady(hub, owner);
    await hub.apply(secret('followed', { key: 'two' }));
    await until(paris, 'Secret/default/renamed', { data: secretData({ key: 'two' }) });
    await eventually(async () =>
      expect((await untilReady(hub, owner)).status.revision).not.toBe(first.status.revision),
    );

    await hub.delete('Secret/default/followed');
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound');
    await until(paris, 'Secret/default/renamed', { data: secretData({ key: 'two' }) });
  });

  test.concurrent('a reference is read once a fault in the placement is mended', async () => {
    await hub.apply(secret('late', { key: 'one' }));
    const placed = (env: string) =>
      propagation('late', {
        placement: { ...placement, clusterSelector: { matchLabels: { env } } },
        resources: [named('Secret', 'late')],
      });
    await untilReason(hub, await hub.apply(placed('not valid')), 'paris', 'RenderFailed');
    await untilReady(hub, await hub.apply(placed('none')));
  });

  test.concurrent('a selector follows labels, and prunes all but the last match', async () => {
    await hub.createNamespace('selected');
    const labelled = (name: string, share: string) => configMap(`selected/${name}`, {}, { labels: { share } });
    const untilHeld = (...names: string[]) =>
      eventually(async () => expect(await namesIn(paris, 'ConfigMap/selected')).toEqual(names));
    await Promise.all([labelled('a', 'yes'), labelled('b', 'yes'), labelled('c', 'no')].map((each) => hub.apply(each)));
    const resources = [{ apiVersion: 'v1', kind: 'ConfigMap', selector: { matchLabels: { share: 'yes' } } }];
    const owner = await hub.apply(propagation('selected/all', { placement, resources }));
    await untilHeld('a', 'b');

    await hub.apply(labelled('c', 'yes'));
    await hub.apply(labelled('a', 'no'));
    await hub.delete('ConfigMap/selected/b');
    await untilHeld('c');

    await hub.apply(labelled('c', 'no'));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'share=yes');
    await untilHeld('c');
  });

  test.concurrent('a copy leaves behind what ties it to the hub', async () => {
    const labels = {
      'app.kubernetes.io/managed-by': 'Helm',
      'kustomize.toolkit.fluxcd.io/name': 'apps',
      'reconcile.external-secrets.io/managed': 'true',
      team: 'shop',
    };
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"key":"value"}}',
      'argocd.argoproj.io/tracking-id': 'app',
      'meta.helm.sh/release-name': 'app',
      'cert-manager.io/certificate-name': 'app',
      note: 'stays',
    };
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: 'b0a7' }];
    await hub.apply(
      secret('tied', undefined, { labels, annotations, ownerReferences, finalizers: ['example.com/hold'] }),
    );
    await untilReady(hub, await hub.apply(propagation('tied', { placement, resources: [named('Secret', 'tied')] })));

    const copy = await until(paris, 'Secret/default/tied');
    const keys = Object.keys({ ...copy.metadata.labels, ...copy.metadata.annotations });
    expect(keys.filter((key) => !marksOn(copy).includes(key))).toEqual(['team', 'note']);
    expect([copy.metadata.ownerReferences, copy.metadata.finalizers]).toEqual([undefined, undefined]);
  });

  test.concurrent('a member allocates its own addresses, ports and Job selector', async () => {
    const service = (name: string, spec: object) =>
      objectOf('v1', 'Service', name, { spec: { ports: [{ port: 80 }], ...spec } });
    const original = await hub.apply<any>(service('allocated', { type: 'NodePort' }));
    await paris.apply(
      service('squatter', { type: 'NodePort', clusterIP: original.spec.clusterIP, ports: original.spec.ports }),
    );
    await hub.apply(service('headless', { clusterIP: 'None' }));
    await hub.apply(job('allocated'));
    const resources = [
      named('Service', 'allocated'),
      named('Service', 'headless'),
      named('Job', 'allocated', { apiVersion: 'batch/v1' }),
    ];
    const owner = await hub.apply(propagation('allocated', { placement, resources }));

    await untilReason(hub, owner, 'paris', 'Progressing', /^Job default\/allocated: it has not completed$/);
    await until(paris, 'Service/default/headless', { spec: { clusterIP: 'None' } });
    expect((await until(paris, 'Service/default/allocated')).spec.clusterIP).not.toBe(original.spec.clusterIP);
  });

  test.concurrent('status of the original is not copied, and its changes cause no write', async () => {
    await hub.apply(deployment('busy', { replicas: 1 }));
    const resources = [named('Deployment', 'busy', { apiVersion: 'apps/v1' })];
    const owner = await hub.apply(propagation('busy', { placement, resources }));
    await untilReason(hub, owner, 'paris', 'Progressing', 'not yet observed');

    const recordings = [hub.record(), paris.record()];
    await finishRollout(hub, 'Deployment/default/busy');
    await hub.patch('Deployment/default/busy', {
      metadata: { annotations: { 'deployment.kubernetes.io/revision': '2' } },
    });
    await consistently(() => expect(recordings.flatMap((each) => each.writes({ name: 'busy' }))).toEqual([]));
  });

  test.concurrent('an object that is delivered onto itself is never written or deleted', async () => {
    const original = await hub.apply(secret('itself'));
    const spec = { placement: placedOn('local', 'paris'), resources: [named('Secret', 'itself')] };
    const owner = await hub.apply(propagation('itself', spec));
    await untilReady(hub, owner);

    await hub.delete(owner);
    await untilGone(hub, owner);
    expect(await hub.get(original)).toEqual(original);
    expect(await paris.get(original)).toBeUndefined();
  });

  test.concurrent('targetNamespace takes hub objects, and manifests that name no namespace', async () => {
    await hub.apply(configMap('moved'));
    const owner = clusterPropagation('moved', {
      placement: placedOn('local', 'paris'),
      targetNamespace: 'target',
      resources: [named('ConfigMap', 'moved', { namespace: 'default' })],
      manifests: [configMap('homeless'), configMap('elsewhere/settled')],
    });
    await untilReady(hub, await hub.apply(owner));
    for (const cluster of [hub, paris]) {
      expect(await namesIn(cluster, 'ConfigMap/target')).toEqual(['homeless', 'moved']);
      expect(await namesIn(cluster, 'ConfigMap/elsewhere')).toEqual(['settled']);
    }
  });

  test.concurrent('a kind that the hub does not serve yet is named, and followed once it does', async () => {
    await paris.apply(crd('Recipe'));
    const resources = [named('Recipe', 'soup', { apiVersion: 'example.com/v1' })];
    const owner = await hub.apply(propagation('recipe', { placement, resources }));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'the hub does not serve Recipe');

    await hub.apply(crd('Recipe'));
    await hub.apply(custom('Recipe', 'soup', { salt: 1 }));
    await until(paris, 'Recipe/default/soup', { spec: { salt: 1 } });
  });

  test.concurrent('a ClusterPropagation names the namespace of each reference that has one', async () => {
    const owner = await hub.apply(clusterPropagation('vague', { placement, resources: [named('Secret', 'any')] }));
    await untilReason(hub, owner, 'paris', 'ReferenceNotFound', 'needs a namespace');
  });
});

test('only kinds in use are watched, and only wanted Secrets are read', async () => {
  const proxy = await fleet.faultProxy(hub);
  await fleet.service.terminate();
  await hub.createNamespace('vault');
  await Promise.all(['wanted', 'private'].map((name) => hub.apply(secret(`vault/${name}`))));
  const onHub = hub.record();
  await fleet.startService({ kubeconfig: hub.kubeconfig({ server: proxy.url }) });
  const owner = await hub.apply(propagation('vault/one', { placement, resources: [named('Secret', 'wanted')] }));
  await untilReady(hub, owner);

  const inVault = onHub.requests({ resource: 'secrets', namespace: 'vault' });
  expect(new Set(inVault.flatMap(({ name }) => name ?? []))).toEqual(new Set(['wanted']));
  const everywhere = onHub.requests({ resource: 'secrets', namespace: undefined });
  expect(everywhere.filter(({ uri }) => !uri.includes('labelSelector=fleetcast.io'))).toEqual([]);
  expect(onHub.requests({ resource: 'pods' })).toEqual([]);
  const lists = proxy.requests.filter(({ path }) => path.includes('/namespaces/vault/secrets?'));
  expect(new Set(lists.map(({ accept }) => accept?.includes('as=PartialObjectMetadata')))).toEqual(new Set([true]));
});

test('an object is read once when its watch first lists, and once more when it changes', async () => {
  await hub.apply(configMap('read-once', { key: 'one' }));
  const client = new Hub(memberEndpoint(hub.kubeconfig()));
  const reads = jest.spyOn(client, 'get');
  const query = { ...named('ConfigMap', 'read-once'), namespace: 'default' };
  const subscription = client.references.follow(query, () => undefined);
  const untilFound = async (key) => {
    await eventually(() => expect(subscription.found).toMatchObject({ objects: [{ data: { key } }] }));
    // This waits for any read that is still queued.
    await client.references.refresh();
  };
  try {
    await untilFound('one');
    expect(reads).toHaveBeenCalledTimes(1);
    await hub.apply(configMap('read-once', { key: 'two' }));
    await untilFound('two');
    expect(reads).toHaveBeenCalledTimes(2);
  } finally {
    subscription.close();
    client.close();
  }
});
