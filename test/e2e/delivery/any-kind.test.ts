import { describe, expect, test } from '@jest/globals';
import {
  clusterPropagation,
  placedOn,
  propagation,
  secretData,
  until,
  untilGone,
  untilMember,
  untilReady,
  useFleet,
} from '../../support/index.js';
import {
  configMap,
  crd,
  custom,
  deployment,
  objectOf,
  podTemplate,
  secret,
  volumeClaim,
} from '../../support/objects.js';
import { marksOn, uidOf, untilReason } from '../../support/outcomes.js';

const fleet = useFleet();
const { hub, paris, tokyo } = fleet;
const placement = placedOn('paris');

describe('manifests of any kind', () => {
  test.concurrent('a Namespace and a CRD go first, whatever the order of the list', async () => {
    const onParis = paris.record();
    const manifests = [custom('Gadget', 'ordered/one'), crd('Gadget'), objectOf('v1', 'Namespace', 'ordered')];
    const owner = await hub.apply(clusterPropagation('ordered', { placement, manifests }));

    await untilReason(hub, owner, 'paris', 'Applied', '3 objects applied');
    await until(paris, 'Gadget/ordered/one');
    expect(onParis.writes({ resource: 'gadgets' }).map(({ code }) => code)).toEqual([201]);
  });

  test.concurrent('a kind that one member lacks is reported there, and delivered when it appears', async () => {
    await paris.apply(crd('Latecomer'));
    const manifests = [custom('Latecomer', 'one'), configMap('beside-latecomer')];
    const owner = await hub.apply(propagation('late', { placement: placedOn('paris', 'tokyo'), manifests }));

    await untilReason(hub, owner, 'paris', 'Applied');
    await untilMember(hub, owner, 'tokyo', { state: 'Failed' });
    await untilReason(hub, owner, 'tokyo', 'Rejected', 'does not serve Latecomer in example.com/v1');
    await until(tokyo, 'ConfigMap/default/beside-latecomer');

    await tokyo.apply(crd('Latecomer'));
    await untilReady(hub, owner);
    await until(tokyo, 'Latecomer/default/one');
  });

  test.concurrent('a CRD that is deleted and installed again gets its objects back', async () => {
    await paris.apply(crd('Phoenix'));
    const owner = await hub.apply(propagation('phoenix', { placement, manifests: [custom('Phoenix', 'one')] }));
    await untilReady(hub, owner);

    await paris.delete(crd('Phoenix'));
    await untilGone(paris, crd('Phoenix'));
    await untilMember(hub, owner, 'paris', { state: 'Failed', reason: 'Rejected' });
    await paris.apply(crd('Phoenix'));
    await untilReady(hub, owner);
    await until(paris, 'Phoenix/default/one');
  });

  test.concurrent('a new apiVersion is the same object, also while the member does not serve it', async () => {
    await paris.apply(crd('Versioned', { versions: ['v1', 'v2'] }));
    const inVersion = (version: string) =>
      propagation('versioned', { placement, manifests: [objectOf(`example.com/${version}`, 'Versioned', 'one')] });
    const copy = custom('Versioned', 'one');
    await untilReady(hub, await hub.apply(inVersion('v1')));
    const uid = await uidOf(paris, copy);

    await untilReason(hub, await hub.apply(inVersion('v3')), 'paris', 'Rejected', 'example.com/v3');
    const owner = await hub.apply(inVersion('v2'));
    await untilReady(hub, owner);
    expect(await uidOf(paris, copy)).toBe(uid);

    await hub.delete(owner);
    await untilGone(paris, copy);
  });

  test.concurrent('an object that was exported with its server fields is delivered', async () => {
    const exported = await tokyo.apply(configMap('default/exported'));
    await untilReady(hub, await hub.apply(propagation('exported', { placement, manifests: [exported] })));
    await until(paris, exported, { data: { key: 'value' } });
  });
});

