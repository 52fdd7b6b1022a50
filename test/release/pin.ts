// Writes the fixtures of a release from that commit's own build.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Document, isScalar, visit } from 'yaml';
import { createCredentials } from '../../src/demo/credentials.js';
import { freePort, LOOPBACK } from '../../src/demo/ports.js';
import { Sandbox } from '../../src/demo/sandbox.js';
import { consistently } from '../support/consistently.js';
import { Build, fixturePath, type Servers, stopReplicas } from './build.js';
import { refusedSamples } from './samples.js';
import { playScene, SCENE, SCENE_SETTINGS } from './scene.js';
import { serveSources, sourceFilesIn, withPlaceholders } from './sources.js';
import { saveObjects } from './stored.js';
import { PARTS, readSurface } from './surface.js';

export async function pin(commit: string): Promise<void> {
  const build = await Build.of(commit);
  const write = (file: string, text: string) => {
    const path = fixturePath(file, commit);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `# Written by "node scripts/pin-release.js ${commit}". Do not edit.\n${text}`);
    console.log(`Wrote ${path}`);
  };

  await onNewServers(build, ['paris'], async (servers) => {
    const surface = await readSurface(build, servers);
    for (const [name, { sampled }] of Object.entries<any>(surface.metrics)) {
      assert.ok(sampled, `${name} has no sample, so its labels are unknown. Give it one in surface.ts.`);
    }
    for (const part of PARTS) write(`surface/${part}.yaml`, compactYaml(surface[part]));

    const samples = readFileSync(`${SCENE}/../samples.yaml`, 'utf8');
    assert.deepEqual(await refusedSamples(servers.hub, samples), []);
    write('samples.yaml', samples);
  });

  await onNewServers(build, ['paris', 'tokyo', 'lima'], async (servers) => {
    const clusters = [servers.hub, ...servers.members];
    const before = await Promise.all(clusters.map((cluster) => cluster.storage.backup()));
    const files = sourceFilesIn(SCENE);
    const sources = await serveSources(servers.sandbox, files);
    const port = String(await freePort());
    const addresses = { ...sources.addresses, ARTIFACTS_URL: `http://${LOOPBACK}:${port}` };
    try {
      const settings = { ...SCENE_SETTINGS, FLEETCAST_ARTIFACT_PORT: port };
      const service = await build.startReplica(servers, settings);
      await playScene(build, servers, addresses);
      await service.terminate();

      // What the release itself rewrites after a restart cannot be asked of a later build.
      const recordings = servers.members.map((member) => member.record());
      await service.start();
      await consistently(
        () =>
          assert.deepEqual(
            recordings.flatMap((each) => each.writes()),
            [],
          ),
        { forMs: 5000 },
      );
      await service.terminate();
    } finally {
      sources.close();
    }

    write('stored/sources.yaml', new Document(files).toString());
    for (const [index, cluster] of clusters.entries()) {
      write(`stored/${cluster.name}.yaml`, withPlaceholders(await saveObjects(cluster, before[index]!), addresses));
    }
  });

  const reviewed = fixturePath('reviewed.yaml', commit);
  if (!existsSync(reviewed))
    writeFileSync(reviewed, '# Findings of the surface test that break nothing. See docs/releases.md.\n[]\n');
}

async function onNewServers(build: Build, names: string[], use: (servers: Servers) => Promise<void>) {
  const sandbox = new Sandbox(await createCredentials());
  const [valkey, hub, ...members] = await Promise.all([
    sandbox.startValkey(),
    sandbox.startApiServer('hub'),
    ...names.map((name) => sandbox.startApiServer(name, { audit: true })),
  ]);
  const servers = { hub, members, valkey, sandbox };
  try {
    await hub.applyYaml(await build.run(['crds']));
    await use(servers);
  } finally {
    await stopReplicas(servers);
    await sandbox.stop();
  }
}

/** A list or map of plain values takes one line. */
function compactYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Map: (_, map) => void (map.flow = map.items.every((pair) => isScalar(pair.value))),
    Seq: (_, list) => void (list.flow = list.items.every(isScalar)),
  });
  return document.toString({ lineWidth: 0 });
}
