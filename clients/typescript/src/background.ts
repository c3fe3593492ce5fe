import { BerthError } from "./errors.js";
import { Scope } from "./scope.js";

/** Work that goes on until it, its signal or its client is ended, or until it fails for good. */
export class Background implements AsyncDisposable {
  readonly scope: Scope;
  readonly #closed: BerthError;
  #done: Promise<unknown> = Promise.resolve();

  constructor(name: string, parent: Scope, signal: AbortSignal | undefined) {
    this.scope = new Scope(parent, { signal });
    this.#closed = new BerthError("CANCELLED", `the ${name} is closed`);
  }

  start(work: () => Promise<unknown>): void {
    this.#done = work()
      .catch((error) => this.scope.end(error))
      .then(() => this.scope.signal.reason);
  }

  /** Resolves, with the cause, once the work has stopped. It never rejects. */
  get done(): Promise<unknown> {
    return this.#done;
  }

  async close(): Promise<void> {
    this.scope.end(this.#closed);
    await this.#done;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
