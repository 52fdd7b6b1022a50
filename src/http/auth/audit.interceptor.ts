import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { type Observable, tap } from 'rxjs';
import type { ApprovalResult } from '../../api/rest.js';
import { ownerKeyOf } from '../../core/model/model.js';
import { log, messageOf } from '../../telemetry/log.js';
import { objectRefOf } from '../routing/object-ref.js';
import { callerOf } from './authenticator.js';

function auditFields(request: FastifyRequest): object {
  const { resource, namespace, name } = objectRefOf(request);
  const action = request.routeOptions.url?.split('/').at(-1);
  return { action, owner: ownerKeyOf(resource.kind, namespace, name), user: callerOf(request).user.username };
}

export function logFailedAction(request: FastifyRequest, error: unknown): void {
  log.warn({ ...auditFields(request), cause: messageOf(error) }, 'Action not taken');
}

/** Logs each action with its caller. A request that a guard denies never gets here, so the guard logs it. */
export class AuditInterceptor implements NestInterceptor {
  intercept(context: ExecutionContext, handler: CallHandler<ApprovalResult>): Observable<ApprovalResult> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    const next = ({ action, message }: ApprovalResult): void =>
      log.info({ ...auditFields(request), outcome: action === 'approve' ? message : undefined }, 'Action taken');
    return handler.handle().pipe(tap({ next, error: (error) => logFailedAction(request, error) }));
  }
}
