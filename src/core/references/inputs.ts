import type { KubeObject } from '../../api/kubernetes.js';
import { type Lookup, objectsFound, queryKeyOf } from '../../api/references.js';
import { WITHHELD } from '../cel/expression.js';
import { healthOf } from '../health/health.js';
import { knownKindOf } from '../known-kinds/known-kinds.js';
import { asInput, lookupIn, type Materials, missing, queryOf } from './materials.js';
import { describe, type Input, type Owner, type Reference, RenderError } from '../model/model.js';
import { fieldAt } from '../health/observed.js';
import { redact, secretValuesOf } from '../secrets/redact.js';
import { masked } from '../secrets/secret-fields.js';

/** The variable `inputs` in two forms: whole for a Secret's values, and with secrets withheld for all else. */
export interface InputVariables {
  whole: Record<string, unknown>;
  withheld: Record<string, unknown>;
}

/** The Secret that an input's outputs are read from, once the input names it. */
export function dataSecretOf(object: KubeObject): Reference | undefined {
  const path = knownKindOf(object).dataSecret;
  const name = path && fieldAt(object, path);
  if (typeof name !== 'string' || !isObjectName(name)) return undefined;
  return { apiVersion: 'v1', kind: 'Secret', namespace: object.metadata.namespace, name };
}

/** Whether a Secret or ConfigMap can have this name. */
export function isObjectName(name: string): boolean {
  return /^[a-z0-9][-a-z0-9.]{0,252}$/.test(name);
}

function waiting({ variable }: Input, why: string): RenderError {
  return new RenderError('WaitingForDependency', `Waiting for input ${variable}: ${why}`);
}

function objectFor(input: Input, reference: Reference, lookup: Lookup | undefined, owner: Owner): KubeObject {
  const [object] = objectsFound(lookup);
  if (object) return object;
  const { reason, message } = missing(reference, lookup ?? { state: 'loading' }, owner);
  // Any other failure needs an edit of the spec or of Fleetcast's RBAC.
  const mayPass = !['forbidden', 'clusterScoped', 'namespaced'].includes(lookup?.state ?? '');
  if (mayPass) throw waiting(input, message.replace(/^The /, 'the '));
  throw new RenderError(reason, `input ${input.variable}: ${message}`);
}

function read(input: Input, owner: Owner, materials: Materials): Record<keyof InputVariables, unknown> {
  const object = asInput(objectFor(input, input, materials.inputs?.[queryKeyOf(queryOf(input))], owner));
  const known = knownKindOf(object);
  const named = describe(object.kind, object.metadata);
  const reference = dataSecretOf(object);
  const health = healthOf(object, owner.healthChecks);
  if (health.state !== 'Healthy') {
    const values = secretValuesOf(objectsFound(reference && lookupIn(materials, reference)));
    throw waiting(input, `${named}: ${redact(health.message, values)}`);
  }
  if (known.dataSecret && !reference) throw waiting(input, `${named} has no valid ${known.dataSecret}`);
  const dataSecret = reference && objectFor(input, reference, lookupIn(materials, reference), owner);
  const outputs = known.outputs?.(object, dataSecret);
  if (reference && outputs?.length === 0)
    throw waiting(input, `${describe('Secret', reference)} does not hold the outputs of ${named} yet`);
  const byName = (hide: boolean): unknown =>
    outputs && Object.fromEntries(outputs.map(({ name, value, secret }) => [name, hide && secret ? WITHHELD : value]));
  return {
    whole: { object, outputs: byName(false) },
    withheld: { object: masked(object, WITHHELD), outputs: byName(true) },
  };
}

/** Every member is rendered from the same inputs. */
const cache = new WeakMap<Materials, { inputs: Input[]; variables: InputVariables }>();

/** Throws unless every input exists and is healthy. */
export function requireInputs(owner: Owner, materials: Materials): InputVariables {
  const { inputs } = owner;
  if (!inputs?.length) return { whole: {}, withheld: {} };
  if (materials.circularInput !== undefined) {
    const message = `input ${materials.circularInput} leads back to this ${owner.kind}, whose status would never settle`;
    throw new RenderError('RenderFailed', message);
  }
  const cached = cache.get(materials);
  if (cached?.inputs === inputs) return cached.variables;
  const all = inputs.map((input) => [input.variable, read(input, owner, materials)] as const);
  const view = (which: keyof InputVariables): Record<string, unknown> =>
    Object.fromEntries(all.map(([variable, views]) => [variable, views[which]]));
  const variables = { whole: view('whole'), withheld: view('withheld') };
  cache.set(materials, { inputs, variables });
  return variables;
}
