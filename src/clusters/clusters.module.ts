import { Module } from '@nestjs/common';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { Importer } from './import/importer.js';
import { ClusterRecords } from './records.js';
import { Registry } from './registry.js';

@Module({
  imports: [CoordinationModule],
  providers: [Importer, ClusterRecords, Registry],
  exports: [ClusterRecords, Registry],
})
export class ClustersModule {}
