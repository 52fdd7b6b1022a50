import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Redis, type RedisOptions } from 'ioredis';
import { Settings } from '../config/settings.js';
import { EventEmitter } from '../telemetry/events.js';
import { log, messageOf } from '../telemetry/log.js';
import { type RedisAddress, redisAddress } from './redis-url.js';

const CHECK_MS = 1000;
const COMMAND_TIMEOUT_MS = 10_000;

/**
 * The connections to Redis. Whatever is in Redis may vanish, so this emits `recovered` whenever Redis works again
 * after something may have been lost: a reconnect, a refused command, or a database that was emptied.
 */
@Injectable()
export class RedisLink extends EventEmitter<{ recovered: [] }> implements OnModuleInit, OnApplicationShutdown {
  readonly prefix: string;
  /** Fails at once while Redis is down, instead of queueing commands. */
  readonly commands: Redis;
  /** Why Redis cannot be used, as one sentence. */
  problem: string | undefined;

  private readonly address: RedisAddress;
  private readonly clients: Redis[] = [];
  private connectionError = 'no answer yet';
  private epoch: string | null = null;
  private lost = false;
  private closed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(settings: Settings) {
    super();
    this.address = redisAddress(settings.redisUrl, settings.redisCaFile);
    this.prefix = `fleetcast:${settings.hubId}`;
    this.commands = this.connect({
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      commandTimeout: COMMAND_TIMEOUT_MS,
    });
    this.problem = this.explain(this.connectionError);
  }

  onModuleInit(): void {
    // The client keeps retrying, and `check` reports the failure.
    this.commands.connect().catch(() => undefined);
  }

  connect(options: RedisOptions): Redis {
    const client = new Redis({
      ...this.address.options,
      keepAlive: 10_000,
      retryStrategy: (attempt): number => Math.min(attempt * 100, 1000),
      sentinelRetryStrategy: (attempt): number => Math.min(attempt * 100, 1000),
      // After a failover the old primary still answers, as a replica.
      reconnectOnError: (error): boolean => error.message.includes('READONLY'),
      ...options,
    });
    client.on('error', (error: NodeJS.ErrnoException) => {
      this.connectionError = error.message || error.code || error.name;
    });
    client.on('ready', () => this.markLost());
    this.clients.push(client);
    return client;
  }

  markLost(): void {
    this.lost = true;
  }

  /** Starts the regular check, and resolves after the first. */
  async start(): Promise<void> {
    if (this.commands.status !== 'ready') {
      await once(this.commands, 'ready', { signal: AbortSignal.timeout(2000) }).catch(() => undefined);
    }
    await this.check();
  }

  onApplicationShutdown(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const client of this.clients) client.disconnect();
  }

  private async check(): Promise<void> {
    const key = `${this.prefix}:epoch`;
    try {
      // A write, because a Redis that is out of memory still answers reads.
      const [, epoch] = await Promise.all([this.commands.set(key, randomUUID(), 'NX'), this.commands.get(key)]);
      const recovered = this.epoch !== null && (this.lost || epoch !== this.epoch);
      // The connections of a normal start also count as losses, and are not worth a log line.
      const level = this.problem !== undefined || epoch !== this.epoch ? 'info' : 'debug';
      [this.problem, this.epoch, this.lost] = [undefined, epoch, false];
      if (recovered) {
        log[level]('Redis may have lost jobs; comparing every copy again');
        this.emit('recovered');
      }
    } catch (error) {
      const connected = this.commands.status === 'ready';
      const problem = this.explain(connected ? messageOf(error) : this.connectionError);
      if (!this.problem && !this.closed) log.error(problem);
      [this.problem, this.lost] = [problem, true];
    }
    if (!this.closed) this.timer = setTimeout(() => void this.check(), CHECK_MS);
  }

  private explain(cause: string): string {
    let advice = 'start it, or point REDIS_URL at a running Redis or Valkey';
    if (/WRONGPASS|NOAUTH/.test(cause)) advice = 'correct the user and password in REDIS_URL';
    if (/OOM/.test(cause)) advice = 'raise its maxmemory';
    if (/certificate/i.test(cause)) advice = 'set FLEETCAST_REDIS_CA_FILE to the CA of its certificate';
    return `Redis at ${this.address.label} cannot be used (${cause.replace(/\.$/, '')}): ${advice}.`;
  }
}
