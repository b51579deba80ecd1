// The public API, with the key if the service wants one.

import { byId } from "./dom.js";

let asking = null;

/** Resolves to whether a key was given. Requests that fail together share one dialog. */
function askForKey() {
  const dialog = byId("key-dialog");
  asking ??= new Promise((resolve) => {
    byId("key-hint").textContent = sessionStorage.apiKey
      ? "That key was not accepted. Try another."
      : "Ask whoever runs it. The key is kept until you close this tab.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.apiKey = byId("key").value.trim();
      byId("key").value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

/** The reply to a request under /v1. Throws the problem document's detail if it is refused. */
export async function request(path, options = {}) {
  const key = sessionStorage.apiKey;
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The service is not answering, or the file has changed since it was chosen.");
  });
  if (reply.status === 401 && (key !== sessionStorage.apiKey || (await askForKey()))) {
    return request(path, options);
  }
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service answered ${reply.status}.`);
}

export const read = async (path, options) => (await request(path, options)).json();

export function post(path, document) {
  const headers = { "Content-Type": "application/json" };
  return read(path, { method: "POST", headers, body: JSON.stringify(document) });
}
