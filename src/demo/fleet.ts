import type { ApiServer, ApiServerOptions } from './api-server.js';
import { createCredentials } from './credentials.js';
import type { LivedInServer } from './lived-in/lived-in.js';
import { Sandbox, type ServiceOptions } from './sandbox.js';
import type { Service } from './service.js';
import type { Valkey, ValkeyOptions } from './valkey.js';

interface FleetOptions {
  /** The members' names. */
  members: string[];
  /** The names of further members, which run controllers, a stand-in kubelet and admission webhooks. */
  livedIn?: string[];
  apiServer?: ApiServerOptions;
  valkey?: ValkeyOptions;
}

export interface Fleet {
  hub: ApiServer;
  members: ApiServer[];
  livedIn: LivedInServer[];
  valkey: Valkey;
  sandbox: Sandbox;
  /** Each call adds a replica. */
  startService(options?: Partial<ServiceOptions>): Promise<Service>;
  stop(): Promise<void>;
}

/** A hub with Fleetcast's CRDs, members that are not registered yet, and Valkey, all on loopback. */
export async function startFleet(options: FleetOptions): Promise<Fleet> {
  const sandbox = new Sandbox(await createCredentials());
  try {
    const [valkey, hub, members, livedIn] = await Promise.all([
      sandbox.startValkey(options.valkey),
      sandbox.startHub(options.apiServer),
      Promise.all(options.members.map((name) => sandbox.startApiServer(name, options.apiServer))),
      Promise.all((options.livedIn ?? []).map((name) => sandbox.startLivedIn(name, options.apiServer))),
    ]);
    return {
      hub,
      members,
      livedIn,
      valkey,
      sandbox,
      startService: (overrides) =>
        sandbox.startService({ kubeconfig: hub.kubeconfig(), redisUrl: valkey.url, ...overrides }),
      stop: () => sandbox.stop(),
    };
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}
