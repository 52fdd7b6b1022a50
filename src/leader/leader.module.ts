import { Module } from '@nestjs/common';
import { ChartsModule } from '../charts/charts.module.js';
import { ClustersModule } from '../clusters/clusters.module.js';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { DesiredModule } from '../desired/desired.module.js';
import { QueueModule } from '../queue/queue.module.js';
import { ChartCollector } from './chart-collector.js';
import { PlannerFactory } from './factory.js';
import { Leader } from './leader.js';

@Module({
  imports: [ChartsModule, ClustersModule, CoordinationModule, DesiredModule, QueueModule],
  providers: [ChartCollector, PlannerFactory, Leader],
})
export class LeaderModule {}
