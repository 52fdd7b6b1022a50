import { createParamDecorator, Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { API_ROOT } from '../../api/rest.js';
import { Problem } from '../replies/problem.js';
import { Readiness } from '../readiness.js';
import { Authenticator, type Caller } from './authenticator.js';

const callers = new WeakMap<FastifyRequest, Caller>();

/** Gives a handler the caller that was admitted. */
export const CurrentCaller = createParamDecorator((_, context) => callers.get(context.switchToHttp().getRequest()));

/** Guards everything under the API's root. Unlike a Nest guard it runs before the body is read. */
@Injectable()
export class AuthenticationHook {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly readiness: Readiness,
  ) {}

  async check(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    // The matched route decides, since one path has many spellings.
    if (!(request.routeOptions.url ?? request.url).startsWith(API_ROOT)) return;
    reply.header('cache-control', 'no-store');
    callers.set(request, await this.authenticator.admit(request.headers.authorization, request.ip));
    // Caches that are still filling would pass for an empty fleet.
    if (this.readiness.transition !== undefined) {
      throw new Problem(503, 'This replica is starting or stopping.', { 'retry-after': '1' });
    }
  }
}
