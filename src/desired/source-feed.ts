import type { Lookup } from '../api/references.js';
import { isSameJson } from '../core/model/json.js';
import type { Owner } from '../core/model/model.js';
import { queryOf } from '../core/references/materials.js';
import { judgeSource } from '../core/source/lookup.js';
import type { Source, SourceMaterial } from '../core/source/material.js';
import type { References, Subscription } from '../kube/references.js';
import type { ContentSubscription, SourceContents } from '../sources/render/contents.js';

/** Follows one owner's source, and reads each new artifact of it. */
export class SourceFeed {
  private readonly subscription: Subscription;
  private artifact: ContentSubscription | undefined;
  private material: SourceMaterial = { state: 'loading' };

  constructor(
    private readonly owner: Owner,
    private readonly source: Source,
    references: References,
    private readonly contents: SourceContents,
    private readonly onChange: () => void,
  ) {
    this.subscription = references.follow(queryOf(source), () => {
      if (this.take(this.subscription.found)) onChange();
    });
    this.take(this.subscription.found);
  }

  current(): SourceMaterial {
    return this.artifact ? { ...this.material, ...this.artifact.content } : this.material;
  }

  close(): void {
    this.subscription.close();
    this.artifact?.close();
  }

  /** Returns whether anything is new. */
  private take(lookup: Lookup): boolean {
    const { object, material } = judgeSource(lookup, this.source, this.owner);
    const [old, before] = [this.artifact, this.material];
    this.artifact = object && this.contents.hold(object, this.source.path, this.onChange);
    this.material = material;
    old?.close();
    return old?.content !== this.artifact?.content || !isSameJson(before, material);
  }
}
