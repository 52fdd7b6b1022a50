import { Body, Controller, Param } from '@nestjs/common';
import { MEMBER_CLUSTER } from '../../api/kinds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import { APPROVAL_FIELD_MANAGER } from '../../api/marks.js';
import { type ApprovalRequest, approvalRequest, type ApprovalResult } from '../../api/rest.js';
import { type Approval, memberApproval, ownerApproval } from '../../core/model/actions.js';
import { describe, ownerKeyOf } from '../../core/model/model.js';
import { log, messageOf } from '../../telemetry/log.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { Authorizer, type Subject } from '../auth/authorizer.js';
import { HubClients } from '../auth/hub-clients.js';
import { Handles } from '../routing/operation.js';
import { checkedName, type OwnerParams, subjectOf } from '../routing/object-ref.js';
import { Problem } from '../replies/problem.js';

type Judge = (object: KubeObject) => Approval;

@Controller()
export class ApprovalsController {
  constructor(
    private readonly hub: HubClients,
    private readonly authorizer: Authorizer,
  ) {}

  @Handles('approve')
  owner(
    @CurrentCaller() caller: Caller,
    @Param() params: OwnerParams,
    @Body({ schema: approvalRequest }) { revision }: ApprovalRequest,
  ): Promise<ApprovalResult> {
    return this.logged(caller, subjectOf(params), (object) => ownerApproval(object, revision));
  }

  @Handles('approveCluster')
  member(@CurrentCaller() caller: Caller, @Param('name') name: string): Promise<ApprovalResult> {
    return this.logged(caller, { resource: MEMBER_CLUSTER, name: checkedName(name) }, memberApproval);
  }

  private async logged(caller: Caller, subject: Subject, judge: Judge): Promise<ApprovalResult> {
    const owner = ownerKeyOf(subject.resource.kind, subject.namespace, subject.name ?? '');
    const facts = { action: 'approve', owner, user: caller.user.username };
    try {
      const message = await this.approve(caller, subject, judge);
      log.info({ ...facts, outcome: message }, 'Action taken');
      return { action: 'approve', message };
    } catch (error) {
      log.warn({ ...facts, cause: messageOf(error) }, 'Action not taken');
      throw error;
    }
  }

  /** The service writes the annotation, so that an approver needs no right to change the object. */
  private async approve(caller: Caller, subject: Subject, judge: Judge): Promise<string> {
    await this.authorizer.require(caller, 'approve', subject);
    const { resource } = subject;
    const object = await this.hub.asService.get(resource, subject);
    if (!object) throw new Problem(404, `There is no ${describe(resource.kind, subject)} on the hub.`);
    const approval = judge(object);
    if ('refusal' in approval) throw new Problem(409, approval.refusal);
    const query = { fieldManager: APPROVAL_FIELD_MANAGER };
    await this.hub.asService.merge(resource, subject, approval.patch, { query });
    return approval.message;
  }
}
