import { BerthError } from "./errors.js";
import type { Scope } from "./scope.js";

const firstPauseMs = 50;
/** Also cuts short what an overloaded server asks for, since its rate may be raised meanwhile. */
const longestPauseMs = 2_000;
/** A call that lasted longer than it takes to find a connection dead was being served. */
const servedMs = 50_000;

/** Whether a call or stream that failed so is worth making again. */
export function isBreak(error: unknown): error is BerthError {
  return error instanceof BerthError && (error.code === "UNAVAILABLE" || error.reason === "OVERLOADED");
}

/** Exponential pauses. Their jitter keeps a fleet from coming back all at once. */
export class Backoff {
  #lastMs = 0;

  constructor(private readonly onRetry?: (error: BerthError) => void) {}

  reset(): void {
    this.#lastMs = 0;
  }

  /** Waits at least as long as the failure asks for. */
  async wait(scope: Scope, failure: BerthError): Promise<void> {
    this.onRetry?.(failure);
    this.#lastMs = Math.min(Math.max(2 * this.#lastMs, firstPauseMs), longestPauseMs);
    const askedMs = Math.min(failure.retryAfterMs, longestPauseMs);
    await scope.sleep(Math.max((this.#lastMs * (1 + Math.random())) / 2, askedMs * (1 + Math.random() / 2)));
  }
}

/** When calls are made again. */
export class RetryPolicy {
  constructor(
    private readonly limitMs: number,
    private readonly onRetry?: (error: BerthError) => void,
  ) {}

  backoff(): Backoff {
    return new Backoff(this.onRetry);
  }

  /**
   * Makes a call until it is answered. Overload means that nothing was done, so any call waits it out for as
   * long as its scope lasts. Only a repeatable call is made again after an outage, and only up to the limit.
   */
  async run<T>(scope: Scope, repeatable: boolean, call: () => Promise<T>): Promise<T> {
    const backoff = this.backoff();
    let outage: number | undefined;
    for (;;) {
      const began = performance.now();
      try {
        return await call();
      } catch (error) {
        if (!isBreak(error) || this.limitMs === 0) throw error;
        if (error.reason === "OVERLOADED") {
          outage = undefined;
        } else {
          const now = performance.now();
          if (outage === undefined || now - began > Math.max(this.limitMs, servedMs)) outage = now;
          if (!repeatable || now - outage >= this.limitMs) throw error;
        }
        await backoff.wait(scope, error);
      }
    }
  }
}
