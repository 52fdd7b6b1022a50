import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';

/** How long a resync may hold the event loop at a time. */
const SLICE_MS = 1;
/** About as long as one change takes from the hub to its members. */
const RIGHT_OF_WAY_MS = 25;

/** Thousands of jobs in one turn of the event loop would keep Leases and probes waiting for seconds. */
const JOBS_PER_TURN = 32;

/** Shares the event loop between the lanes. It limits what starts, not what is in flight, so a slow member costs others nothing. */
@Injectable()
export class LaneScheduler {
  private changedAt = -Infinity;
  private sliceEnd = 0;
  private line: Promise<void> = Promise.resolve();

  private started = 0;
  private readonly waiting: (() => void)[] = [];

  /** Call for each change on the hub. */
  noteChange(): void {
    this.changedAt = performance.now();
  }

  /** Call before a job. */
  admit(): Promise<void> | undefined {
    if (this.started >= JOBS_PER_TURN) return new Promise((resolve) => this.waiting.push(resolve));
    if (this.started++ === 0) setImmediate(() => this.admitWaiting());
    return undefined;
  }

  private admitWaiting(): void {
    const next = this.waiting.splice(0, JOBS_PER_TURN);
    this.started = next.length;
    if (next.length > 0) setImmediate(() => this.admitWaiting());
    for (const start of next) start();
  }

  /** Call between the steps of a resync, which stands back for fresh changes. However many lanes are waiting, one turn of the event loop has one slice. */
  turn(): Promise<void> | undefined {
    if (performance.now() < this.sliceEnd) return undefined;
    this.line = this.line.then(async () => {
      await nextTurn();
      // A constant stream of changes slows a resync, and never stops it.
      if (performance.now() - this.changedAt < RIGHT_OF_WAY_MS) await sleep(SLICE_MS * 4);
      this.sliceEnd = performance.now() + SLICE_MS;
    });
    return this.line;
  }
}
