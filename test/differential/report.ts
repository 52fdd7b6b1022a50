import type { AuditedRequest } from '../../src/demo/audit.js';
import type { Difference } from './compare.js';
import { jsonText, type Operation, type Path, pointer, valueAt } from './json.js';
import { type Sequence, type Step, STEP_TYPES } from './sequence.js';

export interface Failure {
  sequence: Sequence;
  /** Absent if a difference is all that is wrong. */
  reason?: string;
  detail?: string;
  differences?: Difference[];
  status?: string;
  writes: AuditedRequest[];
}

const MAPS =
  /\/(labels|annotations|data|binaryData|nodeSelector|matchLabels|selector|settings|match|values|requests|limits|hard)\/(?!match).*/;
const placeOf = (path: Path) =>
  pointer(path.map((key) => (typeof key === 'number' ? '*' : key))).replace(MAPS, '/$1/*');

/** A message without the names and values that differ between sequences. */
const gistOf = (message: string) =>
  message
    .replace(/^\w+: \w+ [^:]*: /, '')
    .replace(/\(fleetcast-.*?\)|\[[^\][]*\]|\{.*\}|"[^"]*"/g, '…')
    .slice(0, 150);

function groupOf({ sequence, reason, differences = [], status = '' }: Failure): string {
  const { kind } = sequence.kind;
  if (reason) return `${kind}: ${reason}${reason.startsWith('status') ? `: ${gistOf(status)}` : ''}`;
  const after =
    sequence.steps.at(-1)!.edit.length > 0 ? 'an edit' : sequence.steps.length > 1 ? 'a change' : 'the start';
  return `${kind}: ${placeOf(differences[0]!.path)} (${differences[0]!.type}) after ${after}`;
}

const describe = (operations: Operation[]) =>
  operations
    .map((each) => {
      if (each.op === 'move') return `move ${pointer(each.from)} to ${each.path.at(-1)}`;
      return `${each.op} ${pointer(each.path)}${'value' in each ? ` ${jsonText(each.value)}` : ''}`;
    })
    .join('; ');

function historyOf({ sequence, detail, differences = [], status, writes }: Failure): string[] {
  const { number, maker, first, steps } = sequence;
  return [
    `sequence ${number}, ${maker ? `made by ${maker} from` : 'from'} ${jsonText(first)}`,
    ...steps.map(
      ({ types, change, edit }, index) => `${index + 1}. [${types.join(', ')}] ${describe([...change, ...edit])}`,
    ),
    ...differences
      .slice(0, 4)
      .flatMap(({ path, kubectl, fleetcast }) =>
        path.length === 0
          ? ['there is no copy']
          : [
              `at ${pointer(path)}`,
              `  manifest:  ${jsonText(valueAt(steps.at(-1)!.manifest, path))}`,
              `  kubectl:   ${jsonText(kubectl)}`,
              `  Fleetcast: ${jsonText(fleetcast)}`,
            ],
      ),
    ...(detail ? [detail] : []),
    ...(status ? [`status: ${status}`] : []),
    `writes since the last step: ${
      writes
        .slice(0, 12)
        .map(({ verb, code }) => `${verb} ${code}`)
        .join(', ') || 'none'
    }`,
  ];
}

const increment = (counts: Map<string, number>, key: string) => counts.set(key, (counts.get(key) ?? 0) + 1);
const tally = (counts: Map<string, number>) =>
  [...counts].map(([name, count]) => `${name} ${count}`).join(', ') || 'none';

export class Results {
  readonly failures: Failure[] = [];
  agreedSequences = 0;
  acceptedSteps = 0;
  editsRefused = 0;
  private readonly types = new Map(STEP_TYPES.map((type) => [type, 0]));
  private readonly refusals = new Map<string, number>();
  private readonly intended = new Map<string, number>();

  accepted(step: Step): void {
    this.acceptedSteps++;
    for (const type of step.types) increment(this.types, type);
  }

  refused(sequence: Sequence, error: string): void {
    increment(this.refusals, `${sequence.kind.kind}: ${gistOf(error)}`);
  }

  agreed(intended: string[]): void {
    this.agreedSequences++;
    for (const name of intended) increment(this.intended, name);
  }

  /** Each group with the history of its shortest sequence. */
  failureReport(): string {
    const size = ({ sequence }: Failure) => sequence.steps.length * 1000 + jsonText(sequence.first).length;
    return [...Map.groupBy(this.failures, groupOf)]
      .sort(([one, ones], [other, others]) => others.length - ones.length || one.localeCompare(other))
      .map(([group, failures]) => {
        failures.sort((one, other) => size(one) - size(other));
        const numbers = failures.slice(0, 10).map(({ sequence }) => sequence.number);
        return [`${failures.length} x ${group}  --only ${numbers.join()}`, ...historyOf(failures[0]!)].join('\n    ');
      })
      .join('\n\n');
  }

  summary(): string {
    const refusals = [...this.refusals].sort(([, one], [, other]) => other - one);
    const all = refusals.reduce((sum, [, count]) => sum + count, this.acceptedSteps);
    return [
      `Steps: ${tally(this.types)}`,
      `kubectl accepted ${this.acceptedSteps} of ${all} steps. The server refused ${this.editsRefused} edits.`,
      ...refusals.slice(0, 5).map(([refusal, count]) => `    ${count} x ${refusal}`),
      `Intended differences: ${tally(this.intended)}`,
    ].join('\n');
  }
}
