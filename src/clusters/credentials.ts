import { SECRET } from '../api/kinds.js';
import type { KubeObject } from '../api/kubernetes.js';
import { LOCAL } from '../api/v1alpha1/member-cluster.js';
import type { ExecPlugin, Settings } from '../config/settings.js';
import { fieldOf } from '../core/model/json.js';
import type { Hub } from '../kube/hub.js';
import { ARGOCD_TYPE_LABEL, type Endpoint, KubeconfigError, secretEndpoint } from '../kube/kubeconfig.js';
import type { Subscription } from '../kube/references.js';
import type { Cause } from './probe.js';
import type { Registration } from './registry.js';

/** Follows one member's kubeconfig. `current` is `undefined` until it has been read. */
export class KubeconfigWatcher {
  current: Endpoint | Cause | undefined;

  private subscription: Subscription | undefined;
  private content: string | undefined;

  constructor(
    hub: Hub,
    { member, spec }: Registration,
    private readonly settings: Settings,
    private readonly onChange: () => void,
  ) {
    if (member.name === LOCAL) {
      this.current = hub.endpoint;
    } else if (spec.kubeconfigSecretRef) {
      const { namespace = settings.namespace, name, key = 'value' } = spec.kubeconfigSecretRef;
      const read = (): boolean => this.read(`Secret ${namespace}/${name}`, key);
      const query = { apiVersion: SECRET.apiVersion, kind: SECRET.kind, namespace, name };
      this.subscription = hub.references.follow(query, () => void (read() && this.onChange()));
      read();
    } else {
      this.current = missing('spec.kubeconfigSecretRef is not set; point it at a Secret with a kubeconfig');
    }
  }

  close(): void {
    this.subscription?.close();
  }

  /** Returns whether anything changed. */
  private read(secretName: string, key: string): boolean {
    const found = this.subscription?.found;
    if (!found || found.state === 'loading' || found.state === 'unavailable') return false;
    const secret = found.state === 'found' ? found.objects[0] : undefined;
    const encoded = fieldOf(secret?.data, key);
    // An Argo CD cluster Secret is known by a label, and keeps the address under a key of its own.
    const content = JSON.stringify([
      encoded,
      fieldOf(secret?.data, 'server'),
      secret?.metadata.labels?.[ARGOCD_TYPE_LABEL],
    ]);
    if (encoded !== undefined && content === this.content) return false;
    this.content = content;
    if (found.state !== 'found')
      this.current = missing(`Fleetcast may not read the kubeconfig ${secretName}; grant it get, list and watch`);
    else if (!secret) this.current = missing(`The kubeconfig ${secretName} does not exist; create it`);
    else if (typeof encoded !== 'string')
      this.current = missing(`The kubeconfig ${secretName} has no key ${key}; add it, or set kubeconfigSecretRef.key`);
    else this.current = parse(secret, key, this.settings.execPlugins, secretName);
    return true;
  }
}

function missing(message: string): Cause {
  return { reason: 'KubeconfigMissing', message };
}

function parse(secret: KubeObject, key: string, plugins: ExecPlugin[], secretName: string): Endpoint | Cause {
  try {
    return secretEndpoint(secret, key, plugins);
  } catch (error) {
    const cause = error instanceof KubeconfigError ? error.message : 'The kubeconfig cannot be read.';
    return { reason: 'KubeconfigInvalid', message: `${secretName}: ${cause}` };
  }
}
