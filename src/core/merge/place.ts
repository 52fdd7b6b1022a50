import type { FieldSet } from '../../api/kubernetes.js';
import type { Schema } from './schema.js';

/** What is known of one place in the live object. */
export interface Place {
  schema: Schema | undefined;
  /** What we wrote there before. */
  previous: FieldSet | undefined;
  /** What other managers own there. */
  theirs: FieldSet | undefined;
  /** For a second try after a refusal: a structure that the manifest drops goes with what others have added to it. */
  force: boolean;
}

export function below({ previous, theirs, force }: Place, step: string, schema: Schema | undefined): Place {
  return { schema, previous: previous?.[step], theirs: theirs?.[step], force };
}
