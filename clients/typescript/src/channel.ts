import type {
  DescMessage,
  DescMethodStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { bearer, type TlsOptions } from "./credentials.js";
import { BerthError, messageOf } from "./errors.js";
import { RetryPolicy } from "./retry.js";
import { type CallOptions, milliseconds, Scope } from "./scope.js";
import { parseAddresses, Server } from "./server.js";
import { errorOfCall } from "./status.js";

export interface ClientOptions {
  /** The cluster of every request that names none. The default is `default`. */
  cluster?: string;
  /** The source of every request that names none. New nodes and pods belong to it. */
  source?: string;
  /** A bearer token. It needs `tls`, unless every address is a loopback one. */
  token?: string;
  /** Encrypts the connection. `true` trusts Node's own CAs. */
  tls?: boolean | TlsOptions;
  /** How long a call is sent again while no server is available. The default is 30,000, and 0 means never. */
  retryTimeMs?: number;
  /** Hears of each failure after which a call, a watch or a source tries again. */
  onRetry?: (error: BerthError) => void;
}

export type Messages<I extends DescMessage> = AsyncIterable<MessageInitShape<I>> | Iterable<MessageInitShape<I>>;

/** Carries calls to whichever server answers, and stays with that one until it fails. */
export class Channel {
  /** Ends when the client is closed. */
  readonly scope = new Scope();
  readonly retries: RetryPolicy;
  readonly #defaults: { cluster?: string; source?: string };
  readonly #headers: Record<string, string>;
  /** The preferred one is first. */
  readonly #servers: Server[];

  constructor(addresses: string | readonly string[], options: ClientOptions) {
    const tls = options.tls === true ? {} : options.tls || undefined;
    const urls = parseAddresses(addresses, tls !== undefined);
    this.#headers = options.token ? { authorization: bearer(options.token, urls) } : {};
    this.#servers = urls.map((url) => new Server(url, tls));
    this.#defaults = { cluster: options.cluster, source: options.source };
    this.retries = new RetryPolicy(milliseconds("retryTimeMs", options.retryTimeMs ?? 30_000), options.onRetry);
  }

  /** Returns the request or, if it leaves its cluster or source empty, a copy with the client's. */
  withDefaults<I extends DescMessage>(schema: I, request: MessageInitShape<I>): MessageInitShape<I> {
    let filled: Record<string, unknown> = request;
    for (const [name, value] of Object.entries(this.#defaults)) {
      if (value && name in schema.field && !filled[name]) filled = { ...filled, [name]: value };
    }
    return filled as MessageInitShape<I>;
  }

  /** Makes a call, with retries. A function gives the request afresh for each try. */
  call<I extends DescMessage, O extends DescMessage>(
    scope: Scope,
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I> | (() => MessageInitShape<I>),
    repeatable = method.idempotency !== MethodOptions_IdempotencyLevel.IDEMPOTENCY_UNKNOWN,
  ): Promise<MessageShape<O>> {
    return this.retries.run(scope, repeatable, async () => {
      const server = await this.#reach(scope);
      const input = this.withDefaults(method.input, request instanceof Function ? request() : request);
      try {
        return (await server.transport.unary(method, scope.signal, scope.remainingMs, this.#headers, input)).message;
      } catch (error) {
        throw this.#failure(scope, server, error);
      }
    });
  }

  /** Opens a stream, once. Leaving the loop cancels it, and what `requests` throws ends it. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    parent: Scope,
    method: DescMethodStreaming<I, O>,
    requests: (scope: Scope) => Messages<I>,
    options?: CallOptions,
  ): AsyncGenerator<MessageShape<O>> {
    const scope = new Scope(parent, options);
    let server: Server | undefined;
    try {
      server = await this.#reach(scope);
      const input = this.#outgoing(scope, method.input, requests(scope));
      const response = await server.transport.stream(method, scope.signal, scope.remainingMs, this.#headers, input);
      for await (const message of response.message) {
        scope.signal.throwIfAborted();
        yield message;
      }
    } catch (error) {
      throw server ? this.#failure(scope, server, error) : error;
    } finally {
      scope.end();
    }
  }

  #outgoing<I extends DescMessage>(scope: Scope, schema: I, requests: Messages<I>): AsyncIterable<MessageInitShape<I>> {
    const fill = (request: MessageInitShape<I>) => this.withDefaults(schema, request);
    const messages = (async function* () {
      try {
        for await (const request of requests) yield fill(request);
      } catch (error) {
        scope.end(error);
        throw error;
      }
    })();
    // Connect throws a failed write back in. That is not the caller's error, and the response says more.
    const stop = () => messages.return();
    return { [Symbol.asyncIterator]: () => ({ next: () => messages.next(), return: stop, throw: stop }) };
  }

  /** Connects before anything is sent, so that even a call that cannot be repeated finds a live server. */
  async #reach(scope: Scope): Promise<Server> {
    const failures: string[] = [];
    for (const server of [...this.#servers]) {
      scope.signal.throwIfAborted();
      try {
        if (!server.connected) await scope.race(server.connect());
        return server;
      } catch (error) {
        scope.signal.throwIfAborted();
        failures.push(`${server.address} (${messageOf(error).trim()})`);
        this.#demote(server);
      }
    }
    throw new BerthError(
      "UNAVAILABLE",
      `cannot reach ${failures.join(" or ")}; check the address, and that berth runs`,
    );
  }

  #failure(scope: Scope, server: Server, thrown: unknown): unknown {
    // The server resets a call at its deadline, and that may arrive before the timer fires.
    scope.expireIfDue();
    if (scope.ended) return scope.signal.reason;
    const error = errorOfCall(thrown, server.address);
    if (error.code === "UNAVAILABLE") this.#demote(server);
    return error;
  }

  #demote(server: Server): void {
    this.#servers.push(...this.#servers.splice(this.#servers.indexOf(server), 1));
  }

  disconnect(): void {
    for (const server of this.#servers) server.close();
  }
}
