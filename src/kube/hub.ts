import type { KubeObject } from '../api/kubernetes.js';
import { KubeClient, type RequestOptions } from './client.js';
import { RequestError } from './errors.js';
import { Discovery } from './discovery.js';
import type { Endpoint } from './kubeconfig.js';
import { References } from './references.js';

/** The connection to the hub cluster, shared by the whole process. */
export class Hub extends KubeClient {
  readonly discovery: Discovery = new Discovery(this);
  readonly references: References = new References(this, this.discovery);

  constructor(endpoint: Endpoint) {
    // The hub's own priority and fairness sets the rate.
    super(endpoint, { concurrency: 32, qps: 100_000 });
  }

  override request<T = KubeObject>(method: string, path: string, options?: RequestOptions): Promise<T> {
    return super.request<T>(method, path, options).catch((error: unknown) => {
      if (error instanceof RequestError) error.fromHub = true;
      throw error;
    });
  }
}
