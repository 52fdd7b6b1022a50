import {
  applyDecorators,
  type CanActivate,
  type ExecutionContext,
  Injectable,
  SetMetadata,
  UseGuards,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyRequest } from 'fastify';
import { objectRefOf } from '../routing/object-ref.js';
import { OPERATION, type OperationSpec } from '../routing/operation.js';
import { validate } from '../routing/schema.pipe.js';
import { logFailedAction } from './audit.interceptor.js';
import { callerOf } from './authentication.hook.js';
import { Authorizer, type Verb } from './authorizer.js';

const VERB = Symbol('verb');

@Injectable()
class AuthorizationGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly authorizer: Authorizer,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    const handler = context.getHandler();
    // Nest runs pipes after guards, but a malformed request gets its 400 whatever the caller's rights.
    const schemas = this.reflector.get<OperationSpec>(OPERATION, handler);
    for (const part of ['query', 'body'] as const) validate(schemas[part], request[part]);
    const ref = objectRefOf(request);
    try {
      await this.authorizer.require(callerOf(request), this.reflector.get<Verb>(VERB, handler), ref);
      return true;
    } catch (error) {
      if (request.method === 'POST') logFailedAction(request, error);
      throw error;
    }
  }
}

/** The caller needs `verb` on the object that the path names. */
export function Authorize(verb: Verb): MethodDecorator {
  return applyDecorators(SetMetadata(VERB, verb), UseGuards(AuthorizationGuard));
}
