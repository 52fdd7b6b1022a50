// Only this file imports private paths of client-node. Its public entry loads every generated API class, which costs
// 75 MiB and 1.6 s of CPU, against 3 MiB for the two authenticators below.
import type { User } from '@kubernetes/client-node';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { z } from 'zod';
import { bearer, KubeconfigError, textOf, type Fields } from './endpoint.js';

export interface Credentials {
  authorization?: string;
  cert?: string;
  key?: string;
}

type Authenticator = Pick<FileAuth, 'applyAuthentication'>;
export type CredentialSource = () => Promise<Credentials>;

/** Ignoring one of these would have Fleetcast act as someone other than the kubeconfig means. */
const UNSUPPORTED = ['as', 'as-uid', 'as-groups', 'as-user-extra', 'username', 'password'];

const execSchema = z.object({
  apiVersion: z.string().optional(),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
});

/** The credentials of a trusted user entry, renewed when they expire. */
export async function credentialSource(user: Fields): Promise<CredentialSource> {
  const unsupported = UNSUPPORTED.find((key) => key in user);
  if (unsupported) {
    throw new KubeconfigError(
      `The kubeconfig's user has ${unsupported}, which is not supported; use a token, a client certificate or exec.`,
    );
  }
  const tokenFile = textOf(user, 'tokenFile');
  if (tokenFile) {
    const fault = 'The token file cannot be read; check tokenFile or the mount of the service account.';
    return renewing(new FileAuth(), { authProvider: { config: { tokenFile } } }, fault);
  }
  const authorization = bearer(textOf(user, 'token'));
  if (!authorization && user.exec) {
    const fault = 'The kubeconfig\'s exec plugin failed; run "kubectl version" with this kubeconfig to see why.';
    return renewing(new ExecAuth(), { exec: execOf(user.exec) }, fault);
  }
  if (!authorization && user['auth-provider']) {
    if ((user['auth-provider'] as Fields).name !== 'oidc') {
      throw new KubeconfigError("The kubeconfig's auth-provider is not oidc; use the provider's exec plugin.");
    }
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    const fault = "The kubeconfig's auth-provider could not renew its token; log in again.";
    return renewing(new OpenIDConnectAuth(), { authProvider: user['auth-provider'] }, fault);
  }
  return () => Promise.resolve({ authorization });
}

function execOf(entry: unknown): z.output<typeof execSchema> {
  const exec = execSchema.safeParse(entry).data;
  if (!exec)
    throw new KubeconfigError("The kubeconfig's exec is malformed; give it a command, and lists for args and env.");
  // Plugins read from this which version to answer in, and that they cannot prompt. client-node does not set it.
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  return { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: info }] };
}

function renewing(authenticator: Authenticator, user: Omit<User, 'name'>, fault: string): CredentialSource {
  const entry = { name: 'hub', ...user };
  async function ask(): Promise<Credentials> {
    const request: { headers: Record<string, string>; cert?: string; key?: string } = { headers: {} };
    try {
      await authenticator.applyAuthentication(entry, request);
    } catch {
      // The cause can hold a plugin's output, and so a credential.
      throw new KubeconfigError(fault);
    }
    const token = request.headers.Authorization?.slice('Bearer '.length).trim();
    return { authorization: bearer(token), cert: request.cert, key: request.key };
  }
  // Requests that arrive together share one run of a plugin.
  let pending: Promise<Credentials> | undefined;
  return () => (pending ??= ask().finally(() => (pending = undefined)));
}
