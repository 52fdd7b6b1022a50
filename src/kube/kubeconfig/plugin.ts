import { execFile, type ExecFileException } from 'node:child_process';
import { z } from 'zod';
import { softLimit } from '../../workqueue/soft-limit.js';
import { ConnectionError } from '../errors.js';
import { attempt, type Endpoint } from './endpoint.js';
import type { Exec } from './plugin-policy.js';

export const PLUGIN_TIMING = {
  timeoutMs: 20_000,
  /** The least time until the plugin runs again after a failure or a refused token, which bounds its use of CPU. */
  retryMs: 5000,
  renewBeforeMs: 60_000,
};
const MAX_OUTPUT_BYTES = 1024 * 1024;

/** A plugin can take 100 MB, so few start at once. One that hangs must not hold up other members. */
const limit = softLimit(4, 2000);

/** Its message holds nothing that the plugin printed. */
export class PluginError extends ConnectionError {
  constructor(command: string, fault: string) {
    super(new Error(`The credential plugin ${command} ${fault}`));
  }
}

const answerSchema = z.object({
  status: z.object({
    token: z.string().regex(/^[\x21-\x7e]+$/),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
});

interface Token {
  header: string;
  issuedAt: number;
  renewAt: number;
  expiresAt: number;
}

/** The tokens of one allowed plugin for one cluster. It first runs when a token is asked for. */
export class PluginTokens {
  private token: Token | undefined;
  private running: Promise<Token> | undefined;
  private failure: { error: Error; until: number } | undefined;

  constructor(
    private readonly exec: Exec,
    private readonly cluster: Omit<Endpoint, 'authorization'>,
    private readonly timing = PLUGIN_TIMING,
  ) {}

  async authorization(): Promise<string> {
    const { token } = this;
    if (!token || Date.now() >= token.expiresAt) return (await this.renew()).header;
    // No request waits for an early renewal, and its failure does not matter until the token expires.
    if (Date.now() >= token.renewAt) this.renew().catch(() => undefined);
    return token.header;
  }

  refused(): void {
    if (this.token && Date.now() - this.token.issuedAt >= this.timing.retryMs) this.token = undefined;
  }

  private renew(): Promise<Token> {
    if (this.failure && Date.now() < this.failure.until) return Promise.reject(this.failure.error);
    return (this.running ??= this.issue().finally(() => (this.running = undefined)));
  }

  private async issue(): Promise<Token> {
    try {
      return (this.token = this.read(await limit(() => this.run())));
    } catch (error) {
      this.failure = { error: error as Error, until: Date.now() + this.timing.retryMs };
      throw error;
    }
  }

  private read(output: string): Token {
    const answer = attempt(() => answerSchema.parse(JSON.parse(output)));
    if (!answer) throw new PluginError(this.exec.command, 'did not print an ExecCredential with a token');
    const { token, expirationTimestamp } = answer.status;
    const issuedAt = Date.now();
    const expiresAt = expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity;
    if (expiresAt <= issuedAt) {
      throw new PluginError(this.exec.command, "gave a token that has expired; check the hub's clock");
    }
    const renewAt = expiresAt - Math.min(this.timing.renewBeforeMs, (expiresAt - issuedAt) / 2);
    return { header: `Bearer ${token}`, issuedAt, renewAt, expiresAt };
  }

  private run(): Promise<string> {
    const { command, args } = this.exec;
    const limits = { timeout: this.timing.timeoutMs, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
    return new Promise((resolve, reject) => {
      const child = execFile(command, args, { ...limits, env: this.environment() }, (error, output) => {
        if (error) reject(new PluginError(command, faultOf(error)));
        else resolve(output);
      });
      child.stdin?.end();
    });
  }

  /** A cloud's workload identity arrives in the process's environment. Our own settings hold Redis's password. */
  private environment(): NodeJS.ProcessEnv {
    const { apiVersion, env, provideClusterInfo } = this.exec;
    const { server, ca, servername } = this.cluster;
    const cluster = {
      server,
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'tls-server-name': servername,
    };
    const spec = { interactive: false, cluster: provideClusterInfo ? cluster : undefined };
    return {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(FLEETCAST|REDIS|VALKEY)_/.test(name))),
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    };
  }
}

function faultOf({ code, killed, signal }: ExecFileException): string {
  if (code === 'ENOENT') return 'is not installed where Fleetcast runs';
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'printed more than 1 MiB';
  if (typeof code === 'string') return `cannot be started (${code})`;
  if (killed) return 'did not finish in time';
  return `ended with ${signal ?? `exit code ${code}`}; run it by hand to see why`;
}
