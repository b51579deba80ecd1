// A person labels random blank rows, one at a time, and sees what that lets us promise.

import { creation, post, read } from "./api.js";
import { byId, count, element, fill, onSubmit, say, show } from "./dom.js";
import { startFit } from "./fitting.js";
import { state, update, watch } from "./state.js";
import { run, stop } from "./tasks.js";

const ROWS = 100;
const FEWEST_ANSWERS = 30; // With fewer, a fit takes them as labels but rests no promise on them.

const rememberedAs = (fit) => `check-${fit.id}`;
const firstUnanswered = (items) => items.filter((item) => item.answered).length;

/** Goes on with the fit's check if this browser began one, so that no answer is asked twice. */
function open() {
  const { fit } = state;
  const create = creation(`fits/${fit.id}/spot-checks`, { rows: ROWS });
  const work = async (signal) => {
    const id = localStorage.getItem(rememberedAs(fit));
    const check = await (id ? read(`spot-checks/${id}`, { signal }) : create(signal));
    localStorage.setItem(rememberedAs(fit), check.id);
    update({ check: { ...check, at: firstUnanswered(check.items) } });
    byId("check-heading").focus();
  };
  run("check", work);
}

/** The next record appears only once this answer is stored, so none is lost or misplaced. */
function answer(label) {
  const { check, busy } = state;
  const item = check.items[check.at];
  if (!item || busy.has("check")) return;
  run("check", async (signal) => {
    const answers = [{ row: item.row, label }];
    const progress = await post(`spot-checks/${check.id}/answers`, { answers }, signal);
    const items = check.items.with(check.at, { ...item, answered: true, label });
    update({ check: { ...progress, items, at: check.at + 1 } });
  });
}

/** In an order that says nothing of which is the guess, so that no one key can wave it through. */
function suggestions({ row, top }) {
  const labels = top.map(({ segment }) => segment).sort();
  const turn = Math.floor(((row * 0.6180339887) % 1) * labels.length);
  return [...labels.slice(turn), ...labels.slice(0, turn)];
}

function drawRecord(item, segments) {
  const cells = Object.entries(item.record ?? { "This row": "is no longer in the table" });
  const pair = ([column, text]) => element("div", {}, element("dt", {}, column), element("dd", {}, text));
  fill("record", cells.filter(([, text]) => text?.trim()).map(pair));
  const button = (label, index) =>
    element(
      "button",
      { type: "button", id: `suggestion-${index + 1}`, className: "quiet", onclick: () => answer(label) },
      element("kbd", {}, index + 1),
      ` ${label}`,
    );
  fill("suggestions", suggestions(item).map(button));
  fill("segments", segments.map((segment) => new Option(segment)));
  byId("other").value = "";
  say("earlier-answer", item.answered && `You answered: ${item.label ?? "cannot tell"}.`);
}

function drawEvidence({ rows, answered, cannot_tell, agreement, new_segments }) {
  const [lower, upper] = [Math.floor(100 * agreement.lower), Math.ceil(100 * agreement.upper)];
  const needed = Math.min(FEWEST_ANSWERS, rows) - answered;
  Object.assign(byId("band").style, { left: `${lower}%`, right: `${100 - upper}%` });
  const range = `So far, between ${lower}% and ${upper}% of all the guesses should be right.`;
  say("evidence", answered + cannot_tell ? range : "Each answer narrows down how many of the guesses are right.");
  say("answers-needed", needed > 0 && `${count(needed)} more before a promise can rest on your answers.`);
  say("new-labels", new_segments.length && `New labels, so check their spelling: ${new_segments.join(", ")}.`);
  show("use-answers", answered);
  byId("use-answers").className = needed > 0 ? "quiet" : "";
}

function draw(check, advice) {
  show("check", check);
  show("start-check", advice?.gaps && !check);
  if (!check) return;
  const item = check.items[check.at];
  say("position", item ? `Record ${check.at + 1} of ${check.rows}. What is its ${check.column}?` : "That was the last record.");
  show("question", item);
  show("previous", check.at);
  if (item) drawRecord(item, check.segments);
  drawEvidence(check);
}

function move(check) {
  stop("check");
  update({ check });
  byId(check ? "check-heading" : "start-check").focus();
}

function onKey({ key, repeat, target, ctrlKey, metaKey, altKey }) {
  if (repeat || ctrlKey || metaKey || altKey || target.tagName === "INPUT") return;
  byId(key === "0" ? "cannot-tell" : `suggestion-${key}`)?.click();
}

export function offerSpotCheck() {
  watch(({ check, result }) => [check, result?.advice], draw);
  byId("start-check").onclick = () => state.busy.has("check") || open();
  byId("check").onkeydown = onKey;
  byId("cannot-tell").onclick = () => answer(null);
  onSubmit("question", () => {
    answer(byId("other").value.trim() || null);
    byId("check-heading").focus();
  });
  byId("previous").onclick = () => state.busy.has("check") || move({ ...state.check, at: state.check.at - 1 });
  byId("close-check").onclick = () => move(null);
  byId("use-answers").onclick = () => state.busy.has("check") || state.busy.has("submit") || startFit(state.fit.spec);
}
