import { OWNER_KINDS, type OwnerKind } from '../../api/kinds.js';
import { describe } from '../../core/model/model.js';
import { Problem } from '../replies/problem.js';

export interface OwnerParams {
  namespace?: string;
  plural: string;
  name: string;
}

export interface OwnerSubject {
  resource: OwnerKind;
  namespace?: string;
  name: string;
}

export function isName(text: string): boolean {
  return /^[a-z0-9][-a-z0-9.]*$/.test(text);
}

/** An empty name would turn a question about one object into one about all. */
export function checkedName(name: string): string {
  if (isName(name)) return name;
  throw new Problem(404, `"${name}" cannot be the name of an object on the hub.`);
}

/** The owner that a route names. */
export function subjectOf({ namespace, plural, name }: OwnerParams): OwnerSubject {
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

export function notFound(subject: OwnerSubject): Problem {
  return new Problem(404, `There is no ${describe(subject.resource.kind, subject)} on the hub.`);
}
