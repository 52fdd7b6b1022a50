import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { deliver, note, noteAt, PATIENT, untilNote } from '../../support/fault-scenes.js';
import { eventually, freePort, untilGone, untilMember, untilReady, useFleet } from '../../support/index.js';
import { configMap } from '../../support/objects.js';

const fleet = useFleet({ service: false, register: false });
const { hub, paris, tokyo } = fleet;

const untilUnready = (service: typeof fleet.service, cause: RegExp) =>
  eventually(async () => {
    expect(await service.get('/readyz')).toEqual({ status: 503, body: expect.stringMatching(cause) });
  }, PATIENT);

/** A creation, a change, a deletion and drift happen during the fault, and all must be dealt with after it. */
async function losesNothing(name: string, strike: () => Promise<unknown>, mend: () => Promise<unknown>) {
  const [changed, removed] = await Promise.all(
    ['changed', 'removed', 'drifted'].map((role) => deliver(hub, note(`${name}-${role}`, 'one', 'paris'))),
  );
  await strike();
  await hub.apply(note(`${name}-created`, 'one', 'paris'));
  await hub.apply(note(`${name}-changed`, 'two', 'paris'));
  await Promise.all([hub.delete(removed!), paris.delete(noteAt(`${name}-drifted`))]);
  await mend();

  await untilNote(paris, `${name}-created`, 'one');
  await untilNote(paris, `${name}-changed`, 'two');
  await untilNote(paris, `${name}-drifted`, 'one');
  await untilGone(hub, removed!, PATIENT);
  expect(await paris.get(noteAt(`${name}-removed`))).toBeUndefined();
  await untilReady(hub, changed!, { status: 'True' }, PATIENT);
}

describe('nothing is lost when Redis', () => {
  test('is away, also for a member that is registered meanwhile', async () => {
    await fleet.register(paris);
    const service = await fleet.startService();
    const stop = async () => {
      await fleet.valkey.stop();
      await untilUnready(service, /Redis at 127.0.0.1:\d+ cannot be used/);
    };
    await losesNothing('away', stop, async () => {
      await hub.apply(note('newcomer', 'one', 'tokyo'));
      await untilReady(hub, await fleet.register(tokyo));
      await untilMember(hub, 'MultiClusterConfigMap/default/away-created', 'paris', { state: 'Pending' });
      expect(await service.metric('fleetcast_redis_up')).toBe(0);
      expect((await service.get('/healthz')).status).toBe(200);
      await fleet.valkey.start();
    });
    await untilNote(tokyo, 'newcomer', 'one');
    await service.ready();
  });

  // A paused queue keeps its jobs, so that there are some to lose.
  const lane = 'fleetcast:default:lane-paris';
  const pauseLane = () => fleet.valkey.command('HSET', `${lane}:meta`, 'paused', '1');
  const untilQueued = (owner: string) =>
    eventually(async () => {
      const ids = (await fleet.valkey.command('KEYS', `${lane}:[0-9]*`)).split('\n');
      const jobs = await Promise.all(ids.map((id) => fleet.valkey.command('HGET', id, 'data')));
      expect(jobs.join()).toContain(owner);
    });

  test('is emptied', () =>
    losesNothing('emptied', pauseLane, async () => {
      await untilQueued('emptied-created');
      await fleet.valkey.flush();
    }));

  test('hands out no jobs, and an idle lane still makes an update', async () => {
    await deliver(hub, note('urgent', 'one', 'paris'));
    await pauseLane();
    await deliver(hub, note('urgent', 'two', 'paris'));
    await untilNote(paris, 'urgent', 'two');
    await fleet.valkey.flush();
  });

  test('drops a retry without a sign, as eviction does', async () => {
    await paris.apply(configMap('evicted'));
    const owner = await hub.apply(note('evicted', 'one', 'paris'));
    await untilMember(hub, owner, 'paris', { reason: 'Conflict' });
    await pauseLane();
    await untilQueued('evicted');
    await fleet.valkey.command('DEL', ...(await fleet.valkey.command('KEYS', `${lane}:*`)).split('\n'));

    // No watch shows the end of someone else's object: only a retry finds it.
    await paris.delete(noteAt('evicted'));
    await untilNote(paris, 'evicted', 'one');
  });

  test('carries messages that cannot be read, which are counted', async () => {
    const sender = randomUUID();
    const unreadable = [
      '',
      'hello',
      `${sender}{"type":`,
      `${sender}null`,
      `${sender}{"type":"results","member":"paris"}`,
    ];
    const publish = (text: string) => fleet.valkey.command('PUBLISH', 'fleetcast:default:0:messages:v1', text);
    for (const text of [`${sender}{"type":"reportAgain","later":1}`, ...unreadable])
      expect(await publish(text)).toBe('1');

    await deliver(hub, note('after-noise', 'one', 'paris'));
    await eventually(async () => expect(await fleet.service.metric('fleetcast_messages_dropped_total')).toBe(5));
  });

  test('is out of memory', () =>
    losesNothing(
      'full',
      () => fleet.valkey.command('CONFIG', 'SET', 'maxmemory', '1'),
      async () => {
        await untilUnready(fleet.service, /OOM.*raise its maxmemory/);
        await fleet.valkey.command('CONFIG', 'SET', 'maxmemory', '0');
      },
    ));
});

