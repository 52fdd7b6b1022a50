import { z } from 'zod';
import { policy } from './common.js';
import { rolloutSpec } from './rollout.js';

/** The fields that every placed kind has besides its content. */
export const controls = {
  policy: policy.optional(),
  rollout: rolloutSpec.optional(),
  suspend: z.boolean().optional().describe('Leave all copies as they are until this is false again.'),
};

/** For the kinds that can deliver a Secret or a ConfigMap. */
export const restartConsumers = z
  .boolean()
  .optional()
  .describe('Roll the workloads that use a Secret or ConfigMap when its data changes, and wait for their health.');
