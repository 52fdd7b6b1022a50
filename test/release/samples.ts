import { parseAllDocuments } from 'yaml';
import type { Cluster } from '../../src/demo/cluster.js';

/** Has the hub check each object in a dry run. Gives a line for each that it refuses, or of which it would drop a field. */
export async function refusedSamples(hub: Cluster, yaml: string): Promise<string[]> {
  const problems: string[] = [];
  for (const document of parseAllDocuments(yaml)) {
    const sample = document.toJS();
    const { apiVersion, kind, metadata } = sample;
    const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
    const path = `/apis/${apiVersion}${metadata.namespace ? `/namespaces/${metadata.namespace}` : ''}/${plural}`;
    await hub
      .request('POST', `${path}?dryRun=All&fieldValidation=Strict`, sample)
      .catch((error) => problems.push(`${kind} ${metadata.name}: ${error.message}`));
  }
  return problems;
}
