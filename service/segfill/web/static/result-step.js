// Step 3: a fit's progress, its answer, its filled file and its report.

import { query, request } from "./api.js";
import { byId, count, counted, fileIn, onSubmit, save, say, show, when } from "./dom.js";
import { cancel } from "./fitting.js";
import { isUnfinished, state, update, watch } from "./state.js";
import { run } from "./tasks.js";

function stageOf({ fit, result, busy }) {
  if (busy.has("submit")) return "starting";
  if (!busy.has("fit") || result) return null;
  if (!isUnfinished(fit)) return fit ? "drawing the report" : "opening";
  return fit.stage || (fit.status === "queued" ? "waiting for a worker" : "starting");
}

function drawProgress(stage, fit) {
  const wasHidden = byId("running").hidden;
  show("running", stage);
  if (!stage) return;
  say("stage", `${stage[0].toUpperCase()}${stage.slice(1)}…`);
  if (isUnfinished(fit) && fit.progress) byId("progress").value = fit.progress;
  else byId("progress").removeAttribute("value"); // Shows that something is going on.
  show("cancel", isUnfinished(fit));
  if (wasHidden) byId("running-heading").focus();
}

function drawEnding(fit, outdated) {
  const endings = { failed: `The fit failed. ${fit?.error?.detail}`, cancelled: "The fit was cancelled." };
  say("ending", endings[fit?.status]);
  show("outdated", outdated);
  byId("outdated-link").href = outdated ?? "";
}

/** Whatever makes this result other than the newest word on the dataset. */
function caveats({ fit, model, dataset }) {
  const isBehind = fit.dataset_version < dataset.version;
  const refit = model?.last_refit;
  return [
    fit.review?.promoted === false && !model && `This refit was held back. ${fit.review.reason}`,
    refit?.outcome === "held_back" && `The latest refit was held back. ${refit.reason}`,
    refit?.outcome === "failed" && `The latest refit failed. ${refit.reason}`,
    isBehind && "The figures describe the table as it was fitted, and it has changed since.",
    isBehind && model && "The download is the model's latest table.",
  ].filter(Boolean);
}

function drawResult(result) {
  show("result", result);
  if (!result) return;
  const { fit, model, dataset } = state;
  const subject = [model && `Model ${model.name}`, fit.spec.segment, dataset.name, when(fit.finished_at)];
  say("subject", subject.filter(Boolean).join(" · "));
  say("caveats", caveats(state).join(" "));
  drawAdvice(result.advice);
  const extension = dataset.sheets.length ? "xlsx" : dataset.name?.split(".").pop().toLowerCase();
  const formats = [...byId("format").options].map((option) => option.value);
  byId("format").value = formats.includes(extension) ? extension : "csv";
  say("download-notes", "");
  drawReport(result.html);
  byId("result-heading").focus();
}

function drawAdvice(advice) {
  show("advice", advice);
  show("reasons-field", advice?.gaps);
  show("precision-field", advice?.choices.length > 1);
  if (!advice) return;
  byId("advice").className = `advice ${advice.trust}`;
  say("answer", advice.answer);
  say("reason", advice.reason);
  say("next-step", advice.next_step);
  byId("precision").max = advice.choices.length - 1;
}

function promiseOf({ rows, percent_right }, gaps) {
  if (!rows) return "Fills no gap, and puts the best guess for each in a column of its own.";
  const promise = percent_right
    ? `at least ${percent_right}% of those should be right`
    : "nothing can be promised about how many are right";
  const rest = rows < gaps ? ` For the other ${count(gaps - rows)}, the best guess is only suggested.` : "";
  return `Fills ${count(rows)} of ${counted(gaps, "gap")}, and ${promise}.${rest}`;
}

function drawChoice(advice, choice) {
  const other = advice ? "Your table, with its labels as they are." : "Your table, with the estimates added.";
  const text = choice ? promiseOf(choice, advice.gaps) : other;
  byId("promise").value = byId("precision").ariaValueText = text;
  if (choice) byId("precision").value = advice.choices.indexOf(choice);
}

/** In a new frame each time, since loading into an old one would add a step to the history. */
function drawReport(html) {
  const frame = Object.assign(byId("report").cloneNode(), { srcdoc: html });
  frame.onload = () => {
    const { body } = frame.contentDocument;
    const fitToContent = () => (frame.height = body.offsetHeight + 1);
    new ResizeObserver(fitToContent).observe(body);
    fitToContent();
  };
  byId("report").replaceWith(frame);
}

function download() {
  const { fit, model, choice, result } = state;
  const parameters = query({ format: byId("format").value });
  if (choice) parameters.set("min_confidence", choice.min_confidence);
  if (choice && byId("reasons").checked) parameters.set("reasons", true);
  // A model's table may have rows that the promise has yet to be checked against.
  if (model && choice?.percent_right) parameters.set("min_precision", choice.percent_right / 100);
  const path = model ? `models/${encodeURIComponent(model.name)}` : `fits/${fit.id}`;
  run("download", async (signal) => {
    const reply = await request(`${path}/filled?${parameters}`, { signal });
    save(await fileIn(reply));
    const notes = JSON.parse(reply.headers.get("Segfill-Notes") ?? "[]");
    if (state.result === result) say("download-notes", notes.join(" "));
  });
}

export function offerResultStep() {
  watch((now) => [stageOf(now), now.fit], drawProgress);
  watch(({ fit, outdated }) => [fit, outdated], drawEnding);
  watch(({ result }) => [result], drawResult);
  watch(({ result, choice }) => [result?.advice, choice], drawChoice);
  watch(
    ({ busy }) => [busy.has("download")],
    (isHeld) => (byId("take").ariaDisabled = String(isHeld)),
  );
  byId("cancel").onclick = () => run("cancel", () => cancel(state.fit.id));
  byId("precision").oninput = ({ target }) => update({ choice: state.result.advice.choices[target.value] });
  byId("save-report").onclick = () => save(state.result.report);
  onSubmit("download", () => state.busy.has("download") || download());
}
