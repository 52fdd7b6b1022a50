import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { eventually, fleetcast, outputOf, useFleet } from '../../support/index.js';

const fleet = useFleet({ service: false, register: false });
const { hub, tokyo, lima } = fleet;

/** Starts a service that cannot work, and returns its last words. */
async function refusal(options) {
  const env = { FLEETCAST_STARTUP_TIMEOUT_SECONDS: '1', ...options.env };
  const service = await fleet.startService({ ...options, env, wait: false });

  expect(await service.exited()).toEqual({ code: 1, signal: null });
  // No stack trace, and no second story.
  expect(service.logs()).toHaveLength(service.output().trimEnd().split('\n').length);
  const { level, msg } = service.logs().at(-1);
  expect(service.logs().filter((line) => line.msg !== msg)).toEqual([]);
  expect(level).toBe('fatal');
  expect(msg).toMatch(/^[^\n]+\.$/);
  expect(msg).not.toMatch(/\. [A-Z]/);
  return msg;
}

test.concurrent('a hub without the CRDs gets the command that installs them', async () => {
  expect(await refusal({ kubeconfig: tokyo.kubeconfig() })).toMatch(
    /CRDs are not installed.*fleetcast crds \| kubectl/,
  );
});

test.concurrent('a KUBECONFIG that names no file is named', async () => {
  const path = join(fleet.sandbox.folder, 'absent');
  expect(await refusal({ env: { KUBECONFIG: path } })).toContain(`KUBECONFIG names no file that exists (${path})`);
});

test.concurrent('credentials that the hub refuses are not quoted', async () => {
  const message = await refusal({ kubeconfig: hub.kubeconfig({ token: 'expired-hub-token' }) });
  expect(message).toMatch(/refused the credentials.*KUBECONFIG/);
  expect(message).not.toContain('expired-hub-token');
});

test.concurrent('a hub that is down is named', async () => {
  const proxy = await fleet.faultProxy(hub);
  await proxy.refuse();
  const message = await refusal({ kubeconfig: hub.kubeconfig({ server: proxy.url }) });
  expect(message).toMatch(/cannot be reached.*KUBECONFIG/);
  expect(message).toContain(proxy.url);
});

test.concurrent('a Redis that is down is named, without its password', async () => {
  const valkey = await fleet.sandbox.startValkey({ password: 'redis-password' });
  await valkey.stop();
  const message = await refusal({ redisUrl: valkey.url });
  expect(message).toMatch(new RegExp(`^Redis at 127.0.0.1:${valkey.port} .*REDIS_URL`));
  expect(message).not.toContain('redis-password');
});

test.concurrent('each bad setting is named', async () => {
  const env = { FLEETCAST_UNREACHABLE_SECONDS: 'soon', FLEETCAST_LOG_LEVEL: 'loud' };
  expect(await refusal({ env })).toMatch(/^Correct the setting FLEETCAST_LOG_LEVEL .* FLEETCAST_UNREACHABLE_SECONDS/);
});

test.concurrent('while it waits it is alive and says what is missing, and it starts once that is there', async () => {
  const [valkey, proxy] = await Promise.all([fleet.sandbox.startValkey(), fleet.faultProxy(lima)]);
  await Promise.all([valkey.stop(), proxy.refuse()]);
  const service = await fleet.startService({
    kubeconfig: lima.kubeconfig({ server: proxy.url }),
    redisUrl: valkey.url,
    env: { FLEETCAST_STARTUP_TIMEOUT_SECONDS: '80' },
    wait: false,
  });
  const waitsFor = (words) =>
    service.waitUntil(async () =>
      expect(await service.get('/readyz')).toEqual({ status: 503, body: expect.stringMatching(words) }),
    );

  await waitsFor(/cannot be reached \(the connection was refused\).*KUBECONFIG/);
  expect(await service.get('/healthz')).toEqual({ status: 200, body: 'ok' });
  await proxy.heal();
  await waitsFor(/CRDs are not installed/);
  const input = await outputOf(fleetcast(['crds']));
  await outputOf(lima.kubectl(['apply', '--server-side', '-f', '-'], { input }));
  await waitsFor(/REDIS_URL/);
  await valkey.start();
  await eventually(async () => expect(await service.get('/readyz')).toEqual({ status: 200, body: 'ok' }));
});

test.concurrent('SIGTERM ends the wait with exit code 0', async () => {
  const env = { FLEETCAST_STARTUP_TIMEOUT_SECONDS: '80' };
  const service = await fleet.startService({ kubeconfig: tokyo.kubeconfig(), env, wait: false });
  await service.waitUntil(() => service.output().includes('CRDs are not installed'));

  expect(await service.terminate()).toEqual({ code: 0, signal: null });
  expect(service.logs().at(-1)).toMatchObject({ msg: 'Stopped' });
});
