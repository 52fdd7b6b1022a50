import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { MAX_RENDERED_BYTES } from '../../core/model/limits.js';
import { ManifestError } from '../../core/yaml/manifests.js';
import { redact, REDACTED } from '../../core/secrets/redact.js';
import type { Capabilities, ChartManifest } from '../../core/charts/chart.js';
import type { ChartRenderRequest } from '../../core/source/templates.js';
import { jsonOf } from '../../kube/client.js';
import { runProgram } from '../run-program.js';
import { leavesOf, parseHelmOutput } from './chart-files.js';
import { inScratchFolder, inThread, RENDER_TIMEOUT_MS } from './thread.js';

/** Less than this is parsed faster than a thread starts. */
const SMALL_OUTPUT_BYTES = 32 * 1024;
const PLACE = /([\w.-]+\/(?:charts\/[\w.-]+\/)*templates\/[\w./-]+(?::\d+){0,2}|yaml: line \d+:)/;

const limit = pLimit(2);

/** Helm quotes values, and pieces of what it has rendered. Any of them may be meant for a Secret. */
function helmErrorOf(stderr: string, { chart, inputs }: ChartRenderRequest): string {
  const message = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: |\s*Use --debug flag.*/gs, '')
    .replace(/`[^`]*`|(?<=invalid map key: |, key: ).*/g, REDACTED);
  const hidden = [...leavesOf(inputs.values), ...chart.traits.secretDefaults];
  // A value is often the chart's own name or a small number, which would garble the file and line.
  const isPath = (text: string, index: number): boolean =>
    index % 2 === 1 && !hidden.some((value) => value.includes(text));
  const pieces = message.split(PLACE).slice(0, 20);
  return pieces
    .map((piece, index) => (isPath(piece, index) ? piece : redact(piece, hidden)))
    .join('')
    .replace(/\s+/g, ' ');
}

/** Runs `helm template`, which reaches no cluster and no other host. */
export function renderChart(request: ChartRenderRequest, capabilities?: Capabilities): Promise<ChartManifest[]> {
  const { chart, inputs } = request;
  const args = [
    ...['template', '--include-crds', '--values=-', `--namespace=${inputs.namespace}`],
    ...(chart.traits.hasRemoteSchema ? ['--skip-schema-validation'] : []),
    ...(capabilities ? [`--kube-version=${capabilities.version}`] : []),
    ...(capabilities?.apis ?? []).map((api) => `--api-versions=${api}`),
    ...['--', inputs.releaseName, './chart.tgz'],
  ];
  return limit(async () => {
    const { code, stdout, stderr } = await inScratchFolder(async (cwd) => {
      await writeFile(join(cwd, 'chart.tgz'), chart.archive, 'base64');
      const limits = { timeoutMs: RENDER_TIMEOUT_MS, maxOutputBytes: MAX_RENDERED_BYTES };
      return runProgram('helm', args, { cwd, input: jsonOf(inputs.values), ...limits });
    });
    if (code !== 0) throw new ManifestError(helmErrorOf(stderr, request));
    const output = stdout.toString();
    return output.length < SMALL_OUTPUT_BYTES ? parseHelmOutput(output) : inThread('helmOutput', output);
  });
}
