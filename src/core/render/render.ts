import { groupKindOf, isCrd, isSecret, type KubeObject, withMetadata } from '../../api/kubernetes.js';
import { LOCAL } from '../../api/v1alpha1/member-cluster.js';
import type { Override } from '../../api/v1alpha1/propagation.js';
import { carriedFor, type Placed } from '../references/carry.js';
import { withoutServerFields } from './clean.js';
import { filterEntries, isDeeperThan, isObject, mapValues, valueAt } from '../model/json.js';
import * as limits from '../model/limits.js';
import { copyKeyOf, describe, type Finding, RenderError, type Wanted } from '../model/model.js';
import { appliesTo, applyOverride, targets } from './overrides.js';
import { clearancesOfOverride } from '../secrets/secret-flow.js';
import { matches } from '../placement/selector.js';
import { eventsOf } from '../charts/hooks.js';
import { checkedObject, substituted, type Template, type TemplateInput } from './template-input.js';
import { templatesOf } from './templates.js';

export interface RenderInput extends TemplateInput {
  /** `undefined` for a kind that the member is not known to serve. */
  isNamespaced(apiVersion: string, kind: string): boolean | undefined;
}

export interface Rendered {
  wanted: Wanted[];
  /** Objects of kinds that the member is not known to serve. */
  unserved: KubeObject[];
  /** Hub objects that are their own copy, on `local`. */
  inPlace: Wanted[];
  /** A chart's hooks. They run once, and their drift is not repaired. */
  hooks?: Wanted[];
  /** The id of the chart's render. */
  chart?: string;
  /** The keys of copies that are not delivered, and not pruned either. */
  spared?: string[];
}

function fanOutOf({ owner, memberNamespaces }: RenderInput): string[] | undefined {
  if (!owner.fanOut) return undefined;
  const { names, selector } = owner.fanOut;
  const selected = [...memberNamespaces].filter(([, labels]) => selector && matches(selector, labels));
  const all = [...new Set([...names, ...selected.map(([name]) => name)])].sort();
  if (all.length > limits.MAX_FAN_OUT_NAMESPACES) {
    const message = `${all.length} namespaces is over the limit of ${limits.MAX_FAN_OUT_NAMESPACES} per fan-out`;
    throw new RenderError('RenderFailed', message);
  }
  return all;
}

function spread({ object, source }: Template, fanOut: string[] | undefined, input: RenderInput): KubeObject[] {
  if (input.isNamespaced(object.apiVersion, object.kind) === false) return [object];
  if (fanOut) return fanOut.map((namespace) => withMetadata(object, { namespace }));
  const { targetNamespace } = input.owner;
  // A hub object's own namespace only says where it was read.
  const own = object.metadata.namespace || undefined;
  return [withMetadata(object, { namespace: source ? (targetNamespace ?? own) : (own ?? targetNamespace) })];
}

/** Keys applied through `stringData` could never be removed again. */
function withoutStringData(secret: KubeObject, label: string, fromChart: boolean): KubeObject {
  const { stringData, ...rest } = secret;
  const textOf = (field: string, map: unknown): Record<string, string> => {
    if (map !== undefined && map !== null && !isObject(map)) {
      throw new RenderError('RenderFailed', `${label}: ${field} must be a map`);
    }
    // Helm stores a key with no value as empty, and kubectl leaves it out.
    const given = filterEntries(map ?? {}, (_, value) => fromChart || value !== null);
    return mapValues(given, (value, key) => {
      if (value === null || typeof value === 'string') return value ?? '';
      throw new RenderError('RenderFailed', `${label}: ${field}.${key} must be a string`);
    });
  };
  const encoded = mapValues(textOf('stringData', stringData), (text) => Buffer.from(text).toString('base64'));
  const data = { ...textOf('data', secret.data), ...encoded };
  return { ...rest, data: Object.keys(data).length > 0 ? data : undefined };
}

