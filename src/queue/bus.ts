import { randomUUID } from 'node:crypto';
import { EventEmitter } from '../telemetry/events.js';
import type { RedisLink } from './redis-link.js';

/** Messages between replicas. They can be lost, and `RedisLink` then reports a recovery. */
export class Bus<Message> extends EventEmitter<{ message: [Message] }> {
  private readonly sender = randomUUID();
  private readonly channel: string;

  constructor(private readonly redis: RedisLink) {
    super();
    // Channels are shared by all databases of a server.
    this.channel = `${redis.prefix}:${redis.commands.options.db ?? 0}:messages:v1`;
    const subscriber = redis.connect({ maxRetriesPerRequest: null, autoResubscribe: false });
    subscriber.on('ready', () => {
      subscriber.subscribe(this.channel).then(
        () => redis.markLost(),
        () => subscriber.disconnect(true),
      );
    });
    subscriber.on('message', (_channel, text) => {
      if (!text.startsWith(this.sender)) this.emit('message', JSON.parse(text.slice(this.sender.length)) as Message);
    });
  }

  /** This replica's listeners get the message directly, so they get it while Redis is away as well. */
  publish(message: Message, { localOnly = false } = {}): void {
    this.emit('message', message);
    if (localOnly) return;
    this.redis.commands.publish(this.channel, this.sender + JSON.stringify(message)).catch(() => this.redis.markLost());
  }
}
