import { isScalar, Lexer, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';
import { z } from 'zod';
import { attempt, KubeconfigError, type Fields } from './endpoint.js';

const MAX_KUBECONFIG_BYTES = 1024 * 1024;
/** A cluster with its user and context is about 100 tokens. Parsing a whole MiB of tiny ones takes seconds. */
const MAX_TOKENS = 50_000;
const MAX_ALIASES = 100;

const name = z.union([z.string(), z.number().transform(String)]);
// kubectl writes some unset keys as null, "" or {}.
const fields = z
  .record(z.string(), z.unknown())
  .nullish()
  .transform((entry): Fields => Object.fromEntries(Object.entries(entry ?? {}).filter(isSet)));
const listOf = <T extends z.ZodType>(entry: T): z.ZodType<z.output<T>[]> =>
  z.preprocess((list) => list ?? [], z.array(entry));

const schema = z.object({
  kind: z.literal('Config').nullish(),
  'current-context': name.nullish(),
  clusters: listOf(z.object({ name, cluster: fields })),
  users: listOf(z.object({ name, user: fields })),
  contexts: listOf(
    z.object({ name, context: z.object({ cluster: name, user: name.nullish(), namespace: name.nullish() }) }),
  ),
});

export type Kubeconfig = z.output<typeof schema>;

export interface Selection {
  cluster: Fields;
  user: Fields;
  namespace?: string;
}

function isSet([key, value]: [string, unknown]): boolean {
  return value !== null && value !== '' && !(key === 'as-user-extra' && Object.keys(value as object).length === 0);
}

export function parseKubeconfig(text: string): Kubeconfig {
  const content = parseYaml(text);
  if (typeof content !== 'object' || Array.isArray(content)) {
    throw new KubeconfigError(
      'The kubeconfig is not a YAML map; give the content of the file itself, not its path or a second base64 encoding.',
    );
  }
  const parsed = schema.safeParse(content);
  if (!parsed.success) {
    const path = z.core.toDotPath(parsed.error.issues[0]?.path ?? []);
    throw new KubeconfigError(
      `The kubeconfig's ${path} is missing or malformed; compare it with the output of "kubectl config view".`,
    );
  }
  for (const list of ['clusters', 'users', 'contexts'] as const) {
    if (new Set(parsed.data[list].map((entry) => entry.name)).size < parsed.data[list].length) {
      throw new KubeconfigError(`The kubeconfig has two ${list} of the same name; remove or rename one.`);
    }
  }
  return parsed.data;
}

/** The content of the one document that has any. */
function parseYaml(text: string): unknown {
  checkSize(text);
  const lineCounter = new LineCounter();
  // The library's own check for repeated keys takes quadratic time, and its warnings quote the file.
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const;
  const contents = parseAllDocuments(text.replace(/\r\n?/g, '\n'), options).map((document) => {
    const fault = document.errors[0]?.pos[0];
    if (fault !== undefined) {
      throw new KubeconfigError(`The kubeconfig is not valid YAML; correct line ${lineCounter.linePos(fault).line}.`);
    }
    checkKeys(document, lineCounter);
    const content = attempt((): unknown => document.toJS({ maxAliasCount: MAX_ALIASES }));
    if (content === undefined) throw aliasError();
    return content;
  });
  const [content, another] = contents.filter((entry) => entry !== null);
  if (another !== undefined) throw new KubeconfigError('The kubeconfig has several YAML documents; keep only one.');
  return content ?? {};
}

function checkSize(text: string): void {
  const advice = 'keep only this cluster, with "kubectl config view --raw --minify --flatten"';
  if (Buffer.byteLength(text) > MAX_KUBECONFIG_BYTES) {
    throw new KubeconfigError(`The kubeconfig is larger than 1 MiB; ${advice}.`);
  }
  if (text.includes('\0')) throw new KubeconfigError('The kubeconfig is not UTF-8 text; save it as UTF-8.');
  // Each escape counts too: the library makes an error object for every bad one.
  let tokens = text.split('\\').length * 5;
  let aliases = 0;
  for (const token of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS) {
      throw new KubeconfigError(`The kubeconfig has more than ${MAX_TOKENS} YAML tokens; ${advice}.`);
    }
    if (token.startsWith('*') && ++aliases > MAX_ALIASES) throw aliasError();
  }
}

function aliasError(): KubeconfigError {
  return new KubeconfigError('The kubeconfig has YAML aliases that are undefined or expand too far; write them out.');
}

function checkKeys(document: Document, lineCounter: LineCounter): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        const line = lineCounter.linePos((isScalar(key) ? key : map).range?.[0] ?? 0).line;
        if (!isScalar(key) || seen.has(key.value)) {
          throw new KubeconfigError(`The kubeconfig has a repeated or malformed key; correct line ${line}.`);
        }
        seen.add(key.value);
      }
    },
  });
}

/** The entries of the wanted context, else of the current or only one. Where a name repeats, the first wins. */
export function select(config: Kubeconfig, wanted?: string): Selection {
  const { contexts } = config;
  if (contexts.length === 0) {
    throw new KubeconfigError(
      'The kubeconfig is empty or has no contexts; export one with "kubectl config view --raw --minify --flatten".',
    );
  }
  const current = wanted || config['current-context'];
  if (!current && contexts.length > 1) {
    throw new KubeconfigError('The kubeconfig has several contexts and no current-context; set current-context.');
  }
  const context = contexts.find((entry) => !current || entry.name === current)?.context;
  if (!context) {
    const which = wanted ? `context named ${JSON.stringify(wanted)}` : 'context of the name in current-context';
    throw new KubeconfigError(`The kubeconfig has no ${which}; choose one that "kubectl config get-contexts" lists.`);
  }
  const cluster = config.clusters.find((entry) => entry.name === context.cluster)?.cluster;
  const user = context.user ? config.users.find((entry) => entry.name === context.user)?.user : {};
  if (!cluster || !user) {
    const entry = cluster ? 'user' : 'cluster';
    throw new KubeconfigError(
      `The kubeconfig's context names a ${entry} that is not under ${entry}s; add it or correct the name.`,
    );
  }
  return { cluster, user, namespace: context.namespace || undefined };
}
