import { allCrds } from '../../api/crds.js';
import type { KubeObject } from '../../api/kubernetes.js';
import { yamlOf } from '../output.js';

export function crdsAsYaml(crds: KubeObject[]): string {
  return crds.map((crd) => `---\n${yamlOf(crd)}`).join('');
}

export function printCrds(): void {
  process.stdout.write(crdsAsYaml(allCrds()));
}
