// Steps 1 and 2: from a file to a queued fit.

import { post, read, request } from "./api.js";
import { action, byId, count, element } from "./dom.js";

const TYPES = ["number", "category", "date", "text"];

let file = null;
let dataset = null;
let isFitted = false;
let latestUpload = 0;
const types = new Map();
const excluded = new Set();

function readOptions() {
  const query = new URLSearchParams();
  for (const [name, text] of new FormData(byId("options"))) {
    const values = name === "missing" ? text.split(";").map((value) => value.trim()) : [text];
    for (const value of values.filter(Boolean)) query.append(name, value);
  }
  for (const [column, type] of types) query.append("types", `${column}:${type}`);
  return query;
}

async function upload() {
  const thisUpload = ++latestUpload;
  byId("file-name").textContent = `Reading ${file.name}…`;
  byId("reading").hidden = false;
  try {
    const found = await read(`datasets?${readOptions()}`, { method: "POST", body: file });
    if (thisUpload !== latestUpload) return;
    const unused = isFitted ? null : dataset;
    [dataset, isFitted] = [found, false];
    showDataset();
    if (unused) await request(`datasets/${unused.id}`, { method: "DELETE" });
  } finally {
    byId("file-name").textContent = file.name;
  }
}

function showDataset() {
  const { rows, columns, notes } = dataset;
  byId("shape").textContent = `${count(rows)} rows and ${count(columns.length)} columns.`;
  byId("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  byId("columns").replaceChildren(...columns.map(columnRow));
  const chosen = byId("segment").value;
  const choice = ({ name, missing }) =>
    new Option(`${name} (${count(missing)} missing)`, name, false, name === chosen);
  byId("segment").replaceChildren(new Option("Choose a column", ""), ...columns.map(choice));
  markLabelColumn();
  byId("dataset").hidden = false;
}

function markLabelColumn() {
  byId("columns").querySelectorAll("input").forEach((use, index) => {
    use.hidden = dataset.columns[index].name === byId("segment").value;
  });
}

function columnRow({ name, type, missing, distinct }, index) {
  const options = TYPES.map((other) => new Option(other, other, false, other === type));
  const picker = element("select", { id: `type-${index}`, ariaLabel: `Type of ${name}` }, ...options);
  picker.onchange = action(async () => {
    types.set(name, picker.value);
    await upload().catch((error) => {
      types.set(name, (picker.value = type));
      throw error;
    });
    byId(picker.id).focus();
  });
  const use = element("input", {
    type: "checkbox",
    ariaLabel: `Learn from ${name}`,
    checked: !excluded.has(name),
    onchange: () => (use.checked ? excluded.delete(name) : excluded.add(name)),
  });
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name),
    element("td", {}, picker),
    element("td", { className: "n" }, count(missing)),
    element("td", { className: "n optional" }, count(distinct)),
    element("td", { className: "n" }, use),
  );
}

/** Reads the file afresh, forgetting what was said about its columns. */
async function start() {
  types.clear();
  excluded.clear();
  byId("dataset").hidden = true;
  location.hash = "";
  await upload();
  byId("dataset-heading").focus();
}

async function choose(chosen) {
  if (!chosen) return;
  file = chosen;
  byId("options").reset();
  await start();
}

async function startFit() {
  const segment = byId("segment").value;
  const exclude = [...excluded].filter((name) => name !== segment);
  const spec = { kind: "segment", segment, exclude };
  const fit = await post("fits", { dataset_id: dataset.id, spec });
  isFitted = true;
  sessionStorage.setItem(fit.id, file.name);
  location.hash = `fit=${fit.id}`;
}

export function offerUpload() {
  byId("file").onchange = action((event) => choose(event.target.files[0]));
  byId("file").onclick = (event) => {
    event.target.value = ""; // Or choosing the same file again, once corrected, would do nothing.
  };
  byId("options").onsubmit = action(start);
  byId("segment").onchange = markLabelColumn;
  byId("start").onsubmit = action(startFit);

  // A file dropped anywhere counts, since the browser would otherwise leave the page for it.
  const highlight = (on) => byId("drop").classList.toggle("over", on);
  document.ondragover = (event) => {
    event.preventDefault();
    highlight(true);
  };
  document.ondragleave = () => highlight(false);
  document.ondrop = action((event) => {
    event.preventDefault();
    highlight(false);
    return choose(event.dataTransfer.files[0]);
  });
}
