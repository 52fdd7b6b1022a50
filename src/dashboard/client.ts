import type { Matrix, ProblemDetails } from '../api/rest.js';

/** Relative, so that the dashboard also works under a path prefix. */
const API = 'api/v1';
const POLL_TIMEOUT_MS = 10_000;
/** Longer than the service's deadline for reading members, so that the user sees the service's own error. */
const CALL_TIMEOUT_MS = 70_000;

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function pathOf(...segments: string[]): string {
  return segments.map((segment) => `/${encodeURIComponent(segment)}`).join('');
}

/** The admin API, as one user. The token travels in the Authorization header alone. */
export class Client {
  private matrixTag: string | null = null;

  constructor(private readonly token: string) {}

  async call<Reply>(path: string, method = 'GET', body?: object): Promise<Reply> {
    const init = { method, body: JSON.stringify(body), signal: AbortSignal.timeout(CALL_TIMEOUT_MS) };
    return (await this.send(path, init, body && { 'content-type': 'application/json' })).json() as Promise<Reply>;
  }

  /** `undefined` if nothing has changed since the last call. */
  async matrix(): Promise<Matrix | undefined> {
    const headers: Record<string, string> = this.matrixTag ? { 'if-none-match': this.matrixTag } : {};
    const response = await this.send('/matrix', { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) }, headers);
    if (response.status === 304) return undefined;
    const matrix = (await response.json()) as Matrix;
    this.matrixTag = response.headers.get('etag');
    return matrix;
  }

  private async send(path: string, init: RequestInit, headers: Record<string, string> = {}): Promise<Response> {
    const authorization = `Bearer ${this.token}`;
    const response = await fetch(API + path, { ...init, headers: { ...headers, authorization } }).catch(() => {
      throw new Error(init.signal?.aborted ? 'Fleetcast did not answer in time.' : 'Fleetcast cannot be reached.');
    });
    if (response.ok || response.status === 304) return response;
    // A proxy in between may answer with HTML.
    const problem = (await response.json().catch(() => undefined)) as ProblemDetails | undefined;
    throw new HttpError(response.status, problem?.detail ?? `The answer had HTTP status ${response.status}.`);
  }
}
