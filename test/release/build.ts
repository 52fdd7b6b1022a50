import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Cluster } from '../../src/demo/cluster.js';
import { freePort } from '../../src/demo/ports.js';
import { outputOf, runCommand } from '../../src/demo/program.js';
import type { Sandbox } from '../../src/demo/sandbox.js';
import { Service } from '../../src/demo/service.js';
import type { Valkey } from '../../src/demo/valkey.js';

/** The commit of the release that today's build must be able to replace. */
export const RELEASE = '4b8abca';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const fixturePath = (path: string, commit = RELEASE) => join(ROOT, 'test/fixtures/release', commit, path);

/** What the tests' fleet and that of a script have in common. */
export interface Servers {
  hub: Cluster;
  members: Cluster[];
  valkey: Valkey;
  sandbox: Sandbox;
}

/** A built checkout, used only as its users would: through its command, its service, its chart and its manual. */
export class Build {
  static readonly today = new Build(ROOT);

  /** The first call on a machine builds the commit. */
  static async of(commit: string): Promise<Build> {
    const script = join(ROOT, 'scripts/build-release.js');
    return new Build((await outputOf(runCommand(process.execPath, [script, commit], { timeoutMs: 600_000 }))).trim());
  }

  private constructor(private readonly folder: string) {}

  path(file: string): string {
    return join(this.folder, file);
  }

  /** The output of a command that has to succeed. */
  run(args: string[], hub?: Cluster): Promise<string> {
    const env = { KUBECONFIG: hub?.kubeconfigFile, FORCE_COLOR: undefined };
    return outputOf(runCommand(process.execPath, [this.path('dist/main.js'), ...args], { env }));
  }

  /** The caller stops the replica, with `stopReplicas`. */
  async startReplica({ hub, valkey, sandbox }: Servers, settings: NodeJS.ProcessEnv = {}): Promise<Service> {
    const folder = sandbox.newFolder('replica');
    const env = {
      KUBECONFIG: join(folder, 'kubeconfig'),
      REDIS_URL: valkey.url,
      FLEETCAST_ARTIFACT_PORT: String(await freePort()),
      TMPDIR: folder,
      ...settings,
    };
    writeFileSync(env.KUBECONFIG, hub.kubeconfig());
    const port = Number(settings.FLEETCAST_PORT ?? (await freePort()));
    const replica = new Replica(this.path('dist/main.js'), { port, env, nodeArgs: [], logFile: join(folder, 'log') });
    sandbox.services.push(replica);
    await replica.start();
    return replica;
  }
}

export async function stopReplicas({ sandbox }: Servers): Promise<void> {
  await Promise.all(sandbox.services.map((service) => service.kill()));
}

class Replica extends Service {
  constructor(main: string, launch: ConstructorParameters<typeof Service>[0]) {
    super(launch);
    this.launch.args = [main, 'serve'];
  }
}
