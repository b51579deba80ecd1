// Work that waits for the service. Each task has one run at a time, and a run that was replaced
// is aborted, so that a late reply never reaches the state.

import { state, update } from "./state.js";

const runs = new Map();

const publish = (changes) => update({ busy: new Set(runs.keys()), ...changes });

export function stop(...names) {
  for (const name of names) {
    runs.get(name)?.controller.abort();
    runs.delete(name);
  }
  publish(names.includes(state.problem?.task) && { problem: null });
}

/** Runs `work(signal)`. A failure is shown, with a way to try again. Resolves to its success. */
export function run(name, work, retry = () => run(name, work)) {
  stop(name);
  const controller = new AbortController();
  const { signal } = controller;
  const end = (problem) => {
    if (signal.aborted) return false;
    runs.delete(name);
    publish(problem && { problem });
    return !problem;
  };
  const done = Promise.resolve(signal)
    .then(work)
    .then(
      () => end(),
      (error) => end({ task: name, message: error.message, retry: !error.isRefusal && retry }),
    );
  runs.set(name, { controller, done });
  publish();
  return done;
}

/** Resolves once none of these is under way, to whether the last to end succeeded. */
export async function settled(...names) {
  let succeeded = true;
  for (let name; (name = names.find((name) => runs.has(name))); ) {
    succeeded = await runs.get(name).done;
  }
  return succeeded;
}

export function pause(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    setTimeout(() => (signal?.aborted ? reject(signal.reason) : resolve()), milliseconds);
  });
}
