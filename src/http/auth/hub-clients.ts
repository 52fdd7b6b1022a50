import { Injectable } from '@nestjs/common';
import { KubeClient } from '../../kube/client.js';
import { Hub } from '../../kube/hub.js';

const LIMITS = { concurrency: 8, qps: 1000 };

/** The admin API's own connections to the hub, so that no number of callers holds up planning or a Lease. */
@Injectable()
export class HubClients {
  readonly asService: KubeClient;
  /** Has no credentials: each request brings a caller's token, over which a client certificate would win. */
  readonly asCaller: KubeClient;

  constructor({ endpoint }: Hub) {
    const authorization = (): Promise<undefined> => Promise.resolve(undefined);
    this.asService = new KubeClient(endpoint, LIMITS);
    this.asCaller = new KubeClient({ ...endpoint, cert: undefined, key: undefined, authorization }, LIMITS);
  }
}
