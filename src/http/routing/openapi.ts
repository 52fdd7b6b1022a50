import { z } from 'zod';
import { OWNER_KINDS } from '../../api/kinds.js';
import { API_ROOT, problemDetails } from '../../api/rest.js';
import { type Operation, OPERATIONS, pathsOf } from './operation.js';
import { PROBLEM_TYPE } from '../replies/problem.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;

function schemaOf(type: z.ZodType, io: 'input' | 'output'): JsonSchema {
  return { ...z.toJSONSchema(type, { io }), $schema: undefined };
}

function pathParameters(path: string): object[] {
  const namespaced = path.includes('{namespace}');
  const plurals = OWNER_KINDS.filter((kind) => kind.namespaced === namespaced).map(({ plural }) => plural);
  return Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string', enum: name === 'plural' ? plurals : undefined },
  }));
}

function queryParameters({ query }: Operation): object[] {
  return Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, type]) => {
    const { description, ...schema } = schemaOf(type, 'output');
    return { name, in: 'query', description, schema };
  });
}

function describe(id: string, operation: Operation, path: string): object {
  const { tag, summary, needs, body, reply } = operation;
  return {
    operationId: path.includes('{namespace}') ? `${id}InNamespace` : id,
    tags: [tag],
    summary,
    description: `Needs ${needs}.`,
    parameters: [...pathParameters(path), ...queryParameters(operation)],
    requestBody: body && {
      required: !body.safeParse(undefined).success,
      content: { 'application/json': { schema: schemaOf(body, 'input') } },
    },
    responses: {
      200: { description: summary, content: { 'application/json': { schema: schemaOf(reply, 'output') } } },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [id, operation] of Object.entries<Operation>(OPERATIONS)) {
    for (const path of pathsOf(operation)) {
      (paths[API_ROOT + path] ??= {})[operation.method] = describe(id, operation, path);
    }
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Fleetcast admin API',
      version: 'v1',
      description: "Send a Kubernetes token of the hub as a bearer token. The hub's RBAC decides what it may do.",
    },
    security: [{ kubernetesToken: [] }],
    paths,
    components: {
      securitySchemes: { kubernetesToken: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: {
          description: 'An error, as in RFC 9457',
          content: { [PROBLEM_TYPE]: { schema: schemaOf(problemDetails, 'output') } },
        },
      },
    },
  };
}
