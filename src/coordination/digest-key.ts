import { randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { SECRET } from '../api/kinds.js';
import { DIGEST_KEY_SECRET } from '../api/marks.js';
import { Settings } from '../config/settings.js';
import { digestKeyIn, keyedHash } from '../core/model/marks.js';
import { ignoring } from '../kube/errors.js';
import { Hub } from '../kube/hub.js';
import { Informer } from '../kube/informer.js';
import { EventEmitter } from '../telemetry/events.js';
import { log, messageOf } from '../telemetry/log.js';

/** The key of every hash that leaves the process. All replicas share it through a Secret. */
@Injectable()
export class DigestKey extends EventEmitter<{ change: [] }> {
  private key: Buffer = randomBytes(32);
  private informer: Informer<Buffer> | undefined;
  private retry: NodeJS.Timeout | undefined;

  constructor(
    private readonly hub: Hub,
    private readonly settings: Settings,
  ) {
    super();
  }

  async start(): Promise<void> {
    await this.readOrCreate();
    this.informer ??= new Informer(this.hub, SECRET, {
      namespace: this.settings.namespace,
      fieldSelector: `metadata.name=${DIGEST_KEY_SECRET}`,
      keep: digestKeyIn,
      onChange: (now): void => (now ? this.use(now) : this.restore()),
    });
  }

  stop(): void {
    this.informer?.stop();
    clearTimeout(this.retry);
  }

  hash(content: unknown, length: number): string {
    return keyedHash(this.key, content, length);
  }

  private async readOrCreate(): Promise<void> {
    const metadata = { namespace: this.settings.namespace, name: DIGEST_KEY_SECRET };
    const secret =
      (await this.hub.get(SECRET, metadata)) ??
      (await this.hub
        .create(SECRET, { metadata, immutable: true, data: { key: this.key.toString('base64') } })
        .catch(ignoring(409)));
    if (secret) this.use(digestKeyIn(secret));
    else await this.readOrCreate();
  }

  /** Writing the same key back spares every copy a rewrite. */
  private restore(): void {
    this.readOrCreate().catch((error: unknown) => {
      log.warn(`Secret ${DIGEST_KEY_SECRET} is gone and cannot be written back: ${messageOf(error)}`);
      this.retry = setTimeout(() => this.restore(), 10_000).unref();
    });
  }

  private use(key: Buffer): void {
    if (key.equals(this.key)) return;
    this.key = key;
    this.emit('change');
  }
}
