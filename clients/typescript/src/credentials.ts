import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIPv4 } from "node:net";
import { createSecureContext } from "node:tls";
import { invalid, messageOf } from "./errors.js";

/** Each part is a file's path, or PEM itself. Files are read for each new connection, so they can be renewed. */
export interface TlsOptions {
  /** The CAs to trust. The default is Node's own. */
  ca?: string | Uint8Array;
  /** A client certificate. */
  cert?: string | Uint8Array;
  /** That certificate's key. */
  key?: string | Uint8Array;
}

export function loadTls(options: TlsOptions): { ca?: string; cert?: string; key?: string } {
  const [ca, cert, key] = (["ca", "cert", "key"] as const).map((part) => readPem(`tls.${part}`, options[part]));
  if ((cert === undefined) !== (key === undefined)) throw invalid("tls", "has only one of cert and key; give both");
  try {
    // Node would take anything for a CA, and then trust nobody.
    if (ca !== undefined) new X509Certificate(ca);
  } catch {
    throw invalid("tls.ca", "holds no certificate; give the CA's, in PEM");
  }
  try {
    if (cert !== undefined) createSecureContext({ cert, key });
  } catch (error) {
    throw invalid("tls.cert", `cannot be used (${messageOf(error)}); give a certificate and its own key, both in PEM`);
  }
  return { ca, cert, key };
}

function readPem(field: string, part: string | Uint8Array | undefined): string | undefined {
  if (part === undefined) return undefined;
  if (typeof part !== "string") return new TextDecoder().decode(part);
  if (part.includes("-----BEGIN")) return part;
  try {
    return readFileSync(part, "utf8");
  } catch (error) {
    // The message would quote the path, which may be a key that lacks its PEM header.
    throw invalid(field, `cannot be read (${(error as NodeJS.ErrnoException).code}); give a file's path, or PEM`);
  }
}

/** Returns the authorization header for a token, if the servers can be trusted with it. */
export function bearer(token: string, servers: URL[]): string {
  if (!/^[!-~]+$/.test(token)) {
    throw invalid("token", "has a space or a sign that no token has; give it alone, as it was made");
  }
  const exposed = servers.find((url) => url.protocol === "http:" && !isLoopback(url.hostname));
  if (exposed) throw invalid("token", `is never sent unencrypted beyond loopback, as to ${exposed.host}; add tls`);
  return `Bearer ${token}`;
}

/** Looks no name up, since the answer could differ by the time of the connection. */
function isLoopback(host: string): boolean {
  return host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
}
