import { createParamDecorator, Injectable } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { API_ROOT } from '../../api/rest.js';
import { Readiness } from '../readiness.js';
import { Problem } from '../replies/problem.js';
import { Authenticator, type Caller } from './authenticator.js';

const callers = new WeakMap<FastifyRequest, Caller>();

export function callerOf(request: FastifyRequest): Caller {
  const caller = callers.get(request);
  if (!caller) throw new Error(`${request.routeOptions.url} is not an authenticated route`);
  return caller;
}

export const CurrentCaller = createParamDecorator((_, context) => callerOf(context.switchToHttp().getRequest()));

/**
 * Authenticates and rate-limits every request under the API's root. A Nest guard runs after the body is parsed, so
 * this is a Fastify hook: a caller who has no token, or is past the rate, cannot make the service parse megabytes.
 */
@Injectable()
export class AuthenticationHook {
  constructor(
    private readonly authenticator: Authenticator,
    private readonly readiness: Readiness,
  ) {}

  async onRequest(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    // Test the matched route, because percent-encoding gives one URL many spellings.
    if (!(request.routeOptions.url ?? request.url).startsWith(API_ROOT)) return;
    reply.header('cache-control', 'no-store');
    callers.set(request, await this.authenticator.authenticate(request.headers.authorization, request.ip));
    // Caches that have not synced would look like an empty fleet.
    if (this.readiness.transition !== undefined) {
      throw new Problem(503, 'This replica is starting or stopping.', { 'retry-after': '1' });
    }
  }
}
