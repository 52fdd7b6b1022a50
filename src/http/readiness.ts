import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Coordinator } from '../coordination/coordinator.js';
import { RedisLink } from '../queue/redis-link.js';

/** Whether this replica can do its work. */
@Injectable()
export class Readiness implements OnModuleDestroy {
  /** Why the replica is not ready, while it starts or stops. */
  transition: string | undefined = 'Starting.';

  constructor(
    private readonly redis: RedisLink,
    private readonly coordinator: Coordinator,
  ) {}

  onModuleDestroy(): void {
    this.transition = 'Stopping.';
  }

  problem(): string | undefined {
    return this.transition ?? this.redis.problem ?? this.coordinator.problem;
  }
}
