// The public API, with the key if the service wants one.

import { askForKey } from "./key.js";
import { update } from "./state.js";
import { pause } from "./tasks.js";

const BUSY_RETRIES = 5;
const NO_ANSWER = "The service is not answering, or the file has changed since it was chosen.";

/** The reply to a request under /v1. Throws the problem document's detail if there is none. */
export async function request(path, options = {}, retries = BUSY_RETRIES) {
  const key = sessionStorage.apiKey;
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(`v1/${path}`, { ...options, headers }).catch(() => null);
  options.signal?.throwIfAborted();
  if (!reply) throw Object.assign(new Error(NO_ANSWER), { isPassing: true });
  if (reply.ok) return reply;
  const { status } = reply;
  if (status === 401 && (key !== sessionStorage.apiKey || (await askForKey(Boolean(key))))) {
    return request(path, options);
  }
  if (status === 503 && reply.headers.has("Retry-After") && retries) {
    await pause(1000 * reply.headers.get("Retry-After"), options.signal);
    return request(path, options, retries - 1);
  }
  const { detail = `The service answered ${status}.` } = await reply.json().catch(() => ({}));
  const isRefusal = [400, 404, 409, 413, 422].includes(status);
  throw Object.assign(new Error(detail), { status, isRefusal, isPassing: status >= 500 });
}

export async function read(path, options = {}) {
  const document = await (await request(path, options)).json();
  options.signal?.throwIfAborted();
  return document;
}

/** For what is watched: it goes on asking through any failure that may pass. */
export async function poll(path, signal) {
  try {
    for (let milliseconds = 500; ; milliseconds = Math.min(2 * milliseconds, 8000)) {
      try {
        return await read(path, { signal });
      } catch (error) {
        if (!error.isPassing) throw error;
        update({ isOffline: true });
        await pause(milliseconds, signal);
      }
    }
  } finally {
    update({ isOffline: false });
  }
}

/** A request that creates one thing, however often it has to be sent. */
export function creation(path, document) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return (signal) => post(path, document, signal, { "Idempotency-Key": key });
}

export function post(path, document, signal, more) {
  const headers = { "Content-Type": "application/json", ...more };
  return read(path, { method: "POST", headers, body: JSON.stringify(document), signal });
}

export const query = (parameters) => new URLSearchParams(parameters);
