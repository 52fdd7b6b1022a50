import type { Settings } from '../config/settings.js';
import { fieldOf } from '../core/model/json.js';
import type { Hub } from '../kube/hub.js';
import { ARGOCD_TYPE_LABEL, type Endpoint } from '../kube/kubeconfig.js';
import type { Subscription } from '../kube/references.js';
import { type Cause, endpointIn, type KubeconfigRef, kubeconfigRefOf } from '../member/credentials.js';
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
    onChange: () => void,
  ) {
    const ref = kubeconfigRefOf(member.name, spec, { endpoint: hub.endpoint, namespace: settings.namespace });
    if ('query' in ref) {
      this.subscription = hub.references.follow(ref.query, () => void (this.read(ref) && onChange()));
      this.read(ref);
    } else this.current = ref;
  }

  close(): void {
    this.subscription?.close();
  }

  /** Returns whether anything changed. */
  private read(ref: KubeconfigRef): boolean {
    const found = this.subscription?.found;
    if (!found || found.state === 'loading' || found.state === 'unavailable') return false;
    const secret = found.state === 'found' ? found.objects[0] : undefined;
    const encoded = fieldOf(secret?.data, ref.key);
    // An Argo CD cluster Secret is known by a label, and keeps the address under a key of its own.
    const argoCd = [fieldOf(secret?.data, 'server'), secret?.metadata.labels?.[ARGOCD_TYPE_LABEL]];
    const content = JSON.stringify([encoded, ...argoCd]);
    if (encoded !== undefined && content === this.content) return false;
    this.content = content;
    this.current = endpointIn(found, ref, this.settings.execPlugins);
    return true;
  }
}
