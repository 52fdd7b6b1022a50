import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyReply } from 'fastify';

const compress = promisify(gzip);

/** A body that is hashed once, and compressed at most once, however many requests get it. */
export class TaggedBody {
  readonly tag: string;
  private zipped: Promise<Buffer> | undefined;

  constructor(readonly content: string | Buffer) {
    this.tag = `"${hash('sha1', content, 'base64url')}"`;
  }

  compressed(): Promise<Buffer> {
    return (this.zipped ??= compress(this.content));
  }
}

/** Answers 304 to a client that has this body already. The tag depends on the body alone, so replicas agree on it. */
export async function sendIfChanged(reply: FastifyReply, body: TaggedBody): Promise<void> {
  const { headers } = reply.request;
  reply.header('etag', `W/${body.tag}`).header('vary', 'accept-encoding');
  if (headers['if-none-match']?.includes(body.tag)) reply.status(304).send();
  else if (!/\bgzip(,|$)/.test(headers['accept-encoding'] ?? '')) reply.send(body.content);
  else reply.header('content-encoding', 'gzip').send(await body.compressed());
}
