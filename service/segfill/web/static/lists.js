// Earlier fits and named models.

import { read } from "./api.js";
import { action, byId, element } from "./dom.js";

const PAGE_SIZE = 10;

const when = (time) =>
  time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "–";
const linkTo = (fitId, text) => (fitId ? element("a", { href: `#fit=${fitId}` }, text) : text);

function fitCells({ id, spec, model, created_at, status }) {
  const subject = spec.segment ?? `${spec.kind} fit`;
  const origin = model ?? sessionStorage.getItem(id);
  return [linkTo(id, origin ? `${subject}, in ${origin}` : subject), when(created_at), status];
}

const modelCells = ({ name, current_fit_id, fitted_at, next_run_at }) => [
  linkTo(current_fit_id, name),
  when(fitted_at),
  when(next_run_at),
];

async function showPage(name, cellsOf, cursor) {
  const query = new URLSearchParams({ limit: PAGE_SIZE, ...(cursor && { cursor }) });
  const { items, next } = await read(`${name}?${query}`);
  const section = byId(name);
  const body = section.querySelector("tbody");
  const row = (item) => element("tr", {}, ...cellsOf(item).map((cell) => element("td", {}, cell)));
  body.replaceChildren(...(cursor ? body.children : []), ...items.map(row));
  const more = section.querySelector("button");
  more.parentElement.hidden = !next;
  more.onclick = action(() => showPage(name, cellsOf, next));
  section.hidden = body.children.length === 0;
}

export const showLists = () =>
  Promise.all([showPage("fits", fitCells), showPage("models", modelCells)]);
