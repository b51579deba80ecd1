// Step 2: the column to fill, what counts as a label in it, and what to learn from.

import { byId, cell, count, counted, element, fill, onSubmit, say, show } from "./dom.js";
import { changeSpec, chooseColumn, gapsLeft, readAs } from "./draft.js";
import { fillGaps } from "./fitting.js";
import { isUnfinished, state, watch } from "./state.js";

const TYPES = ["number", "category", "date", "text"];

const option = (text, value, chosen) => new Option(text, value, false, value === chosen);
const toggled = (items, item, isIn) => [...items.filter((other) => other !== item), ...(isIn ? [item] : [])];
const checkbox = (id, checked, onChange, more) =>
  element("input", { type: "checkbox", id, checked, onchange: ({ target }) => onChange(target.checked), ...more });

function drawDataset(dataset) {
  show("dataset", dataset);
  if (!dataset) return;
  say("shape", `${counted(dataset.rows, "row")} and ${counted(dataset.columns.length, "column")}.`);
  fill("notes", dataset.notes.map((note) => element("li", {}, note)));
}

function drawPickers(dataset, found, segment, idColumn) {
  if (!dataset) return;
  const column = ({ name }) => option(`${name} (${counted(found.gaps[name], "gap")})`, name, segment);
  fill("segment", [new Option("Choose a column", ""), ...dataset.columns.map(column)]);
  const ids = [...new Set([idColumn, ...found.id_columns])].filter(Boolean);
  fill("id-column", [...ids.map((name) => option(name, name, idColumn)), option("None", "", idColumn ?? "")]);
  show("id-field", ids.length);
}

function drawColumns(dataset, upload, { kind, segment, exclude, id_column }) {
  const row = ({ name, type, distinct }, index) => {
    const chosen = Object.hasOwn(upload?.types ?? {}, name) ? upload.types[name] : type;
    const picker = element(
      "select",
      {
        id: `type-${index}`,
        ariaLabel: `Type of ${name}`,
        disabled: !upload,
        onchange: () => readAs({ ...upload, types: { ...upload.types, [name]: picker.value } }),
      },
      ...TYPES.map((other) => option(other, other, chosen)),
    );
    const onChange = (isUsed) => changeSpec({ exclude: toggled(state.spec.exclude, name, !isUsed) });
    const use = checkbox(`use-${index}`, !exclude.includes(name), onChange, {
      ariaLabel: `Learn from ${name}`,
      hidden: kind !== "segment" || [segment, id_column].includes(name),
    });
    const heading = element("th", { scope: "row" }, name);
    return element("tr", {}, heading, cell(picker), cell(count(distinct), "n optional"), cell(use, "n"));
  };
  fill("columns", dataset?.columns.map(row) ?? []);
  show("no-file", !upload);
}

function drawLabels(labels, spec) {
  const question = (box, text) => element("li", {}, element("label", {}, box, text));
  const placeholder = ({ label, rows }, index) => {
    const onChange = (isGap) => changeSpec({ keep_labels: toggled(state.spec.keep_labels, label, !isGap) });
    const box = checkbox(`placeholder-${index}`, !spec.keep_labels.includes(label), onChange);
    return question(box, `Count “${label}” as a gap (${counted(rows, "row")})`);
  };
  const lookAlike = ({ label, rows, resembles }, index) => {
    const onChange = (isMerged) => {
      const { [label]: _, ...others } = state.spec.label_map;
      changeSpec({ label_map: isMerged ? { ...others, [label]: resembles } : others });
    };
    const box = checkbox(`look-alike-${index}`, Object.hasOwn(spec.label_map, label), onChange);
    return question(box, `Merge “${label}” into “${resembles}” (${counted(rows, "row")})`);
  };
  fill("labels", labels ? [...labels.placeholders.map(placeholder), ...labels.look_alikes.map(lookAlike)] : []);
  const gaps = labels && gapsLeft({ labels, spec });
  say("gaps", labels && (gaps ? `${counted(gaps, "gap")} to fill.` : `${labels.column} has no gaps to fill.`));
  show("check-labels", gaps === 0);
  show("fill", gaps !== 0);
}

const isFitting = ({ busy, fit }) => busy.has("submit") || isUnfinished(fit);

export function offerColumnStep() {
  watch(({ dataset }) => [dataset], drawDataset);
  watch(({ dataset, gaps, spec }) => [dataset, gaps, spec.segment, spec.id_column], drawPickers);
  watch(({ dataset, upload, spec }) => [dataset, upload, spec], drawColumns);
  watch(({ labels, spec }) => [labels, spec], drawLabels);
  watch(
    (now) => [isFitting(now)],
    (isHeld) => (byId("fill").ariaDisabled = byId("check-labels").ariaDisabled = String(isHeld)),
  );
  byId("segment").onchange = ({ target }) => chooseColumn(target.value);
  byId("id-column").onchange = ({ target }) => changeSpec({ id_column: target.value || null });
  byId("check-labels").onclick = () => isFitting(state) || fillGaps({ evenIfNone: true });
  onSubmit("start", () => isFitting(state) || fillGaps());
}
