import { Module } from '@nestjs/common';
import { JobQueues } from './job-queues.js';
import { RedisLink } from './redis-link.js';

@Module({ providers: [RedisLink, JobQueues], exports: [RedisLink, JobQueues] })
export class QueueModule {}
