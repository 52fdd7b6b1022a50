import { Gatherer } from '../../src/core/references/gather.js';
import { render } from '../../src/core/render/render.js';
import { member } from './model.js';

/** The materials of an owner on a hub that holds these objects. They pass through JSON, as in a rollout's history. */
export function materialsOf(owner, hub, members = [member()]) {
  const look = ({ kind, namespace, name }) => ({
    state: 'found',
    objects: hub.filter((it) => it.kind === kind && it.metadata.namespace === namespace && it.metadata.name === name),
  });
  return JSON.parse(JSON.stringify(new Gatherer().gather(owner, members, look)));
}

export function renderFrom(owner, hub, more = {}) {
  return render({
    owner,
    member: member(),
    materials: materialsOf(owner, hub, [more.member ?? member()]),
    memberNamespaces: new Map(),
    isPlacedHere: () => false,
    isNamespaced: () => true,
    ...more,
  });
}
