import { Informer, type InformerOptions } from '../kube/informer.js';
import { Failure } from './command-error.js';
import { note } from './output.js';
import type { CliSession } from './session.js';
import { type Report, reportOf } from './status-view.js';
import { nameOf, type CommandTarget } from './targets.js';

export const watchHealth: InformerOptions<Report>['onHealth'] = (error) =>
  note(error ? `The hub cannot be read (${error.message}); trying again.` : 'The hub answers again.');

export interface Following {
  timeout?: number;
  /** What it waits for, to follow "was not": `Ready`. */
  goal: string;
  /** Shows one state. It returns `true` at the goal, a failure to give up, or else what is still missing. */
  show(report: Report): true | Failure | string;
}

/** Follows one owner until `show` ends it, the owner is deleted or the time is up. */
export async function follow(
  session: CliSession,
  { kind, object }: CommandTarget,
  following: Following,
): Promise<void> {
  const outcome = Promise.withResolvers<void>();
  let cause = 'the hub has not answered';
  const take = (report: Report | undefined): void => {
    const state = report ? following.show(report) : new Failure(`${nameOf(object)} was deleted.`);
    if (state === true) outcome.resolve();
    else if (state instanceof Failure) outcome.reject(state);
    else cause = state;
  };
  const { namespace, name } = object.metadata;
  const informer: Informer<Report> = new Informer(session.hub, kind, {
    namespace,
    fieldSelector: `metadata.name=${name}`,
    keep: reportOf,
    onChange: take,
    onHealth: (error) => informer.listed && watchHealth?.(error),
  });
  informer.ready().then(() => informer.size === 0 && take(undefined), outcome.reject);
  const giveUp = (): void =>
    outcome.reject(new Failure(`${nameOf(object)} was not ${following.goal} in time: ${cause}`));
  const timer = following.timeout ? setTimeout(giveUp, following.timeout) : undefined;
  try {
    await outcome.promise;
  } finally {
    clearTimeout(timer);
    informer.stop();
  }
}
