import type { ClientHttp2Session, SecureClientSessionOptions } from "node:http2";
import { ConnectError, type Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { loadTls, type TlsOptions } from "./credentials.js";
import { invalid } from "./errors.js";

// The windows let a snapshot or a batch's results arrive without a round trip.
const streamWindowBytes = 4 << 20;
const connectionWindowBytes = 16 << 20;
/** Node's default of 10 resets streams when a few large batches are on their way together. */
const sessionMemoryMegabytes = 1024;
/** Pings find a server that vanished without closing the connection. */
const pings = { pingIntervalMs: 30_000, pingTimeoutMs: 20_000 };
const connectTimeoutMs = 5_000;

/** Reads one address, several with commas between, or a list. */
export function parseAddresses(addresses: string | readonly string[], encrypted: boolean): URL[] {
  const list = typeof addresses === "string" ? addresses.split(",") : addresses;
  if (!list.length)
    throw invalid("addresses", "has none; give HOST:PORT, such as 127.0.0.1:7420, and then any options");
  return list.map((given) => {
    const address = given.trim();
    const url = `${encrypted ? "https" : "http"}://${address}`;
    if (/^([\w.-]+|\[[\da-f:.]+\]):\d+$/i.test(address) && URL.canParse(url)) return new URL(url);
    throw invalid("addresses", `${JSON.stringify(address)} is not HOST:PORT; give one such as 127.0.0.1:7420`);
  });
}

/** The HTTP/2 connection to one address. While it has no call, it does not keep the process alive. */
export class Server {
  readonly address: string;
  readonly transport: Transport;
  readonly #sessions: Http2SessionManager;
  readonly #options: SecureClientSessionOptions = {
    maxSessionMemory: sessionMemoryMegabytes,
    settings: { initialWindowSize: streamWindowBytes },
  };
  #connecting: Promise<void> | undefined;

  constructor(
    url: URL,
    private readonly tls: TlsOptions | undefined,
  ) {
    this.address = url.host;
    this.#sessions = new WideSessions(url, pings, this.#options);
    this.#loadTls();
    this.transport = createGrpcTransport({ baseUrl: url.origin, sessionManager: this.#sessions });
  }

  get connected(): boolean {
    return ["open", "idle"].includes(this.#sessions.state());
  }

  connect(): Promise<void> {
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #connect(): Promise<void> {
    this.#loadTls();
    const giveUp = () => this.#sessions.abort(new Error(`no connection within ${connectTimeoutMs} ms`));
    const timer = setTimeout(giveUp, connectTimeoutMs);
    const state = await this.#sessions.connect();
    clearTimeout(timer);
    if (state !== "error") return;
    const { rawMessage, cause } = ConnectError.from(this.#sessions.error() ?? "the connection was closed");
    // A name with several addresses fails with an AggregateError, which has a code but no message.
    throw new Error(rawMessage || (cause as NodeJS.ErrnoException | undefined)?.code);
  }

  #loadTls(): void {
    if (this.tls) Object.assign(this.#options, loadTls(this.tls));
  }

  close(): void {
    this.#sessions.abort();
  }
}

/** Widens each connection's window, for which Node has a method but no setting. */
class WideSessions extends Http2SessionManager {
  readonly #widened = new WeakSet<object>();

  override async request(...request: Parameters<Http2SessionManager["request"]>) {
    const stream = await super.request(...request);
    const session = stream.session as ClientHttp2Session | undefined;
    if (session && !session.destroyed && !this.#widened.has(session)) {
      this.#widened.add(session);
      session.setLocalWindowSize(connectionWindowBytes);
    }
    return stream;
  }
}
