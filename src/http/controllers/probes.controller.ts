import { Controller, Get, Header, ServiceUnavailableException } from '@nestjs/common';
import { Registry } from 'prom-client';
import { Metrics } from '../../telemetry/metrics.js';
import { Readiness } from '../readiness.js';

/** The routes that need no token. */
@Controller()
export class ProbesController {
  constructor(
    private readonly readiness: Readiness,
    private readonly metrics: Metrics,
  ) {}

  /** Liveness checks neither the hub nor Redis, because restarting this pod would not fix them. */
  @Get('healthz')
  healthz(): string {
    return 'ok';
  }

  @Get('readyz')
  readyz(): string {
    const problem = this.readiness.problem();
    if (problem !== undefined) throw new ServiceUnavailableException(problem);
    return 'ok';
  }

  @Get('metrics')
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  scrape(): Promise<string> {
    return this.metrics.registry.metrics();
  }
}
