import { Body, Controller, Param } from '@nestjs/common';
import { type Action, type ActionResult, type RollbackRequest, rollbackRequest } from '../../api/rest.js';
import { actionPatch, ownerRollback } from '../../core/model/actions.js';
import { adapt } from '../../core/adapters/adapt.js';
import { ownerKeyOf } from '../../core/model/model.js';
import { OwnerCache } from '../../desired/owner-cache.js';
import { hasCode } from '../../kube/errors.js';
import { log, messageOf } from '../../telemetry/log.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { Authorizer } from '../auth/authorizer.js';
import { HubClients } from '../auth/hub-clients.js';
import { hubRefusal } from '../replies/hub-refusal.js';
import { Handles } from '../routing/operation.js';
import { notFound, type OwnerParams, type OwnerSubject, subjectOf } from '../routing/object-ref.js';
import { Problem } from '../replies/problem.js';

/** A merge patch, and what to say once it is made. */
interface Change {
  patch: object;
  outcome(suspended: boolean): string;
}

function outcomeOf(action: Action, suspended: boolean): string {
  switch (action) {
    case 'sync':
      return suspended ? 'It is suspended, and will be synced once it is resumed.' : 'A sync has been requested.';
    case 'suspend':
      return 'Suspended: nothing is written until it is resumed.';
    case 'resume':
      return suspended ? 'It stays suspended, because its spec.suspend is true. Change that in its spec.' : 'Resumed.';
  }
}

@Controller()
export class ActionsController {
  constructor(
    private readonly hub: HubClients,
    private readonly cache: OwnerCache,
    private readonly authorizer: Authorizer,
  ) {}

  @Handles('sync')
  sync(@CurrentCaller() caller: Caller, @Param() params: OwnerParams): Promise<ActionResult> {
    return this.simple('sync', caller, params);
  }

  @Handles('suspend')
  suspend(@CurrentCaller() caller: Caller, @Param() params: OwnerParams): Promise<ActionResult> {
    return this.simple('suspend', caller, params);
  }

  @Handles('resume')
  resume(@CurrentCaller() caller: Caller, @Param() params: OwnerParams): Promise<ActionResult> {
    return this.simple('resume', caller, params);
  }

  @Handles('rollback')
  rollback(
    @CurrentCaller() caller: Caller,
    @Param() params: OwnerParams,
    @Body({ schema: rollbackRequest }) body: RollbackRequest,
  ): Promise<ActionResult> {
    const subject = subjectOf(params);
    return this.logged('rollback', caller, subject, async () => {
      const object = await this.hub.asService.get(subject.resource, subject);
      if (!object) throw notFound(subject);
      const request = ownerRollback(object, crypto.randomUUID(), body?.toRevision);
      if ('refusal' in request) throw new Problem(409, request.refusal);
      return { patch: request.patch, outcome: () => request.message };
    });
  }

  private simple(action: Action, caller: Caller, params: OwnerParams): Promise<ActionResult> {
    const change: Change = {
      patch: actionPatch(action, crypto.randomUUID()),
      outcome: (suspended) => outcomeOf(action, suspended),
    };
    return this.logged(action, caller, subjectOf(params), () => Promise.resolve(change));
  }

  private async logged(
    action: string,
    caller: Caller,
    subject: OwnerSubject,
    plan: () => Promise<Change>,
  ): Promise<ActionResult> {
    const owner = ownerKeyOf(subject.resource.kind, subject.namespace, subject.name);
    const facts = { action, owner, user: caller.user.username };
    try {
      await this.authorizer.require(caller, 'patch', subject);
      const result = { action, ...(await this.act(await plan(), caller, subject)) };
      log.info(facts, 'Action taken');
      return result;
    } catch (error) {
      log.warn({ ...facts, cause: messageOf(error) }, 'Action not taken');
      throw error;
    }
  }

  /** The patch goes with the caller's token, so that the hub's admission and audit log see who it was. */
  private async act(change: Change, caller: Caller, subject: OwnerSubject): Promise<Omit<ActionResult, 'action'>> {
    const { resource } = subject;
    const options = { authorization: caller.authorization };
    const patched = await this.hub.asCaller
      .merge(resource, subject, change.patch, options)
      .catch(async (error: unknown) => {
        if (hasCode(error, 404)) throw notFound(subject);
        throw hubRefusal(error, [(await this.hub.asService.get(resource, subject))?.spec]);
      });
    this.cache.put(patched);
    const suspended = adapt(resource, patched).suspend;
    return { suspended, message: change.outcome(suspended) };
  }
}
