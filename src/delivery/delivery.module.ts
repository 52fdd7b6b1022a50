import { Module } from '@nestjs/common';
import { ChartsModule } from '../charts/charts.module.js';
import { ClustersModule } from '../clusters/clusters.module.js';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { DesiredModule } from '../desired/desired.module.js';
import { QueueModule } from '../queue/queue.module.js';
import { LaneFactory } from './lane/factory.js';
import { Lanes } from './lane/lanes.js';
import { LaneScheduler } from './lane/scheduler.js';

@Module({
  imports: [ChartsModule, ClustersModule, CoordinationModule, DesiredModule, QueueModule],
  providers: [LaneFactory, Lanes, LaneScheduler],
  exports: [Lanes],
})
export class DeliveryModule {}
