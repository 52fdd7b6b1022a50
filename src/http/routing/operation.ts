import { applyDecorators, Get, HttpCode, Post } from '@nestjs/common';
import type { z } from 'zod';
import { freeForm } from '../../api/v1alpha1/common.js';
import { ownerDiff } from '../../api/inspection.js';
import * as rest from '../../api/rest.js';

export interface Operation {
  method: 'get' | 'post';
  /** Under the API's root. One that starts with `/{plural}` also has a form with a namespace. */
  path: string;
  tag: 'Members' | 'Owners' | 'Sources' | 'Actions' | 'General';
  summary: string;
  /** The rights on the hub that it takes. */
  needs: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  reply: z.ZodType;
}

const OWNER = '/{plural}/{name}';

function action(name: string, summary: string): Operation {
  const needs = 'patch on the owner';
  return { method: 'post', path: `${OWNER}/${name}`, tag: 'Actions', summary, needs, reply: rest.actionResult };
}

/** Both the routes and the OpenAPI document are made from this table. */
export const OPERATIONS = {
  listClusters: {
    method: 'get',
    path: '/clusters',
    tag: 'Members',
    summary: 'The members that the caller may read, with their lanes',
    needs: 'get or list on a MemberCluster, to see it',
    query: rest.pageQuery,
    reply: rest.clusterPage,
  },
  getCluster: {
    method: 'get',
    path: '/clusters/{name}',
    tag: 'Members',
    summary: 'One member, and how each owner fares on it',
    needs: 'get on the MemberCluster',
    reply: rest.clusterDetail,
  },
  listCopies: {
    method: 'get',
    path: '/clusters/{name}/copies',
    tag: 'Members',
    summary: 'The copies on a member, read from the member',
    needs: 'get on the MemberCluster; get or list on an owner, to see its copies',
    query: rest.pageQuery,
    reply: rest.copyPage,
  },
  listStrays: {
    method: 'get',
    path: '/clusters/{name}/strays',
    tag: 'Members',
    summary: 'The copies on a member that nothing wants and Fleetcast may not delete',
    needs: 'get on the MemberCluster; get or list on an owner, to see its strays',
    query: rest.pageQuery,
    reply: rest.copyPage,
  },
  listPlacements: {
    method: 'get',
    path: '/placements',
    tag: 'Owners',
    summary: 'The owners that the caller may read, with their status per member',
    needs: 'get or list on an owner, to see it',
    query: rest.placementsQuery,
    reply: rest.placementPage,
  },
  getMatrix: {
    method: 'get',
    path: '/matrix',
    tag: 'Owners',
    summary: 'Owners by members in one compact reply, with an ETag for polling',
    needs: 'get or list on an owner, to see it',
    reply: rest.matrix,
  },
  getOwner: {
    method: 'get',
    path: OWNER,
    tag: 'Owners',
    summary: 'One owner, with its status per member',
    needs: 'get on the owner',
    reply: rest.placementDetail,
  },
  diffOwner: {
    method: 'get',
    path: `${OWNER}/diff`,
    tag: 'Owners',
    summary: 'What an owner wants against what each member has, with Secret values redacted',
    needs: 'get on the owner, and get or list on each hub object that it refers to',
    query: rest.diffQuery,
    reply: ownerDiff,
  },
  preview: {
    method: 'post',
    path: '/preview',
    tag: 'Owners',
    summary: 'What an unsaved owner would create, change, delete or be refused on each member',
    needs: 'create on its kind; get and update on an owner of that name; get or list on what either refers to',
    query: rest.diffQuery,
    body: rest.draft,
    reply: ownerDiff,
  },
  listSources: {
    method: 'get',
    path: '/sources',
    tag: 'Sources',
    summary: 'The Git and Helm sources that the caller may read, with their revisions',
    needs: 'get or list on a source, to see it',
    query: rest.sourcesQuery,
    reply: rest.sourcePage,
  },
  sync: action('sync', 'Sync an owner again on every member'),
  suspend: action('suspend', 'Stop writing the copies of an owner'),
  resume: action('resume', 'Undo suspend; a spec.suspend of true stays in force'),
  rollback: {
    ...action('rollback', 'Send every member back to a revision that succeeded everywhere'),
    body: rest.rollbackRequest,
  },
  approve: {
    method: 'post',
    path: `${OWNER}/approve`,
    tag: 'Actions',
    summary: 'Let a revision into the stage that waits, or release the held deletions',
    needs: 'approve on the owner',
    body: rest.approvalRequest,
    reply: rest.approvalResult,
  },
  approveCluster: {
    method: 'post',
    path: '/clusters/{name}/approve',
    tag: 'Actions',
    summary: 'Release the deletions held on a member',
    needs: 'approve on the MemberCluster',
    reply: rest.approvalResult,
  },
  whoAmI: {
    method: 'get',
    path: '/whoami',
    tag: 'General',
    summary: 'Who the hub takes the caller to be',
    needs: 'a valid token',
    reply: rest.identity,
  },
  getOpenApi: {
    method: 'get',
    path: '/openapi.json',
    tag: 'General',
    summary: 'The OpenAPI document',
    needs: 'a valid token',
    reply: freeForm,
  },
} satisfies Record<string, Operation>;

export function pathsOf({ path }: Operation): string[] {
  return path.startsWith(OWNER) ? [`/namespaces/{namespace}${path}`, path] : [path];
}

/** Makes a method the handler of an operation. */
export function Handles(id: keyof typeof OPERATIONS): MethodDecorator {
  const operation: Operation = OPERATIONS[id];
  const paths = pathsOf(operation).map((path) => rest.API_ROOT + path.replace(/\{(\w+)\}/g, ':$1'));
  return applyDecorators((operation.method === 'get' ? Get : Post)(paths), HttpCode(200));
}
