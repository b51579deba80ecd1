// The API key, which is kept until the tab is closed.

import { byId, show } from "./dom.js";
import { update, watch } from "./state.js";

let asking = null;

/** Resolves to whether a key was given. Requests that fail together share one dialog. */
export function askForKey(wasRefused) {
  const dialog = byId("key-dialog");
  asking ??= new Promise((resolve) => {
    byId("key-hint").textContent = wasRefused
      ? "That key was not accepted. Try another."
      : "Ask whoever runs the service. The key is kept until you close this tab.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.apiKey = byId("key").value.trim();
      byId("key").value = "";
      asking = null;
      update({ needsKey: true });
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

export function offerKey(onChange) {
  watch(
    ({ needsKey }) => [needsKey],
    (needsKey) => show("change-key", needsKey),
  );
  byId("change-key").onclick = async () => (await askForKey(false)) && onChange();
  byId("key-cancel").onclick = () => byId("key-dialog").close();
}
