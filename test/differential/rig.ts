import { pathToFileURL } from 'node:url';
import { ApiError, type Cluster, type Manifest } from '../../src/demo/cluster.js';
import { type Fleet, startFleet } from '../../src/demo/fleet.js';
import { register } from '../../src/demo/registration.js';
import { MAIN, type Service } from '../../src/demo/service.js';
import { eventually } from '../../src/demo/wait.js';
import { TEST_API_SERVER } from '../support/api-server-options.js';
import { configMap } from '../support/objects.js';
import { asJsonPatch, type Operation } from './json.js';
import type { Sequence } from './sequence.js';
import { WIDGET_CRD } from './widget.js';

export type Side = 'kubectl' | 'fleetcast';
export const namespaceOf = (side: Side, { batch }: { batch: number }) => `${side}-${batch}`;

export interface RigOptions {
  /** Another build's dist/main.js. */
  main?: string;
  /** A member with controllers and webhooks, 40 ms away. */
  livedIn?: boolean;
}

const JSON_PATCH = { 'content-type': 'application/json-patch+json' };
const CANARY = 'ConfigMap/default/canary';

/** Makes node load `main` where it is asked for this build's. */
function inPlaceOfOurs(main: string): string[] {
  const [ours, theirs] = [MAIN, main].map((file) => JSON.stringify(pathToFileURL(file).href));
  const hook = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (name, context, next) => next(name === ${ours} ? ${theirs} : name, context) });`;
  return ['--import', `data:text/javascript,${encodeURIComponent(hook)}`];
}

export const pluralOf = (kind: string) => `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;

function collectionOf(side: Side, sequence: Sequence): string {
  const { apiVersion, kind } = sequence.kind;
  const root = apiVersion === 'v1' ? '/api' : '/apis';
  return `${root}/${apiVersion}/namespaces/${namespaceOf(side, sequence)}/${pluralOf(kind)}`;
}
const pathOf = (side: Side, sequence: Sequence) =>
  `${collectionOf(side, sequence)}/${encodeURIComponent(sequence.name)}`;
const ownersIn = (namespace: string) => `/apis/fleetcast.io/v1alpha1/namespaces/${namespace}/propagations`;
const ownerPath = (sequence: Sequence) => `${ownersIn(namespaceOf('fleetcast', sequence))}/sequence-${sequence.number}`;

const propagation = (name: string, spec: object) => ({
  apiVersion: 'fleetcast.io/v1alpha1',
  kind: 'Propagation',
  metadata: { name },
  spec: { placement: { clusters: [{ name: 'member' }] }, ...spec },
});

/** The message of a refusal, or nothing if the request succeeds. */
export const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => undefined,
    (error) => {
      if (error instanceof ApiError) return error.message.replace(/^.*?: \d{3} /s, '');
      throw error;
    },
  );

/** A hub, one member with a namespace for each side, and the service. */
export class Rig {
  readonly hub: Cluster;
  readonly member: Cluster;
  private service!: Service;

  private constructor(readonly fleet: Fleet) {
    this.hub = fleet.hub;
    this.member = fleet.livedIn[0] ?? fleet.members[0]!;
  }

  static async start({ main, livedIn }: RigOptions): Promise<Rig> {
    const args = [...(livedIn ? [] : TEST_API_SERVER.args), '--service-node-port-range=10000-60000'];
    const members = livedIn ? { members: [], livedIn: ['member'] } : { members: ['member'] };
    const rig = new Rig(await startFleet({ ...members, apiServer: { audit: true, args } }));
    try {
      await Promise.all([
        rig.member.apply(WIDGET_CRD),
        register(rig.hub, rig.member, { server: rig.fleet.livedIn[0]?.distantUrl }),
      ]);
      await rig.hub.request('POST', ownersIn('default'), propagation('canary', { manifests: [configMap('canary')] }));
      rig.service = await rig.fleet.startService({ nodeArgs: main ? inPlaceOfOurs(main) : [] });
      await rig.untilCanary();
      return rig;
    } catch (error) {
      await rig.fleet.stop();
      throw error;
    }
  }

  async createNamespaces(batch: number): Promise<void> {
    await this.hub.createNamespace(namespaceOf('fleetcast', { batch }));
    for (const side of ['kubectl', 'fleetcast'] as const)
      await this.member.createNamespace(namespaceOf(side, { batch }));
  }

  read(side: Side, sequence: Sequence): Promise<Manifest | undefined> {
    return this.member.request<Manifest>('GET', pathOf(side, sequence)).catch((error) => {
      if (error.status === 404) return undefined;
      throw error;
    });
  }

  tryCreate(sequence: Sequence): Promise<unknown> {
    return this.member.request('POST', `${collectionOf('kubectl', sequence)}?dryRun=All`, sequence.first);
  }

  /** As another manager. */
  edit(side: Side, sequence: Sequence, operations: Operation[]): Promise<unknown> {
    return this.member.request(
      'PATCH',
      `${pathOf(side, sequence)}?fieldManager=other`,
      asJsonPatch(operations),
      JSON_PATCH,
    );
  }

  /** A create or a JSON patch, since an apply or a merge patch would not carry the manifest's nulls. */
  propagate(sequence: Sequence, manifest: Manifest): Promise<any> {
    if (sequence.steps.length > 1) {
      const patch = [{ op: 'replace', path: '/spec/manifests', value: [manifest] }];
      return this.hub.request('PATCH', ownerPath(sequence), patch, JSON_PATCH);
    }
    const owner = propagation(`sequence-${sequence.number}`, {
      manifests: [manifest],
      // So that status tells of delivery alone.
      healthChecks: [{ apiVersion: manifest.apiVersion, kind: manifest.kind, healthy: 'true' }],
      ...(sequence.maker && { policy: { existing: 'Adopt' } }),
    });
    return this.hub.request('POST', ownersIn(namespaceOf('fleetcast', sequence)), owner);
  }

  owner(sequence: Sequence): Promise<any> {
    return this.hub.request('GET', ownerPath(sequence));
  }

  suspend(sequence: Sequence): Promise<unknown> {
    return this.hub.request(
      'PATCH',
      ownerPath(sequence),
      [{ op: 'add', path: '/spec/suspend', value: true }],
      JSON_PATCH,
    );
  }

  /** Returns once the new process repairs copies. */
  async restart(): Promise<void> {
    await this.service.terminate();
    await this.member.delete(CANARY);
    await this.service.start();
    await this.untilCanary();
  }

  private untilCanary(): Promise<unknown> {
    return eventually(async () => (await this.member.get(CANARY)) !== undefined, { timeoutMs: 90_000 });
  }
}
