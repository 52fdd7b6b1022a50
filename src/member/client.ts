import { NAMESPACE } from '../api/kinds.js';
import { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { ignoring } from '../kube/errors.js';
import { Schemas } from './schemas.js';

/** The way to a member, for its lane, its probe, an inspection and the CLI alike. */
export class MemberClient extends KubeClient {
  readonly discovery: Discovery = new Discovery(this);
  readonly schemas: Schemas = new Schemas(this);
}

/** The UID of `kube-system`, which names a cluster whatever its address. Absent if the credentials may not read it. */
export async function clusterIdOf(client: KubeClient): Promise<string | undefined> {
  return (await client.get(NAMESPACE, { name: 'kube-system' }).catch(ignoring(403)))?.metadata.uid;
}
