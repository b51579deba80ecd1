// Starts fits, and keeps the one that the address names on screen: #fit=ID or #model=NAME.

import { creation, poll, query, read, request } from "./api.js";
import { fileIn } from "./dom.js";
import { gapsLeft, keep, readLabels, uploadOf } from "./draft.js";
import { refreshLists } from "./lists.js";
import { FIT_TASKS, NO_DRAFT, NO_FIT, NO_SPEC, isUnfinished, state, update } from "./state.js";
import { pause, run, settled, stop } from "./tasks.js";

const POLL_MILLISECONDS = 400;

let started = null; // The last fit that this page asked for, and its file.
let setAside = null; // The draft that was on screen before a fit's took its place.

const address = () => query(location.hash.slice(1));

/** Fits the choices on screen, once the file has been read the way that they say. */
export function fillGaps({ evenIfNone = false } = {}) {
  run("submit", async (signal) => {
    const isRead = await settled("reading", "labels");
    if (!isRead || signal.aborted || !state.spec.segment) return;
    if (evenIfNone || !state.labels || gapsLeft(state)) startFit(sendable(state.spec));
  });
}

/** Fits the dataset on screen, in place of any fit of the same file that this page left running. */
export function startFit(wanted) {
  const { dataset, upload } = state;
  const file = upload?.file ?? dataset.id;
  const send = creation("fits", { dataset_id: dataset.id, spec: wanted });
  keep(dataset);
  run("submit", async (signal) => {
    if (started?.file === file) await cancel(started.id);
    const { id } = await send(); // Never aborted, or the fit would run on unseen.
    started = { id, file };
    if (signal.aborted) await cancel(id);
    else location.hash = query({ fit: id });
  });
}

function sendable({ exclude, ...spec }) {
  const id_column = spec.id_column === spec.segment ? null : spec.id_column;
  const others = exclude.filter((name) => name !== spec.segment);
  return { ...spec, id_column, ...(spec.kind === "segment" && { exclude: others }) };
}

/** A fit that has ended, or is gone, needs no cancelling. */
export const cancel = (id) =>
  request(`fits/${id}/cancel`, { method: "POST" }).catch((error) => {
    if (!error.isRefusal) throw error;
  });

export function followAddress() {
  const [fitId, name] = [address().get("fit"), address().get("model")];
  const { upload, dataset, gaps, spec } = state;
  const wasDraft = !state.fit && !state.model && !state.busy.has("fit");
  stop(...FIT_TASKS);
  update({ ...NO_FIT, outdated: null });
  if (fitId || name) {
    stop("reading");
    if (wasDraft) setAside = { upload: uploadOf(dataset) ?? upload, dataset, gaps, spec };
    run("fit", (signal) => showFit(fitId, name, signal), followAddress);
  } else if (setAside) {
    update(setAside);
    readLabels();
  }
}

async function showFit(fitId, name, signal) {
  const model = name && (await poll(`models/${encodeURIComponent(name)}`, signal));
  if (model && !model.current_fit_id) throw new Error(`The model ${name} has no fit yet.`);
  const path = `fits/${encodeURIComponent(model ? model.current_fit_id : fitId)}`;
  let fit = await poll(path, signal);
  update({ ...(await draftOf(fit, signal)), model, fit });
  readLabels();
  refreshLists();
  while (isUnfinished(fit)) {
    await pause(POLL_MILLISECONDS, signal);
    update({ fit: (fit = await poll(path, signal)) });
  }
  if (fit.status !== "succeeded") return;
  const [report, advice] = await Promise.all([
    request(`${path}/report`, { signal }).then(fileIn),
    "segment" in fit.spec ? read(`${path}/advice`, { signal }) : null,
  ]);
  const result = { report, html: await report.text(), advice };
  signal.throwIfAborted();
  update({ result, choice: advice?.choices.find((choice) => choice.recommended) ?? null });
}

async function draftOf({ dataset_id, spec }, signal) {
  const isOnScreen = state.dataset?.id === dataset_id;
  const [dataset, gaps] = await Promise.all([
    read(`datasets/${dataset_id}`, { signal }),
    isOnScreen ? state.gaps : read(`datasets/${dataset_id}/gaps`, { signal }),
  ]);
  const choices = "segment" in spec ? { exclude: [], ...spec } : NO_SPEC;
  return { ...NO_DRAFT, upload: uploadOf(dataset), dataset, gaps, spec: choices };
}
