// Calls to the JSON API. A client certificate needs nothing here: the browser presents it.

const tokenKey = "berth.token";
const timeoutMs = 20_000;

export class CallError extends Error {
  /** @param {number} status HTTP's, or 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Session storage ends with the tab. If the browser forbids it, a token lasts until the page is reloaded. */
const storage = (() => {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
})();

let token = storage?.getItem(tokenKey) ?? "";

export const hasToken = () => token !== "";

/** @param {string} value empty to forget it */
export function setToken(value) {
  token = value;
  if (value) storage?.setItem(tokenKey, value);
  else storage?.removeItem(tokenKey);
}

/**
 * @template {keyof Replies} Method
 * @param {Method} method @param {object} request @param {AbortSignal} signal
 * @returns {Promise<Replies[Method]>}
 */
export async function call(method, request, signal) {
  const response = await fetch(`v1/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(request),
    signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
  }).catch(() => {
    throw new CallError(0, "the server does not answer");
  });
  const reply = await response.json().catch(() => undefined);
  if (response.ok && reply) return reply;
  throw new CallError(response.status, reply?.error?.message ?? `the answer (HTTP ${response.status}) is not berth's`);
}
