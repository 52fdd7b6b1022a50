// Hundreds of stand-in members in one process, each under its own path. They answer just what a lane asks about
// Secrets, and validate nothing: they exist to load the hub side, and no test of behaviour uses them.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const members = new Map();
const RESOURCES = ['Secret', 'ConfigMap'].map((kind) => ({ kind, name: `${kind.toLowerCase()}s`, namespaced: true }));

function memberNamed(name) {
  if (!members.has(name)) members.set(name, { uid: randomUUID(), version: 1, secrets: new Map(), watchers: new Set() });
  return members.get(name);
}

function watch(member, path, query, response) {
  response.flushHeaders();
  const timer = setTimeout(() => response.end(), query.get('timeoutSeconds') * 1000);
  if (path.endsWith('/secrets')) member.watchers.add(response);
  response.on('close', () => {
    clearTimeout(timer);
    member.watchers.delete(response);
  });
}

function apply(member, secret) {
  const { name } = secret.metadata;
  const known = member.secrets.get(name);
  Object.assign(secret.metadata, {
    uid: known?.metadata.uid ?? randomUUID(),
    resourceVersion: String(++member.version),
    managedFields: [{ manager: 'fleetcast', operation: 'Apply', fieldsV1: { 'f:data': { 'f:value': {} } } }],
  });
  member.secrets.set(name, secret);
  for (const watcher of member.watchers)
    watcher.write(`${JSON.stringify({ type: known ? 'MODIFIED' : 'ADDED', object: secret })}\n`);
  return secret;
}

function read(member, path) {
  if (path === '/version') return { gitVersion: 'stand-in' };
  if (path === '/api/v1') return { resources: RESOURCES };
  if (path.endsWith('/kube-system')) return { metadata: { uid: member.uid } };
  const items = path.endsWith('/secrets') ? [...member.secrets.values()] : [];
  return { metadata: { resourceVersion: String(member.version) }, items };
}

const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
  const [, name, path] = /^\/([^/]+)(.*)$/.exec(pathname);
  const member = memberNamed(name);
  if (searchParams.has('watch')) return watch(member, path, searchParams, response);
  response.end(JSON.stringify(request.method === 'PATCH' ? apply(member, await json(request)) : read(member, path)));
});
server.listen({ host: '127.0.0.1', port: Number(process.argv[2]), backlog: 4096 }, () => console.log('listening'));
