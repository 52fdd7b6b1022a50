import type { LookupAddress } from 'node:dns';
import dns from 'node:dns/promises';
import { addAbortListener } from 'node:events';
import { createWriteStream } from 'node:fs';
import { isIP, type LookupFunction } from 'node:net';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { getCACertificates } from 'node:tls';
import { createGunzip } from 'node:zlib';
import { Client, type Dispatcher } from 'undici';
import { hostRefusal } from '../core/source/hosts.js';
import { safeUrl } from '../core/source/view.js';
import { ConnectionError } from '../kube/errors.js';
import type { HttpCredentials } from './credentials.js';
import { SourceFailure, tooLarge } from './failure.js';

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Access {
  allowedHosts: readonly string[];
  /** The only origin that gets the password and the client certificate. */
  origin: string;
  credentials: HttpCredentials;
  signal: AbortSignal;
}

export function parseUrl(text: string, protocols: string[]): URL {
  const url = URL.parse(text);
  // Only for http and https does the parser check and normalize the host.
  const host = url && URL.parse(`http://${url.hostname}`)?.hostname;
  if (!url || !host || !protocols.includes(url.protocol.slice(0, -1)) || !/^[-.\w]+$|^\[/.test(host)) {
    const expected = protocols.map((protocol) => `${protocol}://`).join(' or ');
    const advice = text.startsWith('ssh:') && protocols.includes('ssh') ? ': write ssh://git@host/path' : '';
    throw new SourceFailure(`spec.url is not a URL that starts with ${expected}${advice}`, { reason: 'URLInvalid' });
  }
  url.hostname = host;
  return url;
}

/** The addresses of an allowed host. Connect to these and never to the name, which may resolve otherwise next time. */
export async function addressesOf(url: URL, allowedHosts: readonly string[], signal: AbortSignal): Promise<string[]> {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const check = (addresses: string[]): string[] => {
    const refusal = hostRefusal(host, addresses, allowedHosts);
    if (refusal) throw new SourceFailure(refusal);
    return addresses;
  };
  check([]);
  // A lookup cannot be cancelled, but the wait for it can end.
  const { promise, resolve, reject } = Promise.withResolvers<LookupAddress[]>();
  const listener = addAbortListener(signal, () => reject(signal.reason));
  dns.lookup(host, { all: true }).then(resolve, (error: unknown) => reject(unreachable(url, error)));
  const found = await promise.finally(() => listener[Symbol.dispose]());
  return check(found.map(({ address }) => address));
}

function unreachable(url: URL, error: unknown): SourceFailure {
  if (error instanceof SourceFailure) return error;
  const { message, tls } = new ConnectionError(error);
  // OpenSSL's own text holds an address in memory, which would change status at every try.
  const cause = (error as { reason?: string }).reason ?? message.split(';')[0];
  return new SourceFailure(`Cannot reach ${safeUrl(url)}: ${cause}${tls ? " (check the Secret's caFile)" : ''}`);
}

async function clientFor(url: URL, access: Access): Promise<Client> {
  const checked = await addressesOf(url, access.allowedHosts, access.signal);
  const addresses = checked.map((address) => ({ address, family: isIP(address) }));
  const pinned: LookupFunction = (_host, _options, done) => done(null, addresses);
  const { ca, cert, key } = access.credentials;
  const tls = { ca: ca && [ca, ...getCACertificates()], ...(url.origin === access.origin && { cert, key }) };
  return new Client(url.origin, { allowH2: false, connect: { ...tls, lookup: pinned, autoSelectFamily: true } });
}

/** A GET that follows redirects, and checks the host and decides on credentials at each. */
export async function get<T>(
  start: URL,
  access: Access,
  headers: Record<string, string | undefined>,
  read: (response: Dispatcher.ResponseData, url: URL) => T | Promise<T>,
): Promise<T> {
  for (let url = start, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const client = await clientFor(url, access);
    const cut = (): void => void client.destroy(access.signal.reason as Error);
    access.signal.addEventListener('abort', cut);
    try {
      access.signal.throwIfAborted();
      const authorization = url.origin === access.origin ? access.credentials.authorization : undefined;
      const response = await client.request({
        method: 'GET',
        path: url.pathname + url.search,
        headers: { 'user-agent': 'fleetcast', authorization, ...headers },
      });
      response.body.on('error', () => undefined);
      const { location } = response.headers;
      if (!REDIRECTS.includes(response.statusCode) || typeof location !== 'string') return await read(response, url);
      const next = URL.parse(location, url.href);
      if (!next || !['https:', url.protocol].includes(next.protocol)) {
        throw new SourceFailure(`${safeUrl(url)} redirects to an address that is not https`);
      }
      url = next;
    } catch (error) {
      if (access.signal.aborted) throw access.signal.reason;
      throw (error as NodeJS.ErrnoException).code === 'ENOSPC' ? error : unreachable(start, error);
    } finally {
      access.signal.removeEventListener('abort', cut);
      await client.destroy();
    }
  }
  throw new SourceFailure(`${safeUrl(start)} redirects more than ${MAX_REDIRECTS} times`);
}

export interface Download {
  file: string;
  maxBytes: number;
  /** Accepts gzip in transit. Not for an archive, which some servers label as such. */
  compressed?: boolean;
  etag?: string;
}

/** Saves a URL's content. `changed` is false, and nothing is saved, if the server says that `etag` still holds. */
export function download(url: URL, access: Access, options: Download): Promise<{ changed: boolean; etag?: string }> {
  const { file, maxBytes, compressed, etag } = options;
  const wanted = { 'accept-encoding': compressed ? 'gzip' : undefined, 'if-none-match': etag };
  return get(url, access, wanted, async ({ statusCode, headers, body }, reached) => {
    if (statusCode === 304 && etag) return { changed: false, etag };
    if (statusCode !== 200)
      throw new SourceFailure(`${safeUrl(url)} answered ${statusCode}${hint(statusCode, reached)}`);
    if (Number(headers['content-length']) > maxBytes) throw tooLarge(safeUrl(url), maxBytes);
    const decoded = compressed && headers['content-encoding'] === 'gzip' ? createGunzip() : new PassThrough();
    await pipeline(body, decoded, capped, createWriteStream(file));
    return { changed: true, etag: headers.etag as string | undefined };
  });

  function hint(status: number, reached: URL): string {
    if (status !== 401 && status !== 403) return '';
    if (reached.origin !== access.origin) return `: credentials go only to ${access.origin}, not to ${reached.origin}`;
    if (access.credentials.authorization) return ': the credentials were refused';
    return ': it needs credentials, as username and password in the Secret of spec.secretRef';
  }

  async function* capped(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const chunk of chunks) {
      if ((size += chunk.length) > maxBytes) throw tooLarge(safeUrl(url), maxBytes);
      yield chunk;
    }
  }
}
