// Step 1: the file, and how to read it.

import { byId, element, fill, show } from "./dom.js";
import { chooseFile, readAs } from "./draft.js";
import { state, watch } from "./state.js";

const OTHER_COLUMNS = ["sheet", "header_line", "separator", "charset"];

function drawName(upload, dataset, isReading) {
  const name = upload?.file.name ?? (dataset && (dataset.name ?? "A table with no name"));
  byId("file-name").textContent = isReading
    ? `Reading ${name}…`
    : (name ?? "Drop a file here, or browse");
}

function drawOptions(upload, dataset) {
  const sheets = dataset?.sheets ?? [];
  show("options", upload);
  show("sheet-field", sheets.length > 1);
  fill("sheet", [new Option("Automatic", ""), ...sheets.map((name) => element("option", { value: name }, name))]);
  drawOptionValues(upload);
}

function drawOptionValues(upload) {
  for (const field of byId("options").elements) {
    const isBeingTyped = field === document.activeElement && field.tagName === "INPUT";
    if (!isBeingTyped) field.value = upload?.options[field.name] ?? "";
  }
}

function changeOption({ target: { name, value } }) {
  const { file, options, types } = state.upload;
  readAs({ file, options: { ...options, [name]: value }, types: OTHER_COLUMNS.includes(name) ? {} : types });
}

async function choose(file) {
  if (file && (await chooseFile(file))) byId("dataset-heading").focus();
}

export function offerFileStep() {
  watch(({ upload, dataset, busy }) => [upload, dataset, busy.has("reading")], drawName);
  watch(({ upload, dataset }) => [upload, dataset], drawOptions);
  byId("file").onchange = ({ target }) => {
    choose(target.files[0]);
    target.value = ""; // Or choosing the same file again, once corrected, would do nothing.
  };
  byId("options").onchange = changeOption;
  // A field that was refused while it had the focus goes back to what is in force.
  byId("options").addEventListener("focusout", () => drawOptionValues(state.upload));

  // A file dropped anywhere counts, since the browser would otherwise leave the page for it.
  const highlight = (on) => byId("drop").classList.toggle("over", on);
  document.ondragover = (event) => {
    event.preventDefault();
    highlight(true);
  };
  document.ondragleave = () => highlight(false);
  document.ondrop = (event) => {
    event.preventDefault();
    highlight(false);
    choose(event.dataTransfer.files[0]);
  };
}
