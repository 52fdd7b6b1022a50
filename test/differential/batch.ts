import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { AuditedRequest, Recording } from '../../src/demo/audit.js';
import type { Manifest } from '../../src/demo/cluster.js';
import { kubectl, makeWith } from './clients.js';
import { contentOf, differences, same } from './compare.js';
import { INTENDED } from './intended.js';
import { jsonText, type Operation } from './json.js';
import type { Failure, Results } from './report.js';
import { namespaceOf, pluralOf, refusalOf, type Rig } from './rig.js';
import { MAKERS, type Sequence, type Step } from './sequence.js';

/** More writes than this for one step are a loop. */
const MAX_WRITES_PER_STEP = 8;
/** How long a round waits for the last of its sequences. Those that take longer join a later round. */
const STRAGGLER_MS = 400;
const QUIET_MS = 1500;

export interface Plan {
  steps: number;
  settleSeconds: number;
}

interface Run {
  sequence: Sequence;
  /** `waiting` for Fleetcast to deliver the last step. */
  state: 'agreed' | 'waiting' | 'failed';
  stepsLeft: number;
  /** kubectl's object. */
  reference?: Manifest;
  /** Fleetcast's writes since it was given the last step. */
  writes: AuditedRequest[];
  deadline: number;
  /** Looks at a run grow rarer, so that those that are stuck cost little. */
  looks: number;
  lookAt: number;
  intended: string[];
}

const limit = pLimit(8);
const forEach = <T>(items: T[], action: (item: T) => Promise<unknown>) => limit.map(items, action);

/** Takes sequences through their steps in rounds: first kubectl, then Fleetcast with what kubectl accepted. */
export class Batch {
  private readonly runs: Run[];
  private readonly byObject: Map<string, Run>;
  private readonly audit: Recording;
  private writesRead = 0;

  constructor(
    private readonly rig: Rig,
    sequences: Sequence[],
    private readonly plan: Plan,
    private readonly results: Results,
  ) {
    const start = { state: 'agreed', stepsLeft: plan.steps, deadline: 0, looks: 0, lookAt: 0 } as const;
    this.runs = sequences.map((sequence) => ({ sequence, writes: [], intended: [], ...start }));
    this.byObject = new Map(this.runs.map((run) => [`${pluralOf(run.sequence.kind.kind)}/${run.sequence.name}`, run]));
    this.audit = rig.member.record();
  }

  async run(): Promise<void> {
    await this.rig.createNamespaces(this.runs[0]!.sequence.batch);
    await this.makeObjectsToAdopt();
    for (;;) {
      const due = this.inState('agreed').filter((run) => run.stepsLeft > 0);
      if (due.length === 0 && this.inState('waiting').length === 0) break;
      await this.round(due);
      await this.settle();
    }
    await this.checkQuiet('writes while idle', () => sleep(QUIET_MS));
    await this.checkQuiet('writes after a restart', () => this.rig.restart().then(() => sleep(QUIET_MS)));
    await forEach(this.delivered(), (run) => this.judge(run, { lastChance: true }));
    for (const run of this.delivered()) this.results.agreed(run.intended);
  }

  private inState = (state: Run['state']) => this.runs.filter((run) => run.state === state);
  private delivered = () => this.inState('agreed').filter((run) => run.sequence.steps.length > 0);

  private async makeObjectsToAdopt(): Promise<void> {
    const giveUp = (run: Run, error?: string) => {
      if (error === undefined) return;
      this.results.refused(run.sequence, error);
      run.stepsLeft = 0;
    };
    // One invalid object would fail a whole Helm release.
    const adopting = this.runs.filter((run) => run.sequence.maker);
    await forEach(adopting, async (run) => giveUp(run, await refusalOf(this.rig.tryCreate(run.sequence))));
    for (const maker of MAKERS) {
      const runs = adopting.filter((run) => run.sequence.maker === maker && run.stepsLeft > 0);
      const errors = await makeWith(
        this.rig,
        maker,
        runs.map((run) => run.sequence),
      );
      for (const run of runs) giveUp(run, errors.get(run.sequence));
    }
  }

  private async round(runs: Run[]): Promise<void> {
    const steps = new Map<Sequence, Step>();
    await forEach(runs, async (run) => {
      const step = run.sequence.next(run.reference);
      run.stepsLeft--;
      const refusal = step.edit.length > 0 ? await this.editReference(run, step.edit) : undefined;
      if (refusal === undefined) steps.set(run.sequence, step);
      else this.results.editsRefused++;
    });
    const errors = await kubectl(this.rig, new Map([...steps].map(([sequence, step]) => [sequence, step.manifest])));
    this.readWrites();
    await forEach(runs, async (run) => {
      const [step, error] = [steps.get(run.sequence), errors.get(run.sequence)];
      if (!step) return;
      if (error === undefined) return this.deliver(run, step);
      this.results.refused(run.sequence, error);
      // A refused manifest leaves both sides as they were. An edit that kubectl cannot repair does not.
      if (step.edit.length > 0) run.stepsLeft = 0;
    });
  }

