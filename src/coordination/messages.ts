import { Injectable } from '@nestjs/common';
import { type Message, message } from '../core/status/reports.js';
import { Bus } from '../queue/bus.js';
import { RedisLink } from '../queue/redis-link.js';
import { Metrics } from '../telemetry/metrics.js';

/** What lanes and the leader tell each other. */
@Injectable()
export class Messages extends Bus<Message> {
  constructor(redis: RedisLink, metrics: Metrics) {
    super(redis, metrics, message);
  }
}