/** Checks the final object, so that no override or expression can bypass it. */
function checkTenancy(object: KubeObject, namespaced: boolean | undefined, label: string, input: RenderInput): void {
  const { confinedTo, kind } = input.owner;
  if (confinedTo !== undefined && namespaced === false) {
    throw new RenderError('NotAllowed', `${label} is cluster-scoped, and a ${kind} writes only in its own namespace`);
  }
  if (confinedTo !== undefined && object.metadata.namespace !== confinedTo) {
    throw new RenderError('NotAllowed', `${label} is outside ${confinedTo}, the only namespace this ${kind} may write`);
  }
  if (namespaced && !object.metadata.namespace) {
    throw new RenderError('RenderFailed', `${label} has no namespace; name one, or set spec.targetNamespace`);
  }
}

function sizeOf(object: KubeObject, label: string): number {
  if (isDeeperThan(object, limits.MAX_NESTING)) {
    throw new RenderError('RenderFailed', `${label} is nested deeper than the limit of ${limits.MAX_NESTING} levels`);
  }
  const bytes = Buffer.byteLength(JSON.stringify(object));
  if (bytes > limits.MAX_OBJECT_BYTES) {
    throw new RenderError('RenderFailed', `${label} is over the limit of ${limits.MAX_OBJECT_BYTES / limits.MIB} MiB`);
  }
  return bytes;
}

/** Returns a function that applies the member's overrides, each substituted once and only if it is used. */
function overrider(input: RenderInput, quiet: boolean): (object: KubeObject) => KubeObject | undefined {
  const overrides = [...input.owner.overrides.entries()].filter(([, override]) => appliesTo(override, input.member));
  const ready = new Map<string, Override>();
  return (object) =>
    overrides.reduce<KubeObject | undefined>((current, [index, override]) => {
      if (!current || !targets(override.target, current)) return current;
      if (override.remove) return undefined;
      const label = `overrides[${index}] on ${describe(current.kind, current.metadata)}`;
      // An override substituted for a Secret may hold secret values, so it must not be reused for another kind.
      const use = `${index} ${isSecret(current)}`;
      if (!ready.has(use))
        ready.set(use, substituted(override, input, label, quiet, clearancesOfOverride(override, current)));
      return checkedObject(applyOverride(current, ready.get(use) ?? override, label), label);
    }, object);
}

/** The owner's own objects, each in its namespaces and after its overrides. */
export function* placedObjects(input: RenderInput, fanOut: string[] | undefined): Generator<Placed> {
  const templates = templatesOf(input);
  const hasSecret = templates.some(({ object }) => isSecret(object));
  const override = overrider(input, hasSecret);
  for (const template of templates) {
    for (const each of spread(template, fanOut, input)) {
      const object = override(each);
      if (object) yield { template, object };
    }
  }
}

function renderOrThrow(input: RenderInput): Rendered {
  const rendered: Rendered = { wanted: [], unserved: [], inPlace: [], chart: input.chart?.id };
  const seen = new Map<string, Template>();
  let bytes = 0;
  const add = ({ template, object }: Placed): void => {
    const { source, shared, chartPart, createOnly } = template;
    const namespaced = input.isNamespaced(object.apiVersion, object.kind);
    if (namespaced === false) object = withMetadata(object, { namespace: undefined });
    const label = `${template.label} (${describe(object.kind, object.metadata)})`;
    checkTenancy(object, namespaced, label, input);
    object = withoutServerFields(isSecret(object) ? withoutStringData(object, label, Boolean(chartPart)) : object);

    const key = copyKeyOf(object);
    // The same object may appear in hooks of different events, and in the chart's body.
    const slot = chartPart === 'hook' ? `${key} ${eventsOf(object).join()}` : key;
    const twin = seen.get(slot);
    // Two references may well find the same hub object.
    if (twin?.source !== undefined && twin.source === source) return;
    if (twin) throw new RenderError('RenderFailed', `${label} is also given by ${twin.label}`);
    seen.set(slot, template);
    bytes += sizeOf(object, label);
    checkTotals(seen.size, bytes);

    if (input.member.name === LOCAL && source === key) rendered.inPlace.push({ key, object });
    else if (chartPart === 'hook') (rendered.hooks ??= []).push({ key, object, chartPart });
    else if (namespaced === undefined) rendered.unserved.push(object);
    else rendered.wanted.push({ key, object, source, shared, chartPart, createOnly });
  };
  const own: Placed[] = [];
  for (const placed of placedObjects(input, fanOutOf(input))) {
    add(placed);
    own.push(placed);
  }
  if (input.chart) allowUnknownFields(rendered);
  if (!input.owner.withReferences) return rendered;
  const { carried, spared } = carriedFor(own, input);
  carried.forEach(add);
  return { ...rendered, spared };
}

