import { createParamDecorator } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { MEMBER_CLUSTER, OWNER_KINDS, type Resource } from '../../api/kinds.js';
import { describe } from '../../core/model/model.js';
import { Problem } from '../replies/problem.js';

/** One object on the hub. */
export interface ObjectRef<Kind extends Resource = Resource> {
  resource: Kind;
  namespace?: string;
  name: string;
}

export function isName(text: string): boolean {
  return /^[a-z0-9][-a-z0-9.]*$/.test(text);
}

/** An access review with an empty name would be about every object of the kind. */
function checkedName(name: string): string {
  if (isName(name)) return name;
  throw new Problem(404, `"${name}" cannot be the name of an object on the hub.`);
}

/** The owner that a request's path names or, on a route with no `{plural}`, the MemberCluster. */
export function objectRefOf({ params }: FastifyRequest): ObjectRef {
  const { namespace, plural, name = '' } = params as Record<string, string | undefined>;
  if (plural === undefined) return { resource: MEMBER_CLUSTER, name: checkedName(name) };
  const resource = OWNER_KINDS.find((kind) => kind.plural === plural);
  if (!resource) {
    throw new Problem(404, `There is no such route. The kinds are ${OWNER_KINDS.map((k) => k.plural).join(', ')}.`);
  }
  if (resource.namespaced !== (namespace !== undefined)) {
    const path = `${resource.namespaced ? '/namespaces/{namespace}' : ''}/${plural}/{name}`;
    throw new Problem(404, `A ${resource.kind} is found at ${path}.`);
  }
  return { resource, namespace: namespace === undefined ? undefined : checkedName(namespace), name: checkedName(name) };
}

export const PathRef = createParamDecorator((_, context) => objectRefOf(context.switchToHttp().getRequest()));

export function notFound(ref: ObjectRef): Problem {
  return new Problem(404, `There is no ${describe(ref.resource.kind, ref)} on the hub.`);
}
