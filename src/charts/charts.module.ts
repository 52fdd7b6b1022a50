import { Module } from '@nestjs/common';
import { CoordinationModule } from '../coordination/coordination.module.js';
import { ChartRenders } from './chart-renders.js';
import { Releases } from './releases.js';

@Module({ imports: [CoordinationModule], providers: [ChartRenders, Releases], exports: [ChartRenders] })
export class ChartsModule {}
