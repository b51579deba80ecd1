// state.js holds what is on screen; draft.js and fitting.js change it; each step draws its part.

import { offerColumnStep } from "./column-step.js";
import { byId, say, show } from "./dom.js";
import { offerFileStep } from "./file-step.js";
import { followAddress } from "./fitting.js";
import { offerKey } from "./key.js";
import { offerLists, refreshLists } from "./lists.js";
import { offerPreview } from "./preview.js";
import { offerResultStep } from "./result-step.js";
import { offerSpotCheck } from "./spot-check.js";
import { state, update, watch } from "./state.js";

function drawProblem(problem, isOffline) {
  show("problem", problem || isOffline);
  say("problem-text", problem?.message ?? "The service is not answering. Still trying…");
  show("retry", problem?.retry);
  show("dismiss", problem);
}

function load() {
  refreshLists();
  if (location.hash && !state.result) followAddress();
}

watch(({ problem, isOffline }) => [problem, isOffline], drawProblem);
byId("retry").onclick = () => state.problem.retry();
byId("dismiss").onclick = () => update({ problem: null });
offerKey(load);
offerFileStep();
offerColumnStep();
offerResultStep();
offerPreview();
offerSpotCheck();
offerLists();
window.onhashchange = followAddress;
load();
