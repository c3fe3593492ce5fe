import { BerthError } from "./errors.js";
import { type Lister, type StateMessage, takeListing } from "./resync.js";
import type { Scope } from "./scope.js";
import type { Backlog } from "./source-backlog.js";

const leastPatienceMs = 1_000;

/**
 * Calls the user's `list`, once at a time.
 *
 * Changes wait while a listing is taken, and `list` may itself be waiting for their sender. So a listing that holds
 * callers up for too long is given up. The next gets twice as long, so that one which is merely slow succeeds.
 */
export class SourceLister {
  #patienceMs = leastPatienceMs;
  #busy = false;

  constructor(
    private readonly list: Lister,
    private readonly backlog: Backlog,
  ) {}

  /** A call has yet to return, even if it was given up. */
  get busy(): boolean {
    return this.#busy;
  }

  take(parent: Scope): Promise<StateMessage[]> {
    return parent.run({}, async (scope) => {
      const began = performance.now();
      const returned = () => {
        this.#busy = false;
        this.backlog.changed.notify();
      };
      this.#busy = true;
      const listing = takeListing(this.list, scope.signal);
      listing.then(returned, returned);
      while (!(await this.backlog.changed.until(scope, () => !this.#busy, this.#patienceMs))) {
        if (!this.backlog.holdsUpCallers) continue;
        this.#patienceMs *= 2;
        throw new BerthError(
          "ABORTED",
          "the listing was given up, as changes waited behind it; it will be taken again",
        );
      }
      this.#patienceMs = Math.max(leastPatienceMs, 2 * (performance.now() - began));
      return listing;
    });
  }
}
