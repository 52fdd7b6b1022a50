import { z } from 'zod';
import { freeForm, namespaceName, objectName, rules } from './common.js';

export const OWN_SOURCE_API = 'source.fluxcd.io/v1alpha1';
export const FLUX_SOURCE_API = 'source.toolkit.fluxcd.io/v1';

export const MAX_RELEASE_NAME_LENGTH = 53;

export const sourceReference = z
  .object({
    apiVersion: z
      .enum([OWN_SOURCE_API, FLUX_SOURCE_API])
      .optional()
      .describe(`Default: ${OWN_SOURCE_API}, which Fleetcast fetches. The other is a source that Flux fetches.`),
    kind: z
      .enum(['GitRepository', 'HelmChart', 'OCIRepository', 'Bucket', 'ExternalArtifact'])
      .describe("Kind of the source. The last three are Flux's alone."),
    namespace: namespaceName.optional().describe('Hub namespace of the source. A Propagation reads only its own.'),
    name: objectName.describe('Name of the source.'),
    path: z.string().max(1024).optional().describe('A folder of manifests or with a kustomization. Default: the root.'),
    releaseName: z
      .string()
      .max(MAX_RELEASE_NAME_LENGTH)
      .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/)
      .optional()
      .describe("The chart's .Release.Name. Default: the name of this object."),
    values: freeForm.optional().describe('Values for the chart. With substitute, they can differ by member.'),
    hooks: z
      .enum(['Refuse', 'Skip', 'Apply'])
      .optional()
      .describe("What to do with the chart's hooks other than tests. Default: Refuse."),
    crds: z
      .enum(['Apply', 'Create', 'Skip'])
      .optional()
      .describe(
        "The chart's crds/: keep them up to date, create only those that are missing, or leave them out. Default: Apply.",
      ),
  })
  .meta({
    description: 'A Git folder or a chart to deliver, followed as it changes.',
    ...rules(
      [
        `self.kind in ['GitRepository', 'HelmChart'] || (has(self.apiVersion) && self.apiVersion == '${FLUX_SOURCE_API}')`,
        `this kind needs apiVersion ${FLUX_SOURCE_API}`,
      ],
      ["self.kind != 'HelmChart' || !has(self.path)", 'path does not go with a HelmChart'],
      [
        "self.kind == 'HelmChart' || !(has(self.releaseName) || has(self.values) || has(self.hooks))",
        'releaseName, values and hooks go only with a HelmChart',
      ],
      ["self.kind == 'HelmChart' || !has(self.crds)", 'crds goes only with a HelmChart'],
    ),
  });
export type SourceReference = z.infer<typeof sourceReference>;

export const sourceInUse = z
  .object({
    kind: z.string().describe('Kind of the source.'),
    name: z.string().describe('Name of the source.'),
    revision: z.string().optional().describe('The commit or chart version that status.revision is rendered from.'),
    message: z.string().optional().describe('Why that revision cannot be used, or may not be the newest.'),
  })
  .describe('What spec.source gives.');
export type SourceInUse = z.infer<typeof sourceInUse>;
