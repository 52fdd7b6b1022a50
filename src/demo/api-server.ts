import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AUDIT_POLICY } from './audit.js';
import { Cluster, type ClusterAccess } from './cluster.js';
import { withNewUids, type Backup } from './etcd.js';
import { LOOPBACK } from './ports.js';
import { Program } from './program.js';

export interface ApiServerOptions {
  /** Keeps the audit log that `record()` reads. */
  audit?: boolean;
  /** Needs a controller that makes the `default` ServiceAccounts. */
  serviceAccountAdmission?: boolean;
  /** Further flags, which win over ours. */
  args?: string[];
}

/** A cluster whose kube-apiserver we run, and so can break. It keeps its address through all of it. */
export class ApiServer extends Cluster {
  readonly program: Program;

  constructor(access: ClusterAccess, options: ApiServerOptions = {}) {
    super(access);
    writeFileSync(this.kubeconfigFile, this.kubeconfig({ user: 'admin' }));
    this.program = new Program({
      command: 'kube-apiserver',
      args: prepareFlags(access, options),
      logFile: join(access.folder, 'log'),
    });
  }

  async start(): Promise<void> {
    await this.program.spawn();
    await this.program.waitUntil(async () => {
      await this.request('GET', '/readyz');
      // These are made in the background, and /readyz does not wait for them.
      await this.request('GET', '/api/v1/namespaces/kube-system');
      await this.request('GET', '/api/v1/namespaces/default');
    });
  }

  /** At once, as in a crash: a graceful stop waits up to a minute for watches to end. */
  async stop(): Promise<void> {
    await this.program.kill();
  }

  freeze(): void {
    this.program.freeze();
  }

  thaw(): void {
    this.program.thaw();
  }

  backup(): Promise<Backup> {
    return this.storage.backup();
  }

  /** Restarts with the backup's objects. Resource versions go on rising, as after etcd's `--bump-revision`. */
  async restore(backup: Backup, { newUids = false } = {}): Promise<void> {
    await this.stop();
    await this.storage.restore(newUids ? withNewUids(backup) : backup);
    await this.start();
  }

  /** Restarts as a new cluster, with a new `kube-system` UID, that accepts the same credentials. */
  rebuildEmpty(): Promise<void> {
    return this.restore({});
  }
}

function prepareFlags(access: ClusterAccess, options: ApiServerOptions): string[] {
  const { audit, serviceAccountAdmission, args = [] } = options;
  const { credentials, folder } = access;
  const file = (name: string, content: string): string => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const tokens = Object.entries(credentials.users).map(
    ([user, { token }]) => `${token},${user},${user},system:masters`,
  );
  const serviceAccountKey = file('service-account.key', credentials.serviceAccountKey);
  const auditFlags = (): string[] => [
    `--audit-policy-file=${file('audit-policy.json', JSON.stringify(AUDIT_POLICY))}`,
    `--audit-log-path=${join(folder, 'audit.log')}`,
    // In megabytes. A rotation would lose a recording's place.
    '--audit-log-maxsize=100000',
  ];

  return [
    `--etcd-servers=${access.etcdUrl}`,
    `--etcd-prefix=${access.etcdPrefix}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${new URL(access.url).port}`,
    `--tls-cert-file=${file('server.crt', credentials.server.cert)}`,
    `--tls-private-key-file=${file('server.key', credentials.server.key)}`,
    `--client-ca-file=${file('ca.crt', credentials.ca)}`,
    `--token-auth-file=${file('tokens.csv', tokens.join('\n'))}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${serviceAccountKey}`,
    `--service-account-signing-key-file=${serviceAccountKey}`,
    '--service-cluster-ip-range=10.96.0.0/16',
    // Endpoints may not hold a loopback address.
    '--endpoint-reconciler-type=none',
    ...(serviceAccountAdmission ? [] : ['--disable-admission-plugins=ServiceAccount']),
    '--profiling=false',
    ...(audit ? auditFlags() : []),
    ...args,
  ];
}
