// The rows that would be filled, with their reasons.

import { query, read } from "./api.js";
import { byId, cell, count, counted, element, fill, say, show } from "./dom.js";
import { state, update, watch } from "./state.js";
import { pause, run } from "./tasks.js";

const PAGE_SIZE = 10;
const TYPING_MILLISECONDS = 250;
const CELLS_SHOWN = 2;

/** The first page of a search, or the page after the `earlier` ones. */
function load(search, earlier, delay = 0) {
  run("preview", async (signal) => {
    await pause(delay, signal);
    const parameters = query({ search, limit: PAGE_SIZE, ...(earlier && { cursor: earlier.next }) });
    const page = await read(`fits/${state.fit.id}/guesses?${parameters}`, { signal });
    update({ preview: { ...page, search, items: [...(earlier?.items ?? []), ...page.items] } });
  });
}

function guessRow({ row, line, id, record, segment, sureness, reason }, choice) {
  const name = [id, line ? `line ${line}` : `record ${row + 1}`].filter(Boolean).join(", ");
  const cells = Object.values(record).filter((text) => text && text !== id);
  const brief = element("small", {}, cells.slice(0, CELLS_SHOWN).join(" · "));
  const fate = element("small", {}, sureness >= choice.min_confidence ? "Filled" : "Only suggested");
  const label = element("td", {}, segment, fate);
  return element("tr", {}, element("th", { scope: "row" }, name, brief), label, cell(reason, "wide"));
}

function draw(preview, choice) {
  if (!preview) return;
  const { items, total, next } = preview;
  say("matches", total ? `${count(items.length)} of ${counted(total, "row")}.` : "No row matches.");
  fill("guesses", items.map((guess) => guessRow(guess, choice)));
  show("more-guesses", next);
}

export function offerPreview() {
  watch(
    // It would give away the guesses that a spot check must not lean on.
    ({ preview, check }) => [Boolean(preview) && !check],
    (isShown) => show("preview", isShown),
  );
  watch(({ preview, choice }) => [preview, choice], draw);
  watch(
    ({ result }) => [result],
    (result) => {
      byId("search").value = "";
      if (result?.advice?.gaps) load("");
    },
  );
  byId("search").oninput = ({ target }) => load(target.value, null, TYPING_MILLISECONDS);
  byId("more-guesses").onclick = () => state.busy.has("preview") || load(state.preview.search, state.preview);
}