describe('pruning', () => {
  test.concurrent('a dropped manifest, field or stringData key is removed', async () => {
    const first = [configMap('dropped'), secret('trimmed', { stays: 'a', goes: 'b' }, { labels: { goes: 'too' } })];
    await untilReady(hub, await hub.apply(propagation('pruned', { placement, manifests: first })));

    const manifests = [secret('trimmed', { stays: 'a' })];
    await untilReady(hub, await hub.apply(propagation('pruned', { placement, manifests })));
    expect(await paris.get('ConfigMap/default/dropped')).toBeUndefined();
    const trimmed = await until(paris, 'Secret/default/trimmed');
    expect(trimmed.data).toEqual(secretData({ stays: 'a' }));
    expect(trimmed.metadata.labels.goes).toBeUndefined();
  });

  test.concurrent('a copy stays until its replacement is delivered', async () => {
    const holding = (manifest: object) => propagation('replaced', { placement, manifests: [manifest] });
    await untilReady(hub, await hub.apply(holding(configMap('old'))));

    await untilReason(hub, await hub.apply(holding(configMap('new', { 'bad key': 'x' }))), 'paris', 'Rejected');
    expect(await paris.get('ConfigMap/default/old')).toBeDefined();

    await untilReady(hub, await hub.apply(holding(configMap('new'))));
    expect(await paris.get('ConfigMap/default/old')).toBeUndefined();
  });

  test.concurrent('namespaces, CRDs, volumes and annotated objects are kept, and can be taken back', async () => {
    const volume = objectOf('v1', 'PersistentVolume', 'kept', {
      spec: { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/data' } },
    });
    const annotated = configMap('kept/annotated', {}, { annotations: { 'fleetcast.io/prune': 'false' } });
    const manifests = [objectOf('v1', 'Namespace', 'kept'), crd('Keeper'), volume, volumeClaim('kept/data'), annotated];
    const owner = clusterPropagation('kept', { placement, manifests });
    await untilReason(hub, await hub.apply(owner), 'paris', 'Progressing', 'not bound');
    await paris.patchStatus('PersistentVolumeClaim/kept/data', { phase: 'Bound' });
    await untilReady(hub, owner);

    await hub.delete(owner);
    await untilGone(hub, owner);
    for (const manifest of manifests) {
      const left = await until(paris, manifest);
      expect(left.metadata.deletionTimestamp).toBeUndefined();
      expect(marksOn(left).filter((key) => key !== 'fleetcast.io/prune')).toEqual(['fleetcast.io/left-by']);
    }

    const thief = await hub.apply(clusterPropagation('thief', { placement, manifests: [volumeClaim('kept/data')] }));
    await untilReason(hub, thief, 'paris', 'Conflict');
    await untilReady(hub, await hub.apply(owner));
    for (const manifest of manifests) expect(marksOn(await paris.get(manifest))).not.toContain('fleetcast.io/left-by');
  });

  test.concurrent('prune: "true" deletes a kind that is otherwise kept', async () => {
    const doomed = crd('Doomed');
    doomed.metadata.annotations = { 'fleetcast.io/prune': 'true' };
    const owner = await hub.apply(clusterPropagation('doomed', { placement, manifests: [doomed] }));
    await untilReady(hub, owner);

    await hub.delete(owner);
    await untilGone(hub, owner);
    expect(await paris.get(doomed)).toBeUndefined();
  });
});

describe('bad input that only a member or a render can find', () => {
  const patch = (...jsonPatch: object[]) => ({ overrides: [{ jsonPatch }] });
  const evaluated = (text: string) => ({ substitute: true, manifests: [configMap('bad', { key: text })] });

  test.concurrent.each<[string, object, RegExp]>([
    ['twice', { manifests: [configMap('twin'), configMap('twin')] }, /manifests\[1\].*twin.*manifests\[0\]/],
    ['name', { manifests: [objectOf('v1', 'ConfigMap', 'x', { metadata: { name: '../x' } })] }, /manifests\[0\].*name/],
    ['label', { manifests: [configMap('bad', {}, { labels: { version: 1 } })] }, /manifests\[0\].*labels/],
    ['number', { manifests: [secret('bad', { port: 5432 })] }, /manifests\[0\].*stringData\.port must be a string/],
    ['path', patch({ op: 'replace', path: '/data/none', value: 'x' }), /overrides\[0\].*\/data\/none.*does not exist/],
    ['syntax', evaluated('${{ cluster. }}'), /manifests\[0\] \(ConfigMap bad\): data\.key: syntax error/],
    ['unclosed', evaluated('${{ cluster.name'), /manifests\[0\].*no closing/],
    ['missing', evaluated('${{ cluster.values.none }}'), /manifests\[0\].*none/],
    ['long', evaluated(`\${{ '${'x'.repeat(5000)}' }}`), /manifests\[0\].*limit of 4096/],
    ['costly', evaluated(`\${{ ${'[0,1,2,3,4,5,6,7,8,9].all(x, '.repeat(9)}true${')'.repeat(9)} }}`), /limit.*steps/],
    ['selector', { placement: { ...placement, clusterSelector: { matchLabels: { env: 'a b' } } } }, /"a b"/],
  ])('%s: the render fails, and changes and prunes nothing', async (name, broken, message) => {
    const [changed, pruned] = [`${name}-changed`, `${name}-pruned`];
    const good = { placement, manifests: [configMap(changed), configMap(pruned)] };
    await untilReady(hub, await hub.apply(propagation(`bad-${name}`, good)));
    const onParis = paris.record();

    const spec: any = { placement, manifests: [], ...broken };
    const manifests = [...spec.manifests, configMap(changed, { key: 'other' })];
    const owner = await hub.apply(propagation(`bad-${name}`, { ...spec, manifests }));
    await untilReason(hub, owner, 'paris', 'RenderFailed', message);
    expect([...onParis.writes({ name: changed }), ...onParis.writes({ name: pruned })]).toEqual([]);
  });

  test.concurrent.each<[string, object, RegExp]>([
    ['typo', deployment('typo', { replica: 2 }), /Deployment default\/typo.*replica/],
    ['type', deployment('type', { replicas: 'two' }), /Deployment default\/type.*replicas/],
    ['invalid', deployment('invalid', { replicas: -1 }), /Deployment default\/invalid.*replicas/],
    ['quantity', deployment('quantity', { template: podTemplate({ resources: { limits: { cpu: 'a' } } }) }), /quantit/],
  ])('%s: the member refuses one object, and gets the others', async (name, manifest, message) => {
    const manifests = [manifest, configMap(`beside-${name}`)];
    const owner = await hub.apply(propagation(`refused-${name}`, { placement, manifests }));
    await untilReason(hub, owner, 'paris', 'Rejected', message);
    await until(paris, `ConfigMap/default/beside-${name}`);
  });

  test.concurrent('a namespaced object with nowhere to go is named', async () => {
    const owner = await hub.apply(clusterPropagation('nowhere', { placement, manifests: [configMap('lost')] }));
    await untilReason(hub, owner, 'paris', 'RenderFailed', /manifests\[0\].*has no namespace/);
  });
});

test('kubectl apply refuses what a CRD can tell is wrong', async () => {
  const reference = { apiVersion: 'v1', kind: 'Secret' };
  const selecting = (requirement: object) => ({ placement: { clusterSelector: { matchExpressions: [requirement] } } });
  const cases: [object, RegExp][] = [
    [{ placement: undefined }, /spec\.placement: Required/],
    [{ manifests: undefined }, /set manifests, resources or source/],
    [{ manifests: [{ apiVersion: 'v1', metadata: { name: 'x' } }] }, /manifests\[0\]\.kind: Required/],
    [{ manifests: [{ ...reference, metadata: {} }] }, /manifests\[0\]\.metadata\.name: Required/],
    [{ manifests: Array(1001).fill(configMap('x')) }, /at most 1000 items/],
    [{ resources: [reference] }, /set either name or selector/],
    [{ resources: [{ ...reference, name: 'x', selector: {} }] }, /set either name or selector/],
    [{ resources: [{ ...reference, selector: {}, targetName: 'x' }] }, /targetName needs name/],
    [{ overrides: [{ target: { kind: 'Secret' } }] }, /set either merge or jsonPatch/],
    [{ overrides: [{ jsonPatch: [{ op: 'set', path: '/a' }] }] }, /Unsupported value: "set"/],
    [{ overrides: [{ jsonPatch: [{ op: 'move', path: '/a' }] }] }, /from goes with move and copy/],
    [{ feedback: [{ name: 'x', target: { kind: 'Secret' }, expression: 'object.data' }] }, /cannot read a Secret/],
    [{ healthChecks: [{ ...reference, healthy: 'x'.repeat(4097) }] }, /4096/],
    [{ policy: { drift: 'Ignore' } }, /supported values: "Repair", "Report"/],
    [{ policy: { ignoreFields: ['spec.replicas'] } }, /ignoreFields\[0\]/],
    [{ policy: { tolerateUnreachable: '110%' } }, /a count or a percentage/],
    [{ policy: { tolerateUnreachable: -1 } }, /a count or a percentage/],
    [selecting({ key: 'env', operator: 'In' }), /In and NotIn need values/],
    [{ targetNamespace: 'Shop' }, /spec\.targetNamespace/],
    [{ targetNamespace: 'a', placement: { namespaces: ['b'] } }, /set either targetNamespace or/],
    [{ manifest: [] }, /unknown field "spec\.manifest"/],
  ];
  const valid = { placement, manifests: [] };
  const items = [
    ...cases.map(([spec], index) => clusterPropagation(`refusal-${index}`, { ...valid, ...spec })),
    propagation('fan-out', { ...valid, placement: { namespaces: ['other'] } }),
    propagation('moved', { ...valid, targetNamespace: 'other' }),
  ];
  const input = items.map((item) => JSON.stringify(item)).join('\n');
  const { code, stdout, stderr } = await hub.kubectl(['apply', '-f', '-'], { input });

  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  const expected = [...cases.map(([, message]) => message), /"spec\.placement\.namespaces"/, /"spec\.targetNamespace"/];
  expect(stderr.split(/^(?=Error from server)/m)).toEqual(expected.map((message) => expect.stringMatching(message)));
});
