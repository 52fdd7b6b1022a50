import { z } from 'zod';
import { clusterPlacement, freeForm, stringMap } from './common.js';
import { controls, restartConsumers } from './controls.js';

const metadata = z
  .object({
    name: z.string().optional().describe("Ignored: a copy has the hub object's name."),
    namespace: z.string().optional().describe("Ignored: a copy is in the hub object's namespace."),
    labels: stringMap.optional().describe('Labels of each copy.'),
    annotations: stringMap.optional().describe('Annotations of each copy.'),
  })
  .optional()
  .describe('Labels and annotations of each copy.');

const base64Map = z.record(z.string(), z.string().meta({ format: 'byte' }));
const common = { placement: clusterPlacement, ...controls };
const SPEC = 'What to deliver, and where.';

export const multiClusterSecretSpec = z
  .object({
    template: z
      .object({
        metadata,
        type: z.string().optional().describe('Type of the Secret. Default: Opaque.'),
        data: base64Map.optional().describe('Values in base64.'),
        stringData: stringMap.optional().describe('Values as text. A key here wins over the same key in data.'),
      })
      .describe('The Secret to deliver.'),
    restartConsumers,
    ...common,
    // A published Verrazzano sample has this empty key, and kubectl refuses fields that a CRD does not name.
    spec: z.object({}).nullable().optional().describe('Ignored.'),
  })
  .describe(SPEC);

export const multiClusterConfigMapSpec = z
  .object({
    template: z
      .object({
        metadata,
        data: stringMap.optional().describe('Values as text.'),
        binaryData: base64Map.optional().describe('Values in base64.'),
        immutable: z.boolean().optional().describe('Make the copies immutable.'),
      })
      .describe('The ConfigMap to deliver.'),
    restartConsumers,
    ...common,
  })
  .describe(SPEC);

export const multiClusterComponentSpec = z
  .object({
    template: z
      .object({ metadata, spec: freeForm.optional().describe('Spec of the OAM Component.') })
      .describe('The OAM Component to deliver.'),
    ...common,
  })
  .describe(SPEC);

export const multiClusterApplicationSpec = z
  .object({
    template: z
      .object({
        metadata,
        spec: z
          .looseObject({
            components: z
              .array(
                z.looseObject({
                  componentName: z.string().optional().describe('A Component in this namespace, delivered too.'),
                }),
              )
              .optional()
              .describe('The parts of the application.'),
          })
          .optional()
          .describe('Spec of the OAM ApplicationConfiguration.'),
      })
      .describe('The OAM ApplicationConfiguration to deliver.'),
    secrets: z.array(z.string()).optional().describe('Secrets in this namespace that are delivered too.'),
    restartConsumers,
    ...common,
  })
  .describe(SPEC);

const projectEntry = z.object({
  metadata: z
    .looseObject({
      name: z.string().optional().describe('Name of the object.'),
      namespace: z.string().optional().describe('For a network policy: one of the namespaces of the project.'),
      labels: stringMap.optional().describe('Labels of the object.'),
      annotations: stringMap.optional().describe('Annotations of the object.'),
    })
    .describe('Metadata of the object.'),
  spec: freeForm.optional().describe('Spec of the object.'),
});

const subjects = z.array(
  z.object({
    kind: z.string().describe('User, Group or ServiceAccount.'),
    name: z.string().describe('Name of the subject.'),
    apiGroup: z.string().optional().describe('API group of the subject.'),
    namespace: z.string().optional().describe('Namespace of a ServiceAccount.'),
  }),
);

export const verrazzanoProjectSpec = z
  .object({
    template: z
      .object({
        namespaces: z.array(projectEntry).min(1).describe('The namespaces of the project.'),
        networkPolicies: z.array(projectEntry).optional().describe('Network policies in those namespaces.'),
        security: z
          .object({
            projectAdminSubjects: subjects.optional().describe('Who administers the namespaces.'),
            projectMonitorSubjects: subjects.optional().describe('Who may view the namespaces.'),
          })
          .optional()
          .describe('Who is bound to the roles of the project.'),
      })
      .describe('The namespaces, network policies and role bindings to deliver.'),
    ...common,
  })
  .describe(SPEC);
