// Earlier fits and named models.

import { poll, query } from "./api.js";
import { byId, cell, element, fill, show, when } from "./dom.js";
import { isUnfinished, state, update, watch } from "./state.js";
import { pause, run } from "./tasks.js";

const PAGE_SIZE = 10;
const POLL_MILLISECONDS = 2000;
const STATUSES = { queued: "Waiting", running: "Running", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" };
const OUTCOMES = { promoted: "In use", held_back: "Held back", failed: "Failed" };

const link = (kind, id, text) => element("a", { id: `${kind}-${id}`, href: `#${query({ [kind]: id })}` }, text);

function fitCells({ id, spec, model, dataset_name, created_at, status, review }) {
  const subject = spec.segment ?? `${spec.kind} fit`;
  const origin = model ?? dataset_name;
  const isHeldBack = status === "succeeded" && review?.promoted === false;
  const outcome = isHeldBack ? OUTCOMES.held_back : STATUSES[status];
  return [link("fit", id, origin ? `${subject}, in ${origin}` : subject), when(created_at), outcome];
}

const modelCells = ({ name, current_fit_id, fitted_at, next_run_at, last_refit }) => [
  current_fit_id ? link("model", name, name) : name,
  when(fitted_at),
  OUTCOMES[last_refit?.outcome] ?? "–",
  when(next_run_at),
];

const LISTS = { fits: fitCells, models: modelCells };

/** Reads a list from its top, so that nothing shows twice, and again while a fit in it goes on. */
function load(name, more = 0) {
  const limit = Math.max(state[name].items.length + more, PAGE_SIZE);
  run(name, async (signal) => {
    for (;;) {
      update({ [name]: await poll(`${name}?${query({ limit })}`, signal) });
      if (!state[name].items.some(isUnfinished)) return;
      await pause(POLL_MILLISECONDS, signal);
      load("models");
    }
  });
}

export const refreshLists = () => Object.keys(LISTS).forEach((name) => load(name));

export function offerLists() {
  for (const [name, cellsOf] of Object.entries(LISTS)) {
    const draw = ({ items, next }) => {
      fill(`${name}-rows`, items.map((item) => element("tr", {}, ...cellsOf(item).map((text) => cell(text)))));
      show(name, items.length);
      show(`more-${name}`, next);
    };
    watch((now) => [now[name]], draw);
    byId(`more-${name}`).onclick = () => load(name, PAGE_SIZE);
  }
}
