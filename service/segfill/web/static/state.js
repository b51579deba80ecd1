// All that is on screen. Modules change it with `update`, and draw it with `watch`.

export const NO_SPEC = { kind: "segment", segment: "", exclude: [], keep_labels: [], label_map: {} };

/** A file, how it was read and what is wanted of it: steps 1 and 2. */
export const NO_DRAFT = {
  upload: null, // The file with its reading options, unless the dataset was uploaded elsewhere.
  dataset: null,
  gaps: null,
  spec: NO_SPEC,
  labels: null, // Of the spec's column.
};

/** Step 3. A fit is only ever on screen together with its own dataset and spec. */
export const NO_FIT = { model: null, fit: null, result: null, choice: null, preview: null, check: null };
export const FIT_TASKS = ["submit", "fit", "cancel", "preview", "check"];

export const state = {
  ...NO_DRAFT,
  ...NO_FIT,
  outdated: null, // The address of the fit that a changed choice took off the screen.
  fits: { items: [], next: null },
  models: { items: [], next: null },
  busy: new Set(), // The names of the tasks that are under way.
  problem: null,
  isOffline: false,
  needsKey: Boolean(sessionStorage.apiKey),
};

export const isUnfinished = (fit) => ["queued", "running"].includes(fit?.status);

const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher();
}

/** Calls `draw` with the values that `select` picks, now and whenever one of them changes. */
export function watch(select, draw) {
  let drawn = null;
  const watcher = () => {
    const values = select(state);
    if (drawn?.every((value, index) => value === values[index])) return;
    drawn = values;
    draw(...values);
  };
  watchers.push(watcher);
  watcher();
}
