import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiServer, type ApiServerOptions } from '../api-server.js';
import type { ClusterAccess } from '../cluster.js';
import { LatencyProxy } from './latency-proxy.js';
import { LOOPBACK } from '../ports.js';
import { Program } from '../program.js';
import { NODE_NAME, StandInKubelet } from './stand-in-kubelet.js';
import { Webhooks } from './webhooks.js';

/** A member with what a real one has beside its API server: controllers, a Node, admission webhooks and distance. */
export class LivedInServer extends ApiServer {
  /** The same API server, 40 ms away. */
  readonly distantUrl: string;
  readonly controllerManager: Program;
  private readonly kubelet = new StandInKubelet(this);
  private readonly webhooks = new Webhooks(this);
  private readonly proxy = new LatencyProxy(Number(new URL(this.url).port));

  constructor(
    access: ClusterAccess,
    private readonly distantPort: number,
    options: ApiServerOptions = {},
  ) {
    super(access, { ...options, serviceAccountAdmission: true });
    this.distantUrl = `https://${LOOPBACK}:${distantPort}`;
    const file = (name: string): string => join(access.folder, name);
    writeFileSync(file('ca.key'), access.credentials.caKey);
    this.controllerManager = new Program({
      command: 'kube-controller-manager',
      args: [
        // As `admin`, whom the audit log leaves out.
        `--kubeconfig=${this.kubeconfigFile}`,
        `--service-account-private-key-file=${file('service-account.key')}`,
        `--root-ca-file=${file('ca.crt')}`,
        `--cluster-signing-cert-file=${file('ca.crt')}`,
        `--cluster-signing-key-file=${file('ca.key')}`,
        // The default is a system folder, which it would create.
        `--flex-volume-plugin-dir=${file('volume-plugins')}`,
        '--leader-elect=false',
        '--secure-port=0',
        '--kube-api-qps=200',
        '--kube-api-burst=400',
        // The Node sends no heartbeats.
        '--node-monitor-grace-period=8760h',
      ],
      env: { GOMAXPROCS: '1', ...process.env },
      logFile: file('controller-manager.log'),
    });
  }

  /** Starts all but the API server, which has to be up. Resolves once a pod can run in `default`. */
  async startComponents(): Promise<void> {
    await this.controllerManager.spawn();
    await Promise.all([this.kubelet.start(), this.webhooks.start(), this.proxy.listen(this.distantPort)]);
    await this.controllerManager.waitUntil(async () => {
      await this.request('GET', '/api/v1/namespaces/default/serviceaccounts/default');
      await this.request('GET', '/api/v1/namespaces/default/configmaps/kube-root-ca.crt');
      // A new Node is tainted until its controller has seen it ready.
      const node = await this.request<{ spec: { taints?: unknown[] } }>('GET', `/api/v1/nodes/${NODE_NAME}`);
      return !node.spec.taints?.length;
    });
  }

  async stopComponents(): Promise<void> {
    await Promise.all([this.controllerManager.kill(), this.kubelet.close(), this.webhooks.close(), this.proxy.close()]);
  }
}
