import { stringify } from 'yaml';
import type { Credentials, User } from './credentials.js';

export interface KubeconfigOptions {
  /** `fleetcast` unless given. */
  user?: User;
  auth?: 'token' | 'certificate';
  /** Another bearer token, such as a ServiceAccount's. */
  token?: string;
  /** Another address, such as a proxy's. */
  server?: string;
  /** Further fields of the cluster entry, such as `proxy-url` or `tls-server-name`. */
  clusterFields?: Record<string, unknown>;
  /** Further fields of the user entry. */
  userFields?: Record<string, unknown>;
}

interface KubeconfigTarget {
  name: string;
  url: string;
  credentials: Credentials;
}

/** One context for each target, named after it. The first is current. */
export function kubeconfigFor(targets: KubeconfigTarget[], options: KubeconfigOptions = {}): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': targets[0]?.name,
    contexts: targets.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
    clusters: targets.map(({ name, url, credentials }) => ({
      name,
      cluster: {
        server: options.server ?? url,
        'certificate-authority-data': btoa(credentials.ca),
        ...options.clusterFields,
      },
    })),
    users: targets.map(({ name, credentials }) => ({
      name,
      user: { ...signIn(credentials, options), ...options.userFields },
    })),
  };
  return stringify(config, { lineWidth: 0 });
}

function signIn(credentials: Credentials, { user = 'fleetcast', auth, token }: KubeconfigOptions): object {
  const identity = credentials.users[user];
  return auth === 'certificate'
    ? { 'client-certificate-data': btoa(identity.cert), 'client-key-data': btoa(identity.key) }
    : { token: token ?? identity.token };
}
