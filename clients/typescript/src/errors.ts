import { ErrorReason, type ItemError as ItemErrorMessage, type Placement } from "./gen/index.js";

const codes = [
  "OK",
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

/** A gRPC status code. */
export type Code = (typeof codes)[number];

/** The cause that the server gave, such as `"NO_NODE_FITS"`, or else `"UNSPECIFIED"`. */
export type Reason = keyof typeof ErrorReason;

export function codeNamed(code: number): Code {
  return codes[code] ?? "UNKNOWN";
}

export interface ErrorDetails {
  reason?: Reason;
  field?: string;
  retryAfterMs?: number;
  cause?: unknown;
}

/** The failure of a call, or of one of its items. */
export class BerthError extends Error {
  override name = "BerthError";
  readonly code: Code;
  readonly reason: Reason;
  /** For invalid input, the path of the field, such as `requests.memory`. */
  readonly field: string;
  /** How long an overloaded server asked the caller to stay away. */
  readonly retryAfterMs: number;

  constructor(code: Code, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.reason = details.reason ?? "UNSPECIFIED";
    this.field = details.field ?? "";
    this.retryAfterMs = details.retryAfterMs ?? 0;
  }
}

/** The server's refusal of one item. */
export class ItemError extends BerthError {
  override name = "ItemError";
  /** For a pod: the one that holds its name, if there is one. */
  readonly holder: Placement | undefined;

  constructor({ code, reason, field, message }: ItemErrorMessage, holder?: Placement) {
    super(codeNamed(code), field ? `${field}: ${message}` : message, {
      reason: ErrorReason[reason] as Reason | undefined,
      field,
    });
    this.holder = holder;
  }
}

/**
 * A write of which some items were refused, or which failed midway. Its code, reason and field are those
 * of its `cause`: the call that failed, or else the first refusal.
 */
export class BatchError<Result = unknown> extends BerthError {
  override name = "BatchError";
  readonly #results: (Result | ItemError | undefined)[];

  constructor(results: (Result | ItemError | undefined)[], total: number, cause: unknown) {
    const { code, reason, field } = cause instanceof BerthError ? cause : new BerthError("CANCELLED", "");
    super(code, summary(results, total, cause), { reason, field, cause });
    this.#results = results;
  }

  /** Each item's result or refusal, in order. If a call failed, the items of it and of later calls have none. */
  get results(): (Result | ItemError | undefined)[] {
    // A getter, so that logging the error does not print a whole batch.
    return this.#results;
  }

  /** The refusals among the results. */
  get errors(): ItemError[] {
    return this.#results.filter((result) => result instanceof ItemError);
  }
}

function summary(results: unknown[], total: number, cause: unknown): string {
  if (total === 1) return messageOf(cause);
  const answered = results.filter((result) => result !== undefined).length;
  if (answered < total) return `the write failed after ${answered} of ${total} items: ${messageOf(cause)}`;
  const refused = results.filter((result) => result instanceof ItemError).length;
  return `${refused} of ${total} items were refused, first item ${results.indexOf(cause)}: ${messageOf(cause)}`;
}

/** Bad input that is refused before anything is sent. */
export function invalid(field: string, message: string): BerthError {
  return new BerthError("INVALID_ARGUMENT", `${field}: ${message}`, { reason: "INVALID_FIELD", field });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What a background loop does with an error that its user has not asked to hear of. */
export function warn(loop: string, error: unknown): void {
  process.emitWarning(`${loop}: ${messageOf(error)}`, "BerthWarning");
}
