import { hash } from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import { ManifestError } from '../../core/yaml/manifests.js';
import { plainHash } from '../../core/model/marks.js';
import type { SourceContent } from '../../core/source/material.js';
import { ProgramError } from '../run-program.js';
import { parseHelmOutput, traitsOf } from './chart-files.js';
import { readFolder } from './folder.js';
import { unpack } from './unpack.js';

/** These run in a worker thread, because on the main thread they would block deliveries. */
const TASKS = {
  async folder(archive: Uint8Array, path: string, scratch: string, timeoutMs: number): Promise<SourceContent> {
    const manifests = await readFolder(await unpack(archive), path, scratch, timeoutMs);
    const objects = manifests.map(({ object }) => object);
    return { state: 'manifests', hash: plainHash(objects, 32), manifests };
  },
  async chart(archive: Uint8Array): Promise<SourceContent> {
    const traits = await traitsOf(archive);
    return { state: 'chart', hash: hash('sha256', archive), archive: Buffer.from(archive).toString('base64'), traits };
  },
  helmOutput: parseHelmOutput,
};
export type Tasks = typeof TASKS;

/** `permanent`: the same input would fail again. */
export type TaskResult = { value: unknown } | { message: string; permanent: boolean };

const { name, args } = workerData as { name: keyof Tasks; args: [never, never, never, never] };
try {
  parentPort?.postMessage({ value: await TASKS[name](...args) });
} catch (error) {
  if (!(error instanceof ManifestError || error instanceof ProgramError)) throw error;
  parentPort?.postMessage({ message: error.message, permanent: error instanceof ManifestError });
}
