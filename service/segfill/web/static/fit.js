// Step 3: a fit's progress, its report and its filled file.

import { read, request } from "./api.js";
import { action, byId, count, save } from "./dom.js";

const POLL_MILLISECONDS = 300;

let shownId = null;

/** Follows a fit until it ends or another is shown. Null shows none. */
export async function showFit(id, onChange) {
  shownId = id;
  byId("result").hidden = true;
  byId("running").hidden = !id;
  if (!id) return;
  byId("running-heading").focus();
  byId("cancel").onclick = action(() => request(`fits/${id}/cancel`, { method: "POST" }));
  try {
    const fit = await follow(id);
    await onChange();
    if (shownId !== id) return;
    if (fit.status !== "succeeded") throw new Error(fit.error?.detail ?? "The fit was cancelled.");
    showProgress("Drawing the report", 1);
    await showResult(fit);
  } finally {
    if (shownId === id) byId("running").hidden = true;
  }
}

function showProgress(stage, share) {
  byId("stage").textContent = `${stage[0].toUpperCase()}${stage.slice(1)}…`;
  if (share) byId("progress").value = share;
  else byId("progress").removeAttribute("value"); // Shows that something is going on.
  byId("cancel").hidden = share === 1;
}

async function follow(id) {
  for (;;) {
    const fit = await read(`fits/${id}`);
    if (shownId !== id || !["queued", "running"].includes(fit.status)) return fit;
    showProgress(fit.stage || (fit.status === "queued" ? "Waiting for a worker" : "Starting"), fit.progress);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

async function showResult({ id, spec }) {
  const [report, evaluation] = await Promise.all([
    request(`fits/${id}/report`).then((reply) => reply.text()),
    "segment" in spec ? read(`fits/${id}/evaluation`) : null,
  ]);
  if (shownId !== id) return;
  const [, stem, extension] = (sessionStorage.getItem(id) ?? "table").match(/^(.+?)(?:\.(\w+))?$/s);
  const formats = [...byId("format").options].map((option) => option.value);
  byId("format").value = formats.find((format) => format === extension?.toLowerCase()) ?? "csv";
  const chosenPoint = offerPrecisions(evaluation?.trade_off ?? []);

  byId("download").onsubmit = action(async () => {
    const format = byId("format").value;
    const query = new URLSearchParams({ format });
    if (chosenPoint()) query.set("min_confidence", chosenPoint().threshold);
    const reply = await request(`fits/${id}/filled?${query}`);
    save(await reply.blob(), `${stem}-filled.${format}`);
  });
  byId("save-report").onclick = () =>
    save(new Blob([report], { type: "text/html" }), `${stem}-report.html`);
  showReport(report);
  byId("running").hidden = true;
  byId("result").hidden = false;
  byId("result-heading").focus();
}

/** Puts the trade-off's points on the slider, and returns a function that gives the chosen one. */
function offerPrecisions(tradeOff) {
  const percent = (point) => Math.floor(100 * (point.precision_lower ?? 0));
  // At first, a label is written only where it is more likely right than wrong.
  const likely = tradeOff.find((point) => point.threshold >= 0.5 && tradeOff[0].rows_filled > 0);
  const points = [];
  for (const point of tradeOff) {
    const isSurer = points.length === 0 || percent(point) > percent(points.at(-1));
    if (point === likely || (isSurer && point.rows_filled > 0)) points.push(point);
  }
  const start = points.indexOf(likely);
  const slider = Object.assign(byId("precision"), { max: points.length - 1, value: start });
  const chosen = () => points[slider.value];
  slider.oninput = () => {
    const point = chosen();
    let text = tradeOff.length ? "No label is missing." : "Your table, with the estimates added.";
    if (point) {
      text = `Fills ${count(point.rows_filled)} of ${count(points[0].rows_filled)} gaps`;
      text += percent(point)
        ? `, and at least ${percent(point)}% of those should be right.`
        : ", but too few rows are labelled to promise any precision.";
      const left = points[0].rows_filled - point.rows_filled;
      if (left) text += ` For the other ${count(left)}, the best guess is only suggested.`;
    }
    byId("promise").value = slider.ariaValueText = text;
  };
  slider.oninput();
  byId("precision-field").hidden = points.length < 2;
  return chosen;
}

function showReport(html) {
  const frame = byId("report");
  frame.onload = () => {
    const { body } = frame.contentDocument;
    const fitToContent = () => (frame.height = body.offsetHeight + 1);
    new ResizeObserver(fitToContent).observe(body);
    fitToContent();
    byId("result").scrollIntoView();
  };
  frame.srcdoc = html;
}
