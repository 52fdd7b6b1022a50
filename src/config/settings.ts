import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';

function count(fallback: number, max: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(max).default(fallback);
}

const dnsLabel = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'expected a DNS label, such as eu-hub');
const labelValue = z
  .string()
  .regex(/^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/, 'expected up to 63 letters, digits, dashes, dots or underscores');

const words = z.string().transform((text) => [...new Set(text.split(/[\s,]+/).filter(Boolean))]);
const namespaceList = words.pipe(z.array(dnsLabel).max(1000)).default([]);

const hostName = z.string().regex(/^(\*|(\*\.)?[-.\w]+)$/);
const hostPattern = z.union([hostName, z.ipv6(), z.cidrv4(), z.cidrv6()], {
  error: 'expected a host with no scheme or port, such as github.com, *.example.com or 10.0.0.0/8',
});

/** One allowed way to run a credential plugin. In `args`, `hosts` and the values of `env`, `*` stands for a name. */
const execPlugin = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  hosts: z.array(z.string()).min(1).optional(),
});
export type ExecPlugin = z.output<typeof execPlugin>;

const execPluginList = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      context.addIssue('expected a JSON list, such as [{"command":"gke-gcloud-auth-plugin"}]');
      return z.NEVER;
    }
  })
  .pipe(z.array(execPlugin).max(100))
  .default([]);

/** Every setting, by the name of its environment variable. */
export const environmentSchema = z.object({
  REDIS_URL: z
    .string()
    .regex(/^rediss?(\+sentinel)?:\/\/./, 'expected redis://, rediss://, redis+sentinel:// or rediss+sentinel://')
    .default('redis://127.0.0.1:6379'),
  FLEETCAST_REDIS_CA_FILE: z.string().optional(),
  FLEETCAST_HOST: z.string().default('0.0.0.0'),
  FLEETCAST_PORT: z.coerce.number().int().min(0).max(65535).default(8080),
  FLEETCAST_TLS_CERT_FILE: z.string().optional(),
  FLEETCAST_TLS_KEY_FILE: z.string().optional(),
  FLEETCAST_API_RATE: count(50, 100_000),
  FLEETCAST_NAMESPACE: dnsLabel.default('fleetcast-system'),
  FLEETCAST_HUB_ID: labelValue.default('default'),
  FLEETCAST_LOG_LEVEL: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).default('info'),
  FLEETCAST_PAUSED: z.stringbool().default(false),
  FLEETCAST_LOCAL_DELIVERY: z.stringbool().default(true),
  FLEETCAST_UNREACHABLE_SECONDS: count(30, 86_400),
  FLEETCAST_DELETION_TIMEOUT_SECONDS: count(600, 2_000_000),
  FLEETCAST_DELETION_BRAKE: z.stringbool().default(true),
  FLEETCAST_DELETION_BRAKE_COPIES: z.coerce.number().int().min(0).max(10_000_000).default(20),
  FLEETCAST_DELETION_BRAKE_PERCENT: z.coerce.number().int().min(0).max(99).default(50),
  FLEETCAST_STARTUP_TIMEOUT_SECONDS: count(15, 86_400),
  FLEETCAST_MEMBER_CONCURRENCY: count(8, 256),
  FLEETCAST_MEMBER_QPS: count(500, 100_000),
  FLEETCAST_MAX_COPIES_PER_MEMBER: count(50_000, 10_000_000),
  FLEETCAST_MAX_CONSUMERS: count(1000, 10_000),
  FLEETCAST_IMPORT_CLUSTER_API_NAMESPACES: namespaceList,
  FLEETCAST_IMPORT_ARGOCD_NAMESPACES: namespaceList,
  FLEETCAST_EXEC_PLUGINS: execPluginList,
  FLEETCAST_SOURCE_HOSTS: words.pipe(z.array(hostPattern).max(1000)).default([]),
  FLEETCAST_ARTIFACT_PORT: z.coerce.number().int().min(0).max(65535).default(8081),
  FLEETCAST_ARTIFACT_URL: z.url({ protocol: /^https?$/ }).optional(),
  FLEETCAST_ARTIFACT_DIR: z.string().optional(),
  FLEETCAST_MAX_ARTIFACT_MIB: count(100, 400),
});

/** A fault in how the process was set up. Its message is one sentence that says what to do. */
export class SetupError extends Error {}

