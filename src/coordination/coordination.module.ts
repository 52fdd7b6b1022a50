import { Module } from '@nestjs/common';
import { QueueModule } from '../queue/queue.module.js';
import { Coordinator } from './coordinator.js';
import { DigestKey } from './digest-key.js';
import { LeaseStore } from './leases.js';
import { Messages } from './messages.js';

@Module({
  imports: [QueueModule],
  providers: [LeaseStore, Coordinator, DigestKey, Messages],
  exports: [Coordinator, DigestKey, Messages],
})
export class CoordinationModule {}
