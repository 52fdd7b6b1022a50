import type { Server } from 'node:tls';
import type { ArgumentMetadata } from '@nestjs/common';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Settings } from '../config/settings.js';
import { MAX_OBJECT_BYTES, MIB } from '../core/model/limits.js';
import { AuthenticationHook } from './auth/authentication.hook.js';
import { Problem, ProblemFilter, sendProblem } from './replies/problem.js';
import { followRenewals, readKeyPair } from './tls.js';

const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

const MAX_NAME_LENGTH = 253;
const REQUEST_TIMEOUT_MS = 30_000;

export function createAdapter({ tls }: Settings): FastifyAdapter {
  const options = {
    forceCloseConnections: true,
    bodyLimit: MAX_OBJECT_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { maxParamLength: MAX_NAME_LENGTH },
    frameworkErrors: (error: FastifyError, request: FastifyRequest, reply: FastifyReply): void => {
      const detail = `The path is not well encoded, or holds a name of more than ${MAX_NAME_LENGTH} characters.`;
      sendProblem(new Problem(error.statusCode ?? 400, detail), request, reply.headers(SECURITY_HEADERS));
    },
  };
  return tls ? new FastifyAdapter({ ...options, https: readKeyPair(tls) }) : new FastifyAdapter(options);
}

/** Refuses a body by its headers, in words that say what to send. */
function checkBody({ headers }: FastifyRequest): void {
  const length = Number(headers['content-length'] ?? 0);
  // Many clients name a type although they send nothing.
  if (length === 0 && !headers['transfer-encoding']) delete headers['content-type'];
  else if (length > MAX_OBJECT_BYTES) throw new Problem(413, `A body may have ${MAX_OBJECT_BYTES / MIB} MiB at most.`);
  else if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw new Problem(415, 'Send the body as JSON, with the header "Content-Type: application/json".');
  }
}

/** Nest's own pipe drops keys named `constructor` or `prototype`, which a ConfigMap may have. */
function validate(value: unknown, { schema }: ArgumentMetadata): unknown {
  const parsed = (schema as z.ZodType | undefined)?.safeParse(value);
  if (!parsed || parsed.success) return parsed ? parsed.data : value;
  const [issue] = parsed.error.issues;
  throw new Problem(400, [issue?.path.join('.'), issue?.message].filter(Boolean).join(': '));
}

/** What every route shares: headers, admission, validation and the form of errors. */
export function configureServer(app: NestFastifyApplication, { tls }: Settings): void {
  const admission = app.get(AuthenticationHook);
  const fastify = app.getHttpAdapter().getInstance();
  fastify.addHook('onRequest', async (request, reply) => {
    reply.headers(SECURITY_HEADERS);
    await admission.check(request, reply);
    checkBody(request);
  });
  app.useGlobalFilters(new ProblemFilter());
  app.useGlobalPipes({ transform: validate });
  if (tls) followRenewals(fastify.server as unknown as Server, tls);
}