export class Settings {
  readonly redisUrl: string;
  readonly redisCaFile: string | undefined;
  readonly host: string;
  readonly port: number;
  readonly tls: { certFile: string; keyFile: string } | undefined;
  /** Requests a second, for each caller of the admin API. */
  readonly apiRate: number;
  readonly namespace: string;
  readonly hubId: string;
  readonly logLevel: string;
  readonly paused: boolean;
  readonly localDelivery: boolean;
  readonly unreachableMs: number;
  readonly deletionTimeoutMs: number;
  /** Absent while the deletion brake is off. */
  readonly brake: { copies: number; percent: number } | undefined;
  readonly startupTimeoutMs: number;
  readonly memberConcurrency: number;
  readonly memberQps: number;
  readonly maxCopiesPerMember: number;
  readonly maxConsumers: number;
  readonly clusterApiNamespaces: string[];
  readonly argoCdNamespaces: string[];
  readonly execPlugins: ExecPlugin[];
  /** Empty: every host. */
  readonly sourceHosts: string[];
  readonly artifactPort: number;
  readonly artifactUrl: string | undefined;
  readonly artifactDir: string;
  /** The folder is temporary, and is deleted when this process stops. */
  readonly artifactDirIsOwn: boolean;
  readonly maxArtifactBytes: number;

  constructor(environment: NodeJS.ProcessEnv) {
    const given = Object.fromEntries(Object.entries(environment).filter(([, value]) => value !== ''));
    const parsed = environmentSchema.safeParse(given);
    if (!parsed.success) {
      const faults = parsed.error.issues.map((issue) => `${issue.path.join('.')} (${issue.message})`);
      throw new SetupError(`Correct the setting ${faults.join(' and ')}.`);
    }
    const env = parsed.data;
    this.redisUrl = env.REDIS_URL;
    this.redisCaFile = env.FLEETCAST_REDIS_CA_FILE;
    this.host = env.FLEETCAST_HOST;
    this.port = env.FLEETCAST_PORT;
    const { FLEETCAST_TLS_CERT_FILE: certFile, FLEETCAST_TLS_KEY_FILE: keyFile } = env;
    if (!certFile !== !keyFile) {
      throw new SetupError('Set both FLEETCAST_TLS_CERT_FILE and FLEETCAST_TLS_KEY_FILE, or neither.');
    }
    this.tls = certFile && keyFile ? { certFile, keyFile } : undefined;
    this.apiRate = env.FLEETCAST_API_RATE;
    this.namespace = env.FLEETCAST_NAMESPACE;
    this.hubId = env.FLEETCAST_HUB_ID;
    this.logLevel = env.FLEETCAST_LOG_LEVEL;
    this.paused = env.FLEETCAST_PAUSED;
    this.localDelivery = env.FLEETCAST_LOCAL_DELIVERY;
    this.unreachableMs = env.FLEETCAST_UNREACHABLE_SECONDS * 1000;
    this.deletionTimeoutMs = env.FLEETCAST_DELETION_TIMEOUT_SECONDS * 1000;
    const brake = { copies: env.FLEETCAST_DELETION_BRAKE_COPIES, percent: env.FLEETCAST_DELETION_BRAKE_PERCENT };
    this.brake = env.FLEETCAST_DELETION_BRAKE ? brake : undefined;
    this.startupTimeoutMs = env.FLEETCAST_STARTUP_TIMEOUT_SECONDS * 1000;
    this.memberConcurrency = env.FLEETCAST_MEMBER_CONCURRENCY;
    this.memberQps = env.FLEETCAST_MEMBER_QPS;
    this.maxCopiesPerMember = env.FLEETCAST_MAX_COPIES_PER_MEMBER;
    this.maxConsumers = env.FLEETCAST_MAX_CONSUMERS;
    this.clusterApiNamespaces = env.FLEETCAST_IMPORT_CLUSTER_API_NAMESPACES;
    this.argoCdNamespaces = env.FLEETCAST_IMPORT_ARGOCD_NAMESPACES;
    this.execPlugins = env.FLEETCAST_EXEC_PLUGINS;
    this.sourceHosts = env.FLEETCAST_SOURCE_HOSTS;
    this.artifactPort = env.FLEETCAST_ARTIFACT_PORT;
    this.artifactUrl = env.FLEETCAST_ARTIFACT_URL;
    // By port, since replicas on one machine must not collect each other's files.
    const folder = `fleetcast-artifacts-${this.artifactPort || `pid-${process.pid}`}`;
    this.artifactDir = resolve(env.FLEETCAST_ARTIFACT_DIR ?? join(tmpdir(), folder));
    this.artifactDirIsOwn = this.artifactPort === 0 && env.FLEETCAST_ARTIFACT_DIR === undefined;
    this.maxArtifactBytes = env.FLEETCAST_MAX_ARTIFACT_MIB * 2 ** 20;
  }
}
