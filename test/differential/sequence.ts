import type { Manifest } from '../../src/demo/cluster.js';
import { Random } from '../chaos/random.js';
import { CHANGE_TYPES, changesOf, drawChange } from './changes.js';
import { type Operation, patched } from './json.js';
import { type Kind, KINDS } from './kinds.js';
import { make } from './shapes.js';
import { AWKWARD_NAMES } from './values.js';

/** Sequences that share a pair of namespaces, and a restart. */
export const BATCH_SIZE = 500;

export const MAKERS = [
  'kubectl apply',
  'kubectl apply --server-side',
  'kubectl create',
  'helm',
  'helm --server-side',
] as const;
export type Maker = (typeof MAKERS)[number];

const EDIT_TYPES = ['add', 'change', 'drop', 'switch', 'reorder', 'rename', 'rekey'];
export const STEP_TYPES = [
  'create',
  ...MAKERS.map((maker) => `adopt from ${maker}`),
  ...CHANGE_TYPES,
  ...EDIT_TYPES.map((type) => `edit: ${type}`),
];

export interface Step {
  types: string[];
  /** What both sides are to hold afterwards. */
  manifest: Manifest;
  /** How that differs from the manifest before. */
  change: Operation[];
  /** What another manager does to both objects. */
  edit: Operation[];
}

const DECK = KINDS.flatMap((kind) => Array<Kind>(kind.weight).fill(kind));
const kindOf = (number: number) => DECK[number % DECK.length]!;

/** The first few of a kind in each batch get the awkward names. */
function nameOf(number: number): string {
  const kind = kindOf(number);
  let earlier = 0;
  for (let other = number - (number % BATCH_SIZE); other < number; other++) if (kindOf(other) === kind) earlier++;
  const names = [...(kind.kind.startsWith('Role') ? ['__proto__', 'system:a b', '~'] : []), ...AWKWARD_NAMES];
  const legal = names.filter((name) => kind.kind !== 'Service' || /^[a-z]/.test(name));
  return legal[earlier] ?? `sequence-${number}`;
}

/** The life of one object. Its steps follow from the seed, its number and what kubectl made of the steps before. */
export class Sequence {
  readonly kind: Kind;
  readonly name: string;
  readonly batch: number;
  /** What makes the object before Fleetcast adopts it, and from which manifest. */
  readonly maker?: Maker;
  readonly first: Manifest;
  /** Those that kubectl accepted. */
  readonly steps: Step[] = [];
  private readonly random: Random;

  constructor(
    seed: number,
    readonly number: number,
  ) {
    this.random = new Random(`${seed} ${number}`);
    this.kind = kindOf(number);
    this.name = nameOf(number);
    this.batch = Math.floor(number / BATCH_SIZE);
    const { apiVersion, kind, shape } = this.kind;
    const content = make(shape, this.random);
    this.first = { apiVersion, kind, ...content, metadata: { name: this.name, ...content.metadata } };
    // A server-side apply by kubectl or Helm fails on this character.
    const able = MAKERS.filter(
      (maker) => !(maker.endsWith('server-side') && JSON.stringify(content).includes('\u007f')),
    );
    if (this.random.chance(0.35)) this.maker = this.random.pick(able);
  }

  /** `live` is kubectl's object, once there is one. */
  next(live?: Manifest): Step {
    const last = this.steps.at(-1);
    if (last) return this.random.chance(0.3) ? this.edited(last.manifest, live!) : this.changed(last.manifest);
    const start = this.random.chance(0.25) ? this.changed(this.first) : undefined;
    const types = [this.maker ? `adopt from ${this.maker}` : 'create', ...(start?.types ?? [])];
    return { manifest: this.first, change: [], edit: [], ...start, types };
  }

  private changed(manifest: Manifest): Step {
    const step: Step = { types: [], manifest, change: [], edit: [] };
    for (let left = this.random.pick([1, 1, 1, 2, 3]); left > 0; left--) {
      const { type, operations } = drawChange([...changesOf(this.kind.shape, step.manifest)], this.random);
      step.types.push(type);
      step.change.push(...operations);
      step.manifest = patched(step.manifest, operations);
    }
    return step;
  }

  private edited(manifest: Manifest, live: Manifest): Step {
    const object = { ...live, metadata: { labels: {}, annotations: {}, ...live.metadata } };
    const changes = [...changesOf(this.kind.shape, object)].filter(
      // To replace all labels or annotations would take each side's marks off too.
      ({ type, path }) => EDIT_TYPES.includes(type) && !(path[0] === 'metadata' && path.length === 2),
    );
    const { type, operations } = drawChange(changes, this.random);
    return { types: [`edit: ${type}`], manifest, change: [], edit: operations };
  }
}
