import { applyDecorators, Controller, Get, HttpCode, Post, SetMetadata, UsePipes } from '@nestjs/common';
import type { z } from 'zod';
import { API_ROOT } from '../../api/rest.js';
import { type RequestSchemas, SchemaPipe } from './schema.pipe.js';

export interface OperationSpec extends RequestSchemas {
  /** The method, and the path under the API's root. `{owner}` stands for both forms of an owner's path. */
  route: `${'GET' | 'POST'} ${string}`;
  summary: string;
  /** The rights that the caller needs on the hub, in words. */
  needs: string;
  reply: z.ZodType;
}

export const OPERATION = Symbol('operation');
export const TAG = Symbol('tag');
const OWNER_PATHS = ['/namespaces/{namespace}/{plural}/{name}', '/{plural}/{name}'];

export function parseRoute(route: string): { method: string; paths: string[] } {
  const [method = '', path = ''] = route.split(' ');
  const paths = path.startsWith('{owner}') ? OWNER_PATHS.map((owner) => path.replace('{owner}', owner)) : [path];
  return { method: method.toLowerCase(), paths: paths.map((each) => API_ROOT + each) };
}

/** A controller whose operations the OpenAPI document lists under `tag`. */
export const ApiController = (tag: string): ClassDecorator => applyDecorators(Controller(), SetMetadata(TAG, tag));

/** Declares a handler's route, validation and OpenAPI entry. The handler's name is the published operationId. */
export function ApiOperation(spec: OperationSpec): MethodDecorator {
  const { method, paths } = parseRoute(spec.route);
  const route = (method === 'get' ? Get : Post)(paths.map((path) => path.replace(/\{(\w+)\}/g, ':$1')));
  return applyDecorators(route, HttpCode(200), UsePipes(new SchemaPipe(spec)), SetMetadata(OPERATION, spec));
}
