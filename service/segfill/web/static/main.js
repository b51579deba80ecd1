// The address names the fit on show, so a reload or a shared link returns to it.

import { action } from "./dom.js";
import { showFit } from "./fit.js";
import { showLists } from "./lists.js";
import { offerUpload } from "./upload.js";

const fitInAddress = () => location.hash.match(/^#fit=(\w+)$/)?.[1] ?? null;
const showAddress = () => showFit(fitInAddress(), showLists);

offerUpload();
window.onhashchange = action(showAddress);
action(() => Promise.all([showLists(), showAddress()]))();
