import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import type { z } from 'zod';
import { Problem } from '../replies/problem.js';

export interface RequestSchemas {
  query?: z.ZodObject;
  body?: z.ZodType;
}

export function validate(schema: z.ZodType | undefined, value: unknown): unknown {
  if (!schema) return value;
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Problem(400, [issue?.path.join('.'), issue?.message].filter(Boolean).join(': '));
}

/** Nest's own pipe drops keys named `constructor` or `prototype`, which a ConfigMap may have. */
export class SchemaPipe implements PipeTransform {
  constructor(private readonly schemas: RequestSchemas) {}

  transform(value: unknown, { type }: ArgumentMetadata): unknown {
    return type === 'query' || type === 'body' ? validate(this.schemas[type], value) : value;
  }
}
