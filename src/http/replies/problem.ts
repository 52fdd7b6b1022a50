import { STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { ProblemDetails } from '../../api/rest.js';
import { ApiError, ConnectionError } from '../../kube/errors.js';
import { log, messageOf } from '../../telemetry/log.js';

export const PROBLEM_TYPE = 'application/problem+json';

/** An error whose message is safe to show to the caller. */
export class Problem extends HttpException {
  constructor(
    status: number,
    detail: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(detail, status);
  }
}

export function tooMany(detail: string): Problem {
  return new Problem(429, detail, { 'retry-after': '1' });
}

function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof HttpException) return new Problem(error.getStatus(), error.message);
  if (error instanceof ConnectionError) return new Problem(503, `The hub cannot be reached: ${error.message}.`);
  // The text may quote an object, or reveal the service's own rights, so the caller does not get it.
  if (error instanceof ApiError) {
    log.warn({ code: error.code, reason: error.status.reason, about: error.status.details?.kind }, 'The hub refused');
    return new Problem(502, `The hub answered one of Fleetcast's own requests with status ${error.code}.`);
  }
  log.error(`A request failed: ${messageOf(error)}`);
  return new Problem(500, "The request failed; the cause is in Fleetcast's log.");
}

/** Sends an error as RFC 9457 problem details. */
export function sendProblem(error: unknown, reply: FastifyReply): void {
  const problem = problemOf(error);
  const status = problem.getStatus();
  const details: ProblemDetails = {
    type: 'about:blank',
    title: STATUS_CODES[status] ?? 'Error',
    status,
    detail: problem.message,
    instance: reply.request.url.split('?')[0] ?? '',
  };
  void reply.status(status).headers(problem.headers).type(PROBLEM_TYPE).send(JSON.stringify(details));
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    sendProblem(error, host.switchToHttp().getResponse());
  }
}
