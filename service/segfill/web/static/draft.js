// Changes to the file, its reading and the spec. Each takes the fit that it outdates off the screen.

import { query, read, request } from "./api.js";
import { FIT_TASKS, NO_DRAFT, NO_FIT, NO_SPEC, state, update } from "./state.js";
import { run, stop } from "./tasks.js";

/** For each dataset that this page made, how; and whether a fit may have come to need it. */
const uploads = new Map();

export const uploadOf = (dataset) => uploads.get(dataset?.id)?.upload ?? null;

export function keep(dataset) {
  if (uploads.has(dataset.id)) uploads.get(dataset.id).isNeeded = true;
}

function discard(dataset) {
  if (uploads.get(dataset?.id)?.isNeeded !== false) return;
  uploads.delete(dataset.id);
  request(`datasets/${dataset.id}`, { method: "DELETE" }).catch(() => {}); // It is only clutter.
}

function change(changes) {
  stop(...FIT_TASKS);
  const outdated = location.hash || state.outdated;
  if (location.hash) history.pushState(null, "", location.pathname);
  update({ ...NO_FIT, outdated, ...changes });
}

export function chooseFile(file) {
  stop("labels");
  discard(state.dataset);
  change({ ...NO_DRAFT, outdated: null });
  return readAs({ file, options: {}, types: {} });
}

/** Uploads the file. If that fails, the dataset on screen stays, with the options that made it. */
export function readAs(upload) {
  change({ upload });
  const work = async (signal) => {
    try {
      const dataset = await send(upload);
      const gaps = await read(`datasets/${dataset.id}/gaps`, { signal }).catch((error) => {
        discard(dataset);
        throw error;
      });
      discard(state.dataset);
      update({ dataset, gaps, spec: carriedOver(state.spec, dataset, gaps) });
      readLabels();
    } catch (error) {
      if (!signal.aborted) update({ upload: uploadOf(state.dataset) ?? upload });
      throw error;
    }
  };
  return run("reading", work, () => readAs(upload));
}

/** Never aborted, since a dataset whose reply is lost cannot be discarded. */
async function send(upload) {
  const { file, options, types } = upload;
  const parameters = query({ name: file.name });
  for (const [name, text] of Object.entries(options)) {
    const values = name === "missing" ? text.split(";").map((value) => value.trim()) : [text];
    for (const value of values.filter(Boolean)) parameters.append(name, value);
  }
  for (const [column, type] of Object.entries(types)) parameters.append("types", `${column}:${type}`);
  const dataset = await read(`datasets?${parameters}`, { method: "POST", body: file });
  uploads.set(dataset.id, { upload, isNeeded: false });
  return dataset;
}

/** The choices, as far as the new reading still has their columns. */
function carriedOver(spec, { columns }, { id_columns }) {
  const has = (name) => columns.some((column) => column.name === name);
  const keepsId = spec.id_column === null || id_columns.includes(spec.id_column);
  return {
    ...(has(spec.segment) ? spec : NO_SPEC),
    exclude: spec.exclude.filter(has),
    id_column: keepsId ? spec.id_column : id_columns[0],
  };
}

export const changeSpec = (changes) => change({ spec: { ...state.spec, ...changes } });

export function chooseColumn(segment) {
  const { exclude, id_column } = state.spec;
  change({ spec: { ...NO_SPEC, segment, exclude, id_column } });
  readLabels();
}

export function readLabels() {
  const { dataset, spec } = state;
  stop("labels");
  update({ labels: null });
  if (!dataset || !spec.segment) return;
  run("labels", async (signal) => {
    const path = `datasets/${dataset.id}/labels?${query({ column: spec.segment })}`;
    update({ labels: await read(path, { signal }) });
  });
}

export function gapsLeft({ labels, spec }) {
  const kept = labels.placeholders.filter(({ label }) => spec.keep_labels.includes(label));
  return kept.reduce((gaps, { rows }) => gaps - rows, labels.gaps);
}