/** Skips a kind whose CRD is in the chart: there, an unknown field means that the member's CRD is outdated. */
function allowUnknownFields({ wanted, hooks = [] }: Rendered): void {
  const defined = kindsDefinedIn(wanted);
  for (const each of [...wanted, ...hooks])
    if (each.chartPart && !defined.has(groupKindOf(each.object))) each.dropsUnknownFields = true;
}

function checkTotals(copies: number, bytes: number): void {
  if (copies > limits.MAX_COPIES_PER_OWNER) {
    throw new RenderError('RenderFailed', `Over the limit of ${limits.MAX_COPIES_PER_OWNER} copies on one member`);
  }
  if (bytes > limits.MAX_RENDERED_BYTES) {
    const message = `The rendered objects are over the limit of ${limits.MAX_RENDERED_BYTES / limits.MIB} MiB`;
    throw new RenderError('RenderFailed', message);
  }
}

export function orFinding<T>(work: () => T): T | Finding {
  try {
    return work();
  } catch (error) {
    if (error instanceof RenderError) return { reason: error.reason, message: error.message };
    // Input that is nested thousands of levels deep overflows the stack.
    if (error instanceof RangeError) return { reason: 'RenderFailed', message: 'The spec is nested too deeply' };
    throw error;
  }
}

/** Everything that an owner wants on one member, or why that is not known. It is all or nothing. */
export function render(input: RenderInput): Rendered | Finding {
  return orFinding(() => renderOrThrow(input));
}

/** What a member serves: `peek` answers from memory, and `resolve` asks. */
export interface KindSource {
  peek(apiVersion: string, kind: string): { namespaced: boolean } | undefined;
  resolve(apiVersion: string, kind: string): Promise<object | undefined>;
}

/** Overrides and expressions can change a kind, so only a render tells which kinds to look up. */
export async function renderDiscovering(input: TemplateInput, kinds: KindSource): Promise<Rendered | Finding> {
  const asked = new Set<string>();
  for (;;) {
    const unknown: [apiVersion: string, kind: string][] = [];
    const isNamespaced = (apiVersion: string, kind: string): boolean | undefined => {
      const known = kinds.peek(apiVersion, kind);
      if (!known && !asked.has(`${apiVersion}/${kind}`)) unknown.push([apiVersion, kind]);
      asked.add(`${apiVersion}/${kind}`);
      return known?.namespaced;
    };
    const outcome = render({ isNamespaced, ...input });
    const found = await Promise.all(unknown.map((id) => kinds.resolve(...id)));
    if (!found.some(Boolean)) return outcome;
  }
}

function kindsDefinedIn(wanted: readonly Wanted[]): Set<string> {
  const kindDefinedBy = (crd: KubeObject): string =>
    [valueAt(crd, ['spec', 'group']), valueAt(crd, ['spec', 'names', 'kind'])].join('/');
  return new Set(wanted.flatMap(({ object }) => (isCrd(object) ? kindDefinedBy(object) : [])));
}

/** Whether one of the wanted objects is the CRD of this one. */
export function isDefinedIn(wanted: readonly Wanted[], object: KubeObject): boolean {
  return kindsDefinedIn(wanted).has(groupKindOf(object));
}
