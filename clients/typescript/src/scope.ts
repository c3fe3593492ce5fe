import { setMaxListeners } from "node:events";
import { BerthError, invalid } from "./errors.js";

/** What ends a call early. */
export interface CallOptions {
  /** Aborting it makes the call throw the signal's reason. */
  signal?: AbortSignal;
  /** Bounds the whole call, with its batches and retries. It then throws `DEADLINE_EXCEEDED`. */
  timeoutMs?: number;
}

/** Node fires a longer timer at once. */
const longestTimerMs = 2 ** 31 - 1;

/** Checks a time that a user gave. */
export function milliseconds(field: string, value: number): number {
  if (typeof value === "number" && value >= 0 && value <= longestTimerMs) return value;
  throw invalid(field, `${value} is not a usable time; give milliseconds, from 0 to ${longestTimerMs}`);
}

const finished = new BerthError("CANCELLED", "the call has ended");

/**
 * The lifetime of some work. It ends with its parent, its signal or its deadline, and then holds no timer
 * and no listener. (AbortSignal.any would leak from a long-lived parent on Node 20.)
 */
export class Scope {
  readonly #controller = new AbortController();
  readonly #cleanups: (() => void)[] = [];
  /** The earliest of its own and its ancestors'. */
  readonly #deadline: { at: number; expire: () => void } | undefined;
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(parent?: Scope, { signal, timeoutMs }: CallOptions = {}) {
    this.#deadline = parent ? parent.#deadline : undefined;
    if (timeoutMs !== undefined) {
      const at = performance.now() + milliseconds("timeoutMs", timeoutMs);
      const expire = () => this.end(new BerthError("DEADLINE_EXCEEDED", `no answer came within ${timeoutMs} ms`));
      if (!this.#deadline || at < this.#deadline.at) this.#deadline = { at, expire };
      const timer = setTimeout(expire, timeoutMs);
      this.#cleanups.push(() => clearTimeout(timer));
    }
    this.#follow(parent?.signal);
    this.#follow(signal);
  }

  #follow(signal: AbortSignal | undefined): void {
    if (!signal || this.ended) return;
    const end = () => this.end(signal.reason);
    // Any number of calls may share a signal.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", end);
    this.#cleanups.push(() => signal.removeEventListener("abort", end));
    if (signal.aborted) end();
  }

  get ended(): boolean {
    return this.signal.aborted;
  }

  /** The time until the deadline, if there is one. */
  get remainingMs(): number | undefined {
    return this.#deadline && Math.max(1, Math.ceil(this.#deadline.at - performance.now()));
  }

  /** Ends it if its deadline has passed, without waiting for the timer. */
  expireIfDue(): void {
    if (this.#deadline && this.#deadline.at <= performance.now()) this.#deadline.expire();
  }

  end(reason: unknown = finished): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
    this.#controller.abort(reason);
  }

  /** Runs work in a child that ends with it. */
  async run<T>(options: CallOptions | undefined, work: (scope: Scope) => Promise<T>): Promise<T> {
    const scope = new Scope(this, options);
    try {
      scope.signal.throwIfAborted();
      return await work(scope);
    } finally {
      scope.end();
    }
  }

  /** Waits for a promise, but no longer than the scope lasts. */
  race<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const abort = () => reject(this.signal.reason);
      if (this.ended) abort();
      this.signal.addEventListener("abort", abort);
      promise.then(resolve, reject).finally(() => this.signal.removeEventListener("abort", abort));
    });
  }

  async sleep(ms: number): Promise<void> {
    await new Condition().until(this, () => false, ms);
  }
}

/** Lets tasks wait until some state is as they need it. */
export class Condition {
  readonly #waiters = new Set<() => void>();

  /** Has the waiters look again. */
  notify(): void {
    for (const wake of this.#waiters) wake();
  }

  /** Returns true once `ready` does, or false after `limitMs`. Throws if the scope ends first. */
  async until(scope: Scope, ready: () => boolean, limitMs = Infinity): Promise<boolean> {
    const end = performance.now() + limitMs;
    while (!ready()) {
      scope.signal.throwIfAborted();
      const left = end - performance.now();
      if (left <= 0) return false;
      await this.#next(scope.signal, left);
    }
    return true;
  }

  #next(signal: AbortSignal, limitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        this.#waiters.delete(wake);
        resolve();
      };
      const timer = limitMs === Infinity ? undefined : setTimeout(wake, limitMs);
      signal.addEventListener("abort", wake);
      this.#waiters.add(wake);
    });
  }
}
