import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { Batch, type Plan } from './batch.js';
import { KINDS } from './kinds.js';
import { Results } from './report.js';
import { Rig, type RigOptions } from './rig.js';
import { Sequence } from './sequence.js';

function whole(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected a whole number.');
}

function file(path: string): string {
  if (existsSync(path)) return resolve(path);
  throw new InvalidArgumentError('There is no such file.');
}

const command = new Command('npm run differential --')
  .description('Gives sequences of manifests to kubectl apply and to Fleetcast, and compares the objects.')
  .option('--seed <number>', 'decides the sequences (default: a new one)', whole)
  .option('--sequences <count>', 'how many', whole, 128)
  .option('--steps <count>', 'in each sequence', whole, 6)
  .option('--only <numbers>', 'just these sequences, such as 7,19', (text) => text.split(',').map(whole))
  .addOption(new Option('--kind <kind>', 'just the sequences of this kind').choices(KINDS.map(({ kind }) => kind)))
  .option('--main <file>', "another build's dist/main.js, to run as the service", file)
  .option('--lived-in', 'use a member with real controllers and webhooks, 40 ms away')
  .option('--settle-seconds <count>', 'how long Fleetcast may take over a step', whole, 10)
  .parse();
const options = command.opts<
  Plan & RigOptions & { seed?: number; sequences: number; only?: number[]; kind?: string }
>();
const seed = options.seed ?? randomInt(1_000_000);

const sequences = [...new Set(options.only ?? Array(options.sequences).keys())]
  .map((number) => new Sequence(seed, number))
  .filter(({ kind }) => !options.kind || kind.kind === options.kind);
if (sequences.length === 0) command.error('These options leave no sequence to run.');

const seconds = () => `${Math.round(performance.now() / 1000)} s`;
const results = new Results();
console.log(`Seed ${seed}: starting a hub, a member, Valkey and the service`);
const rig = await Rig.start(options);
try {
  for (const batch of Map.groupBy(sequences, (sequence) => sequence.batch).values()) {
    await new Batch(rig, batch, options, results).run();
    console.log(`${seconds()}: ${results.agreedSequences} sequences agree, ${results.failures.length} do not`);
  }
} finally {
  await rig.fleet.stop();
}

const { failures, agreedSequences } = results;
const figure = `${agreedSequences + failures.length} sequences, ${seconds()}, seed ${seed}`;
if (failures.length > 0) console.log(`\n${results.failureReport()}\n`);
console.log(results.summary());
if (failures.length > 0 || agreedSequences === 0) {
  console.log(`FAILED: ${failures.length} of ${figure}.`);
  console.log(`To repeat some: npm run differential -- --seed ${seed} --steps ${options.steps} --only <numbers>`);
  process.exitCode = 1;
} else {
  console.log(`No unexplained difference in ${figure}.`);
}
// An exit at once would cut off a long report that goes to a pipe.
process.stdout.write('', () => process.exit());
