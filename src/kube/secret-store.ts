import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { SECRET } from '../api/kinds.js';
import type { Labels, ObjectMeta } from '../api/kubernetes.js';
import { FORMAT_ANNOTATION } from '../api/marks.js';
import { type KubeClient, METADATA_ONLY } from './client.js';
import { ApiError, hasCode } from './errors.js';

/** These names are stored data: every later release must read them. */
const FORMAT = '1';
const PARTS_ANNOTATION = 'fleetcast.io/further-parts';
export const STORE_LABEL = 'fleetcast.io/store';
const OWNER_LABEL = 'fleetcast.io/stored-for';
const ID_LABEL = 'fleetcast.io/stored-id';
const DATA_KEY = 'json.gz';

/** A Secret holds at most 1 MiB. */
const PART_BYTES = 1_000_000;
const MAX_PARTS = 64;
const MAX_JSON_BYTES = 256 * 1024 * 1024;

/** Both must be fit for a label value and for a name. */
export interface StoredKey {
  /** `ownerHashOf` the owner. */
  owner: string;
  id: string;
}

/** Its message is safe to show. */
export class StoreError extends Error {}

/** JSON values that may be secret, compressed, in Secrets of one namespace. A value never changes once it is written. */
export class SecretStore<T> {
  constructor(
    private readonly client: KubeClient,
    private readonly namespace: string,
    private readonly purpose: string,
  ) {}

  /** Returns false if the key has a value already, which then stays. */
  async write(key: StoredKey, value: T): Promise<boolean> {
    const json = Buffer.from(JSON.stringify(value));
    const bytes = await promisify(gzip)(json);
    const count = Math.ceil(bytes.length / PART_BYTES);
    if (count > MAX_PARTS || json.length > MAX_JSON_BYTES)
      throw new StoreError(`it is over the limit of ${MAX_PARTS} MB compressed, or 256 MiB as JSON`);
    const create = (name: string, index: number, annotations: Labels = {}): Promise<unknown> =>
      this.client.create(SECRET, {
        metadata: {
          namespace: this.namespace,
          name,
          labels: this.labelsOf(key),
          annotations: { [FORMAT_ANNOTATION]: FORMAT, ...annotations },
        },
        type: `fleetcast.io/${this.purpose}`,
        immutable: true,
        data: { [DATA_KEY]: bytes.toString('base64', index * PART_BYTES, (index + 1) * PART_BYTES) },
      });
    // The first part names the others and is written last, so a reader sees all of one writer's parts or none.
    const writer = randomBytes(4).toString('hex');
    const otherParts = Array.from({ length: count - 1 }, (_, index) => `${this.nameOf(key)}-${writer}-${index + 1}`);
    try {
      for (const [index, name] of otherParts.entries()) await create(name, index + 1);
      await create(this.nameOf(key), 0, { [PARTS_ANNOTATION]: otherParts.join() });
      return true;
    } catch (error) {
      // After a 5xx or a lost connection the first part may have been written, so the other parts must stay.
      if (error instanceof ApiError && error.code < 500) for (const name of otherParts) await this.deleteSecret(name);
      if (hasCode(error, 409)) return false;
      throw error;
    }
  }

  async read(key: StoredKey): Promise<T | undefined> {
    const { namespace } = this;
    const name = this.nameOf(key);
    const first = await this.client.get(SECRET, { namespace, name });
    if (!first) return undefined;
    const { [FORMAT_ANNOTATION]: format, [PARTS_ANNOTATION]: further = '' } = first.metadata.annotations ?? {};
    if (format !== FORMAT) throw new StoreError(`Secret ${name} has format ${format}, which this release cannot read`);
    const others = further.split(',').filter(Boolean);
    const rest = await Promise.all(others.map((part) => this.client.get(SECRET, { namespace, name: part })));
    const parts = [first, ...rest];
    const bytes = parts.map((part) => Buffer.from((part?.data as Labels | undefined)?.[DATA_KEY] ?? '', 'base64'));
    try {
      const json = await promisify(gunzip)(Buffer.concat(bytes), { maxOutputLength: MAX_JSON_BYTES });
      return JSON.parse(json.toString()) as T;
    } catch {
      throw new StoreError(`Secret ${name} is damaged, or a part of it is missing`);
    }
  }

  /** Every key that has a Secret. `whole` is false for what a write that was cut short has left. */
  async keys(): Promise<(StoredKey & { whole: boolean })[]> {
    const keyOf = ({ labels = {} }: ObjectMeta): StoredKey => ({
      owner: labels[OWNER_LABEL] ?? '',
      id: labels[ID_LABEL] ?? '',
    });
    const groups = Map.groupBy(await this.secrets({ [STORE_LABEL]: this.purpose }), (each) => this.nameOf(keyOf(each)));
    return [...groups].flatMap(([name, parts]) =>
      parts.slice(0, 1).map((part) => ({ ...keyOf(part), whole: parts.some((each) => each.name === name) })),
    );
  }

  async delete(key: StoredKey): Promise<void> {
    // The first part has the shortest name, so it is listed and deleted first.
    for (const { name } of await this.secrets(this.labelsOf(key))) await this.deleteSecret(name);
  }

  private nameOf({ owner, id }: StoredKey): string {
    return `fleetcast-${this.purpose}-${owner}-${id}`;
  }

  private labelsOf({ owner, id }: StoredKey): Labels {
    return { [STORE_LABEL]: this.purpose, [OWNER_LABEL]: owner, [ID_LABEL]: id };
  }

  private async secrets(labels: Labels): Promise<ObjectMeta[]> {
    const found: ObjectMeta[] = [];
    const labelSelector = Object.entries(labels)
      .map((pair) => pair.join('='))
      .join();
    const options = { accept: METADATA_ONLY.list, query: { labelSelector } };
    await this.client.list(SECRET, this.namespace, options, ({ metadata }) => found.push(metadata));
    return found;
  }

  private async deleteSecret(name: string): Promise<void> {
    await this.client.delete(SECRET, { namespace: this.namespace, name });
  }
}
