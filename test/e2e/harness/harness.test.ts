import { describe, expect, test } from '@jest/globals';
import { Agent, ProxyAgent, request } from 'undici';
import { consistently, eventually, outputOf, until, untilGone, useFleet } from '../../support/index.js';

// Other tests trust these faults and counts: one that silently did nothing would let them pass for no reason.

const configMap = (name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
});
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

const widgetCrd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

const fleet = useFleet({ service: false, register: false });
const { paris } = fleet;
const { ca, users } = paris.access.credentials;
const direct = new Agent({ connect: { ca } });

const asService = (url: string, options = {}) =>
  request(url, {
    dispatcher: direct,
    headers: { authorization: `Bearer ${users.fleetcast.token}`, 'content-type': 'application/json' },
    ...options,
  });

async function statusOf(url: string, options = {}) {
  const { statusCode, body } = await asService(url, options);
  await body.dump();
  return statusCode;
}

async function openWatch(server: string) {
  // With no version, the watch cache would have to catch up with an etcd that other clusters write to.
  const { body } = await asService(`${server}${CONFIG_MAPS}?watch=true&resourceVersion=0`);
  const watch = { text: '', close: () => body.destroy() };
  body.on('data', (chunk) => (watch.text += chunk)).on('error', () => undefined);
  return watch;
}

describe('a shared cluster', () => {
  test('is wiped of objects, finalizers and kinds by restoring its storage', async () => {
    const clean = await paris.storage.backup();
    await paris.apply(configMap('held', { finalizers: ['example.com/hold'] }));
    await paris.apply(widgetCrd);
    await paris.storage.restore(clean);

    await untilGone(paris, 'ConfigMap/default/held');
    await eventually(async () => expect(await statusOf(`${paris.url}/apis/example.com/v1/widgets`)).toBe(404));
  });

  test('accepts a client certificate', async () => {
    const { cert, key } = users.fleetcast;
    const dispatcher = new Agent({ connect: { ca, cert, key } });
    expect(await statusOf(paris.url + CONFIG_MAPS, { dispatcher, headers: {} })).toBe(200);
    expect(await statusOf(paris.url + CONFIG_MAPS, { headers: {} })).toBe(403);
  });

  test("records the service's requests and not the test's", async () => {
    const recording = paris.record();
    await outputOf(paris.kubectl(['create', 'configmap', 'by-admin']));
    await statusOf(paris.url + CONFIG_MAPS, { method: 'POST', body: JSON.stringify(configMap('by-service')) });
    (await openWatch(paris.url)).close();

    await eventually(() => expect(recording.requests().map(({ verb }) => verb)).toEqual(['create', 'watch']));
    expect(recording.writes()).toMatchObject([{ resource: 'configmaps', name: 'by-service', code: 201 }]);
  });
});

describe('the fault proxy', () => {
  test('fails the chosen requests, as often as asked', async () => {
    const proxy = await fleet.faultProxy(paris);
    proxy.fail(429, { path: '/configmaps', retryAfter: 3, times: 1 });

    expect(await statusOf(`${proxy.url}/version`)).toBe(200);
    const { headers, body } = await asService(proxy.url + CONFIG_MAPS);
    expect(headers['retry-after']).toBe('3');
    expect(await body.json()).toMatchObject({ code: 429, reason: 'TooManyRequests' });
    await statusOf(proxy.url + CONFIG_MAPS);
    expect(proxy.requests.map(({ status }) => status)).toEqual([200, 429, 200]);
  });

  test('refuses connections until healed', async () => {
    const proxy = await fleet.faultProxy(paris);
    await proxy.refuse();
    await expect(statusOf(`${proxy.url}/version`)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    await proxy.heal();
    expect(await statusOf(`${proxy.url}/version`)).toBe(200);
  });

  test('holds requests and events while frozen', async () => {
    const proxy = await fleet.faultProxy(paris);
    const watch = await openWatch(proxy.url);
    proxy.freeze();
    const held = statusOf(`${proxy.url}/version`);
    await paris.apply(configMap('while-frozen'));
    await eventually(() => expect(proxy.requests).toHaveLength(2));
    await consistently(() => !proxy.requests[1]!.status && !watch.text.includes('while-frozen'), { forMs: 300 });

    await proxy.heal();
    expect(await held).toBe(200);
    await eventually(() => expect(watch.text).toContain('while-frozen'));
  });

  test('silences and expires watches', async () => {
    const proxy = await fleet.faultProxy(paris);
    const watch = await openWatch(proxy.url);
    proxy.silenceWatches();
    await paris.apply(configMap('unheard'));
    await consistently(() => expect(watch.text).not.toContain('unheard'), { forMs: 300 });

    proxy.expireWatches();
    await eventually(() => expect(watch.text).toMatch(/"type":"ERROR".*"code":410/));
  });

  test('loses the reply to a write that happened', async () => {
    const proxy = await fleet.faultProxy(paris);
    proxy.loseReplies({ method: 'POST' });
    const write = statusOf(proxy.url + CONFIG_MAPS, { method: 'POST', body: JSON.stringify(configMap('unanswered')) });
    await expect(write).rejects.toMatchObject({ code: 'UND_ERR_SOCKET' });
    await until(paris, 'ConfigMap/default/unanswered');
  });
});

test('the CONNECT proxy tunnels to an API server', async () => {
  const proxy = await fleet.connectProxy();
  const dispatcher = new ProxyAgent({ uri: proxy.url, requestTls: { ca } });
  expect(await statusOf(paris.url + CONFIG_MAPS, { dispatcher })).toBe(200);
  expect(proxy.tunnels).toEqual([new URL(paris.url).host]);
});

test('Valkey can be watched, flushed and restarted with other arguments', async () => {
  const { valkey } = fleet;
  const monitor = await fleet.monitorValkey();
  await valkey.command('SET', 'key', 'planted');
  await eventually(() => expect(monitor.output()).toContain('planted'));
  await valkey.flush();
  expect(await valkey.command('DBSIZE')).toBe('0');

  await valkey.stop();
  await valkey.start(['--maxmemory', '1']);
  await expect(valkey.command('SET', 'key', 'value')).rejects.toThrow('OOM');
});

test('a private API server is restored from a backup with new UIDs', async () => {
  const server = await fleet.startApiServer('private');
  await server.apply(widgetCrd);
  const widget = await server.apply({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'old' } });
  const backup = await server.backup();
  await server.apply(configMap('later'));

  await server.restore(backup, { newUids: true });
  expect((await until(server, widget)).metadata.uid).not.toBe(widget.metadata.uid);
  expect(await server.get('ConfigMap/default/later')).toBeUndefined();
});