describe('with a password and TLS', () => {
  const password = 'p@ss:w/rd#1';
  const auth = `:${encodeURIComponent(password)}@`;

  function tlsFiles() {
    const { ca, server } = hub.access.credentials;
    const folder = fleet.sandbox.newFolder('tls');
    const file = (name: string, text: string) => (writeFileSync(join(folder, name), text), join(folder, name));
    const caFile = file('ca.pem', ca);
    const args = ['--tls-cert-file', file('cert.pem', server.cert), '--tls-key-file', file('key.pem', server.key)];
    args.push('--tls-ca-cert-file', caFile, '--tls-auth-clients', 'no', '--tls-replication', 'yes');
    return { caFile, args, file };
  }

  async function startTlsValkey(...more: string[]) {
    const tlsPort = String(await freePort());
    const args = [...tlsFiles().args, '--tls-port', tlsPort, '--masterauth', password, ...more];
    return { tlsPort, valkey: await fleet.sandbox.startValkey({ password, args }) };
  }

  test('a wrong password or an unknown CA is named, and the right ones work', async () => {
    await Promise.all(fleet.sandbox.services.map((service) => service.terminate()));
    await fleet.register(paris);
    const { tlsPort } = await startTlsValkey();
    const env = { FLEETCAST_REDIS_CA_FILE: tlsFiles().caFile };
    const url = (credentials: string) => `rediss://${credentials}127.0.0.1:${tlsPort}/2`;
    const [good, wrongPassword, noCa] = await Promise.all([
      fleet.startService({ redisUrl: url(auth), env }),
      fleet.startService({ redisUrl: url(':not-the-password@'), env, wait: false }),
      fleet.startService({ redisUrl: url(auth), wait: false }),
    ]);

    await untilUnready(wrongPassword, /correct the user and password in REDIS_URL/);
    await untilUnready(noCa, /set FLEETCAST_REDIS_CA_FILE/);
    await deliver(hub, note('over-tls', 'one', 'paris'));
    const output = good.output() + wrongPassword.output() + noCa.output();
    for (const secret of [password, auth, 'not-the-password']) expect(output).not.toContain(secret);
  });

  test('nothing is lost in a Sentinel failover', async () => {
    await Promise.all(fleet.sandbox.services.map((service) => service.terminate()));
    await fleet.register(paris);
    const primary = await startTlsValkey('--repl-diskless-sync-delay', '0');
    const replica = await startTlsValkey('--replicaof', '127.0.0.1', primary.tlsPort);
    await eventually(async () => (await replica.valkey.command('INFO', 'replication')).includes('link_status:up'));
    const [port, deadPort] = [await freePort(), await freePort()];
    const { caFile, args, file } = tlsFiles();
    const config = [
      'bind 127.0.0.1',
      'port 0',
      `tls-port ${port}`,
      'requirepass watcher',
      `sentinel monitor main 127.0.0.1 ${primary.tlsPort} 1`,
      `sentinel auth-pass main "${password}"`,
      'sentinel down-after-milliseconds main 1500',
      'sentinel failover-timeout main 5000',
    ];
    const sentinel = await fleet.sandbox.startProgram('valkey-sentinel', [file('conf', config.join('\n')), ...args]);
    await sentinel.waitUntil(() => sentinel.output().includes('+slave'));
    await fleet.startService({
      redisUrl: `rediss+sentinel://${auth}127.0.0.1:${deadPort},127.0.0.1:${port}/main?sentinelPassword=watcher`,
      env: { FLEETCAST_REDIS_CA_FILE: caFile },
    });

    // A frozen primary is the hard case: its connections stay open.
    await losesNothing(
      'failover',
      async () => primary.valkey.freeze(),
      () => sentinel.waitUntil(() => sentinel.output().includes('+switch-master')),
    );
    expect(await replica.valkey.command('KEYS', 'fleetcast:*')).toContain('lane-paris');
  });
});
