import { Injectable } from '@nestjs/common';
import { Coordinator } from '../coordination/coordinator.js';
import { ChartRenders } from '../charts/chart-renders.js';
import { DesiredState } from '../desired/desired-state.js';
import { OwnerCache } from '../desired/owner-cache.js';
import { log, messageOf } from '../telemetry/log.js';
import { WorkQueue } from '../workqueue/work-queue.js';

const SOON_MS = 1000;
const REGULARLY_MS = 10 * 60_000;
/**
 * What has no user, and was not seen to lose one, stays this long. A restore can bring the Secrets back before their
 * owners, and a render is stored a moment before its use is.
 */
const GRACE_MS = 60 * 60_000;

/** On the leader: deletes the stored renders that no release uses, and the releases of owners that are gone. */
@Injectable()
export class ChartCollector {
  /** Owners seen being deleted, and renders seen to lose their last user. */
  private readonly dropped = new Set<string>();
  private idleSince = new Map<string, number>();
  private readonly queue = new WorkQueue({
    reconcile: () => this.collect().finally(() => this.collectIn(REGULARLY_MS)),
    onError: (_, error) => log.warn(`Cannot collect stored chart renders: ${messageOf(error)}`),
  });

  constructor(
    private readonly charts: ChartRenders,
    private readonly desired: DesiredState,
    private readonly owners: OwnerCache,
    private readonly coordinator: Coordinator,
  ) {}

  onModuleInit(): void {
    this.charts.releases.on('unused', (render) => this.drop(render));
    this.desired.on('change', (key) => this.ownerChanged(key));
    this.collectIn(REGULARLY_MS);
  }

  private ownerChanged(key: string): void {
    const resolved = this.desired.get(key);
    if (!resolved) return void (this.dropped.has(key) && this.collectIn(SOON_MS));
    // An uninstall leaves the copies, and their passwords must be there for the next install.
    const leaves = resolved.owner.deleting && this.owners.crdOf(resolved.kind)?.terminating === false;
    if (leaves && this.charts.releases.of(key).length > 0) this.dropped.add(key);
    else this.dropped.delete(key);
  }

  private drop(render: string): void {
    this.dropped.add(render);
    this.collectIn(SOON_MS);
  }

  private collectIn(delayMs: number): void {
    this.queue.addAfter('renders', delayMs);
  }

  private async collect(): Promise<void> {
    const { releases, store } = this.charts;
    const dropped = new Set(this.dropped);
    for (const name of dropped) if (!this.desired.get(name)) this.dropped.delete(name);
    if (!this.coordinator.isLeader) return this.idleSince.clear();
    const [before, now] = [this.idleSince, performance.now()];
    this.idleSince = new Map();
    const isDue = (name: string): boolean => {
      const since = before.get(name) ?? now;
      this.idleSince.set(name, since);
      return dropped.has(name) || now - since >= GRACE_MS;
    };
    for (const owner of releases.owners()) {
      if (this.desired.get(owner) || !isDue(owner) || (await this.owners.read(owner))) continue;
      for (const release of releases.of(owner)) await releases.delete(release);
    }
    const due = (await store.keys()).filter(({ id }) => !releases.isUsed(id) && isDue(id));
    if (due.length > 0) await releases.refresh();
    for (const key of due) if (releases.isComplete() && !releases.isUsed(key.id)) await store.delete(key);
  }
}
