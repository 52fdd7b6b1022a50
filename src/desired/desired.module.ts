import { Module } from '@nestjs/common';
import { ChartsModule } from '../charts/charts.module.js';
import { ClustersModule } from '../clusters/clusters.module.js';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { SourcesModule } from '../sources/sources.module.js';
import { CacheVerifier } from './cache-verifier.js';
import { DesiredState } from './desired-state.js';
import { History } from './history.js';
import { OwnerCache } from './owner-cache.js';

@Module({
  imports: [ChartsModule, ClustersModule, CoordinationModule, SourcesModule],
  providers: [CacheVerifier, DesiredState, History, OwnerCache],
  exports: [CacheVerifier, DesiredState, History, OwnerCache],
})
export class DesiredModule {}
