import type { StateItem } from "./gen/index.js";
import { Condition, type Scope } from "./scope.js";

/** The changes that are not yet known to be durable. Changes are counted from the first that it was ever given. */
export class Backlog {
  readonly changed = new Condition();
  #items: StateItem[] = [];
  /** How many came before the items. */
  #acknowledged = 0;
  /** Calls of `add` that wait for room, oldest first. */
  readonly #line = new Set<object>();
  #flushing = 0;

  constructor(private readonly limit: number) {}

  /** How many it was ever given. */
  get count(): number {
    return this.#acknowledged + this.#items.length;
  }

  /** Whether anyone is waiting for an acknowledgement. */
  get holdsUpCallers(): boolean {
    return this.#line.size + this.#flushing > 0;
  }

  /** Queues changes in the order of the calls, even of those that nobody awaits. */
  async add(scope: Scope, items: StateItem[]): Promise<void> {
    const turn = {};
    const mayAdd = () => this.#items.length < this.limit && this.#line.values().next().value === turn;
    this.#line.add(turn);
    try {
      for (let added = 0; added < items.length; ) {
        if (!mayAdd()) await this.changed.until(scope, mayAdd);
        const fitting = items.slice(added, added + this.limit - this.#items.length);
        for (const item of fitting) this.#items.push(item);
        added += fitting.length;
        this.changed.notify();
      }
    } finally {
      this.#line.delete(turn);
      this.changed.notify();
    }
  }

  async flush(scope: Scope): Promise<void> {
    this.#flushing++;
    try {
      const earlier = [...this.#line];
      if (earlier.length > 0) await this.changed.until(scope, () => !earlier.some((turn) => this.#line.has(turn)));
      const all = this.count;
      await this.changed.until(scope, () => this.#acknowledged >= all);
    } finally {
      this.#flushing--;
    }
  }

  /** The unacknowledged changes after the first so many. */
  after(sent: number): StateItem[] {
    return this.#items.slice(Math.max(0, sent - this.#acknowledged));
  }

  /** Drops the oldest changes. */
  acknowledge(count: number): void {
    this.#items.splice(0, count);
    this.#acknowledged += count;
  }
}
