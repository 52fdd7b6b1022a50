import { Injectable } from '@nestjs/common';
import type { KubeObject } from '../../api/kubernetes.js';
import { KubeClient } from '../../kube/client.js';
import { Hub } from '../../kube/hub.js';
import { notFound, type ObjectRef } from '../routing/object-ref.js';

const LIMITS = { concurrency: 8, qps: 1000 };

/** The admin API's own connections to the hub, so that its load cannot delay reconciles or Lease renewals. */
@Injectable()
export class HubClients {
  readonly asService: KubeClient;
  /** Has no credentials, because the hub would prefer a client certificate to the caller's token. */
  readonly asCaller: KubeClient;

  constructor({ endpoint }: Hub) {
    const authorization = (): Promise<undefined> => Promise.resolve(undefined);
    this.asService = new KubeClient(endpoint, LIMITS);
    this.asCaller = new KubeClient({ ...endpoint, cert: undefined, key: undefined, authorization }, LIMITS);
  }

  /** Reads with the service's rights, so authorize the caller first. */
  async getOr404(ref: ObjectRef): Promise<KubeObject> {
    const object = await this.asService.get(ref.resource, ref);
    if (!object) throw notFound(ref);
    return object;
  }
}
