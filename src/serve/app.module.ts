import { type DynamicModule, Module } from '@nestjs/common';
import { Importer } from '../clusters/import/importer.js';
import { ClusterRecords } from '../clusters/records.js';
import { Registry } from '../clusters/registry.js';
import { Settings } from '../config/settings.js';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { HubSide } from '../delivery/context.js';
import { Lanes } from '../delivery/lane/lanes.js';
import { LaneScheduler } from '../delivery/lane/scheduler.js';
import { ChartRenders } from '../charts/chart-renders.js';
import { DesiredState } from '../desired/desired-state.js';
import { CacheVerifier } from '../desired/cache-verifier.js';
import { History } from '../desired/history.js';
import { OwnerCache } from '../desired/owner-cache.js';
import { Releases } from '../charts/releases.js';
import { HttpModule } from '../http/http.module.js';
import { Hub } from '../kube/hub.js';
import { ChartCollector } from '../leader/chart-collector.js';
import { Leader } from '../leader/leader.js';
import { QueueModule } from '../queue/queue.module.js';
import { SourcesModule } from '../sources/sources.module.js';
import { Metrics } from '../telemetry/metrics.js';
import { Lifecycle } from './lifecycle.js';

@Module({
  imports: [QueueModule, CoordinationModule, SourcesModule, HttpModule],
  providers: [
    Metrics,
    Registry,
    ClusterRecords,
    OwnerCache,
    History,
    Releases,
    ChartRenders,
    DesiredState,
    ChartCollector,
    CacheVerifier,
    Leader,
    Importer,
    LaneScheduler,
    HubSide,
    Lanes,
    Lifecycle,
  ],
  exports: [Registry, OwnerCache, SourcesModule, ChartRenders, DesiredState],
})
export class AppModule {
  static with(settings: Settings, hub: Hub): DynamicModule {
    return {
      module: AppModule,
      global: true,
      exports: [Settings, Hub, Metrics],
      providers: [
        { provide: Settings, useValue: settings },
        { provide: Hub, useValue: hub },
      ],
    };
  }
}