  private editReference({ sequence, reference }: Run, edit: Operation[]): Promise<string | undefined> {
    const labels: Operation[] = reference!.metadata.labels
      ? []
      : [{ op: 'add', path: ['metadata', 'labels'], value: {} }];
    return refusalOf(this.rig.edit('kubectl', sequence, [...labels, ...edit]));
  }

  private async deliver(run: Run, step: Step): Promise<void> {
    const { sequence } = run;
    // Fleetcast may have agreed with an edit only because it had not seen it yet.
    if (sequence.steps.at(-1)?.edit.length) await this.judge(run, { lastChance: true });
    if (run.state === 'failed') return;
    sequence.steps.push(step);
    this.results.accepted(step);
    run.reference = await this.rig.read('kubectl', sequence);
    run.writes = [];
    run.state = 'waiting';
    Object.assign(run, { deadline: Infinity, looks: 0, lookAt: 0 });
    if (step.edit.length > 0) {
      const refusal = await refusalOf(this.rig.edit('fleetcast', sequence, step.edit));
      if (refusal) await this.fail(run, { reason: 'only the copy refuses the edit', detail: refusal });
      return;
    }
    const [stored] = (await this.rig.propagate(sequence, step.manifest)).spec.manifests;
    if (!same(stored, step.manifest))
      await this.fail(run, { reason: 'the hub changes the manifest', detail: jsonText(stored) });
  }

  private async settle(): Promise<void> {
    for (const run of this.inState('waiting')) {
      run.deadline = Math.min(run.deadline, performance.now() + this.plan.settleSeconds * 1000);
    }
    for (let progressAt = performance.now(); performance.now() - progressAt < STRAGGLER_MS;) {
      const waiting = this.inState('waiting');
      if (waiting.length === 0) return;
      await sleep(150);
      this.readWrites();
      await forEach(waiting, async (run) => {
        const now = performance.now();
        if (now < Math.min(run.lookAt, run.deadline)) return;
        run.lookAt = now + 100 * 2 ** run.looks++;
        await this.judge(run, { lastChance: now > run.deadline });
      });
      if (this.inState('waiting').length < waiting.length) progressAt = performance.now();
    }
  }

  /** Moves the run to `agreed` or `failed`, or leaves it if Fleetcast may still be at work. */
  private async judge(run: Run, { lastChance }: { lastChance: boolean }): Promise<void> {
    const { sequence } = run;
    const { metadata, status } = await this.rig.owner(sequence);
    const entry = status?.observedGeneration === metadata.generation ? status.clusters?.[0] : undefined;
    const looping = run.writes.length > MAX_WRITES_PER_STEP;
    const final = lastChance || looping || entry?.state === 'Failed';
    if (!final && entry?.state !== 'Succeeded') return;

    const copy = await this.rig.read('fleetcast', sequence);
    // A controller may have written to kubectl's object since it was read.
    if (copy && !same(contentOf(run.reference!), contentOf(copy)))
      run.reference = await this.rig.read('kubectl', sequence);
    const manifests = [...(sequence.maker ? [sequence.first] : []), ...sequence.steps.map((step) => step.manifest)];
    const outcome = {
      manifests,
      kubectl: contentOf(run.reference!),
      fleetcast: copy && contentOf(copy),
      copy,
      maker: sequence.maker,
      edited: JSON.stringify(sequence.steps.map((step) => step.edit)),
    };
    const found = differences(outcome.kubectl, outcome.fleetcast);
    const explanations = found.map((difference) => INTENDED.find((each) => each.explains(difference, outcome))?.name);
    const unexplained = found.filter((_, index) => !explanations[index]);
    const seen = {
      differences: unexplained,
      status: entry ? `${entry.reason}: ${entry.message}` : 'none for this generation',
    };

    if (entry?.state !== 'Succeeded')
      return this.fail(run, { ...seen, reason: `status ${entry?.reason ?? 'missing'}` });
    if (looping) return this.fail(run, { ...seen, reason: 'keeps writing' });
    if (unexplained.length > 0) return final ? this.fail(run, seen) : undefined;
    run.state = 'agreed';
    run.intended = [...new Set(explanations as string[])];
    // The same step means something else to two objects that differ.
    if (found.length > 0) run.stepsLeft = 0;
  }

  private async checkQuiet(reason: string, period: () => Promise<unknown>): Promise<void> {
    const runs = this.delivered();
    // The last step's writes may still be on their way.
    await sleep(QUIET_MS / 3);
    this.readWrites();
    const before = new Map(runs.map((run) => [run, run.writes.length]));
    await period();
    this.readWrites();
    await forEach(runs, async (run) => {
      if (run.writes.length > before.get(run)!) await this.fail(run, { reason });
    });
  }

  private readWrites(): void {
    const writes = this.audit.writes({
      user: 'fleetcast',
      namespace: namespaceOf('fleetcast', this.runs[0]!.sequence),
    });
    for (const write of writes.slice(this.writesRead))
      this.byObject.get(`${write.resource}/${write.name}`)?.writes.push(write);
    this.writesRead = writes.length;
  }

  private async fail(run: Run, failure: Omit<Failure, 'sequence' | 'writes'>): Promise<void> {
    run.state = 'failed';
    this.results.failures.push({ ...failure, sequence: run.sequence, writes: [...run.writes] });
    // Its retries would slow the others.
    await this.rig.suspend(run.sequence);
  }
}
