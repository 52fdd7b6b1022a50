// Saves a cluster's objects as YAML, and puts them back into etcd. The API would give them new UIDs and managedFields.
import { gunzipSync, gzipSync } from 'node:zlib';
import { Document, isScalar, parseAllDocuments, visit } from 'yaml';
import type { Cluster } from '../../src/demo/cluster.js';
import type { Backup } from '../../src/demo/etcd.js';
import { outputOf } from '../../src/demo/program.js';
import { eventually } from '../../src/demo/wait.js';

/** Credentials belong to one run. Nothing reads the others, or the API server makes them again. */
const NOT_SAVED = /^(events|leases|ipaddresses|ranges|replicasets|apiregistration\.k8s\.io)\/|-kubeconfig$/;
/** The hub gets those of the build under test, as in an upgrade. */
const OWN_CRDS = /customresourcedefinitions\/.*\.(fleetcast\.io|verrazzano\.io|fluxcd\.io)$/;
/** Its UID is the cluster's identity. */
const IDENTITY = 'namespaces/kube-system';
const GZIPPED = 'json.gz';

/** The objects that were added since `before`, each under its key in etcd. */
export async function saveObjects(cluster: Cluster, before: Backup): Promise<string> {
  const keys = Object.keys(await cluster.storage.backup())
    .filter((key) => !(key in before))
    .map((key) => atob(key).slice(cluster.access.etcdPrefix.length + 1))
    .filter((key) => !NOT_SAVED.test(key) && !OWN_CRDS.test(key));
  const documents: string[] = [];
  for (const key of [IDENTITY, ...keys])
    documents.push(asYaml({ key, object: readable(await objectAt(cluster, key)) }));
  return documents.join('---\n');
}

/** Returns the objects, once the API server serves each. */
export async function restoreObjects(cluster: Cluster, yaml: string): Promise<any[]> {
  const saved = parseAllDocuments(yaml).map((document) => document.toJS());
  const entries = saved.map(({ key, object }) => [
    btoa(`${cluster.access.etcdPrefix}/${key}`),
    // The API server stores built-in kinds as protobuf, but reads JSON too.
    Buffer.from(JSON.stringify(asStored(object))).toString('base64'),
  ]);
  await cluster.storage.restore({ ...(await cluster.storage.backup()), ...Object.fromEntries(entries) });
  const objects = saved.map(({ object }) => object);
  for (const object of objects)
    await eventually(() => cluster.get<any>(object).then((live) => live?.metadata.uid === object.metadata.uid));
  return objects;
}

/** A key is `[group/]plural/[namespace/]name`. */
async function objectAt(cluster: Cluster, key: string) {
  const steps = key.replace('services/specs/', 'services/').split('/');
  const resource = steps[0]!.includes('.') ? steps.splice(0, 2).reverse().join('.') : steps.shift()!;
  const [name, namespace = 'default'] = steps.reverse();
  const args = ['get', resource, name!, '-n', namespace, '-o', 'json', '--show-managed-fields'];
  const object = JSON.parse(await outputOf(cluster.kubectl(args)));
  delete object.metadata.resourceVersion;
  return object;
}

/** History and renders are shown as what they hold. */
function readable(object: any) {
  if (!object.data?.[GZIPPED]) return object;
  const content = JSON.parse(gunzipSync(Buffer.from(object.data[GZIPPED], 'base64')).toString());
  return { ...object, data: { [GZIPPED]: content } };
}

function asStored(object: any) {
  if (!object.data?.[GZIPPED]) return object;
  return { ...object, data: { [GZIPPED]: gzipSync(JSON.stringify(object.data[GZIPPED])).toString('base64') } };
}

/** Each set of managed fields takes one line. */
function asYaml(value: object): string {
  const document = new Document(value);
  visit(document, {
    Pair(_, { key, value }) {
      if (isScalar(key) && key.value === 'fieldsV1') Object.assign(value!, { flow: true });
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
