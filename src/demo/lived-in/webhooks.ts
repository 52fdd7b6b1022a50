import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import { json } from 'node:stream/consumers';
import jsonPatch from 'fast-json-patch';
import type { Cluster, Manifest } from '../cluster.js';
import { freePort, LOOPBACK } from '../ports.js';
import { eventually } from '../wait.js';

/** What the mutating webhook adds to a pod. Each of the pod's own containers gets `env`. */
export const INJECTED = {
  container: { name: 'sidecar', image: 'sidecar:1' },
  env: { name: 'INJECTED', value: 'true' },
  annotations: { 'example.com/injected': 'true' },
};

const INJECT = { inject: 'enabled' };
const FORBIDDEN = { forbidden: 'true' };
const WRITES = ['CREATE', 'UPDATE'];

interface PodTemplate {
  metadata?: { annotations?: Record<string, string> };
  spec?: { containers?: { name: string; env?: { name: string }[] }[] };
}

interface Reviewed {
  kind: string;
  metadata: { labels?: Record<string, string> };
  spec?: { template?: PodTemplate; jobTemplate?: { spec?: { template?: PodTemplate } } };
}

interface Review {
  request: { uid: string; object: Reviewed };
}

/** A sidecar injector and a validating webhook. Both select by label, so other objects never reach them. */
export class Webhooks {
  private readonly server: Server;

  constructor(private readonly cluster: Cluster) {
    this.server = createServer(cluster.access.credentials.server, (incoming, response) => {
      json(incoming)
        .then((review) => {
          const { uid, object } = (review as Review).request;
          const verdict = incoming.url?.startsWith('/mutate') ? mutate(object) : validate(object);
          response.setHeader('content-type', 'application/json');
          response.end(JSON.stringify({ ...(review as Review), request: undefined, response: { uid, ...verdict } }));
        })
        .catch(() => response.destroy());
    });
  }

  /** Resolves once the API server calls both. */
  async start(): Promise<void> {
    const port = await freePort();
    await once(this.server.listen(port, LOOPBACK), 'listening');
    for (const configuration of configurations(`https://${LOOPBACK}:${port}`, this.cluster.access.credentials.ca)) {
      await this.cluster.apply(configuration);
    }
    await eventually(async () => (await this.dryRun(INJECT)).includes(INJECTED.container.image));
    await eventually(async () => (await this.dryRun(FORBIDDEN)).includes('denied the request'));
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  /** The API server's answer to a Job with these labels, as text. */
  private dryRun(labels: object): Promise<string> {
    const pod = { restartPolicy: 'Never', containers: [{ name: 'probe', image: 'probe' }] };
    const job = { metadata: { name: 'probe', labels }, spec: { template: { spec: pod } } };
    return this.cluster
      .request('POST', '/apis/batch/v1/namespaces/default/jobs?dryRun=All', job)
      .then(JSON.stringify, String);
  }
}

function mutate(object: Reviewed): object {
  const mutated = structuredClone(object);
  const template = mutated.kind === 'Pod' ? mutated : (mutated.spec?.jobTemplate?.spec ?? mutated.spec)?.template;
  if (template) inject(template as PodTemplate);
  const patch = JSON.stringify(jsonPatch.compare(object, mutated));
  return { allowed: true, patchType: 'JSONPatch', patch: Buffer.from(patch).toString('base64') };
}

function inject(pod: PodTemplate): void {
  const containers = pod.spec?.containers ?? [];
  for (const container of containers.filter(({ name }) => name !== INJECTED.container.name)) {
    if (!container.env?.some(({ name }) => name === INJECTED.env.name)) (container.env ??= []).push(INJECTED.env);
  }
  if (!containers.some(({ name }) => name === INJECTED.container.name)) containers.push(INJECTED.container);
  pod.metadata = { ...pod.metadata, annotations: { ...pod.metadata?.annotations, ...INJECTED.annotations } };
}

function validate({ metadata }: Reviewed): object {
  // The selector also matches an update that removes the label.
  if (metadata.labels?.forbidden !== FORBIDDEN.forbidden) return { allowed: true };
  return { allowed: false, status: { code: 403, message: 'objects labelled forbidden=true are not allowed' } };
}

function configurations(url: string, ca: string): Manifest[] {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const rule = (group: string, resources: string[], operations: string[]): object => ({
    apiGroups: [group],
    apiVersions: ['*'],
    resources,
    operations,
  });
  const webhook = (name: string, path: string, rules: object[], selector: object): object => ({
    name: `${name}.lived-in.example.com`,
    clientConfig: { url: url + path, caBundle: btoa(ca) },
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    rules,
    ...selector,
  });
  // Pods and Jobs cannot change their containers. A Deployment whose ReplicaSet is altered makes new ones without end.
  const injected = [
    rule('', ['pods'], ['CREATE']),
    rule('batch', ['jobs'], ['CREATE']),
    rule('batch', ['cronjobs'], WRITES),
    rule('apps', ['deployments', 'statefulsets', 'daemonsets'], WRITES),
  ];
  return [
    {
      apiVersion,
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: 'lived-in' },
      webhooks: [
        webhook('namespaces', '/mutate', injected, { namespaceSelector: { matchLabels: INJECT } }),
        webhook('objects', '/mutate', injected, { objectSelector: { matchLabels: INJECT } }),
      ],
    },
    {
      apiVersion,
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'lived-in' },
      webhooks: [
        webhook('forbidden', '/validate', [rule('*', ['*'], WRITES)], { objectSelector: { matchLabels: FORBIDDEN } }),
      ],
    },
  ];
}
