// Small helpers. Text only ever enters the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export const show = (id, isShown) => (byId(id).hidden = !isShown);

/** Sets an element's text, and hides it if there is none. */
export function say(id, text) {
  byId(id).textContent = text || "";
  show(id, text);
}

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const cell = (content, className = "") => element("td", { className }, content);

/** Replaces an element's children. The focus passes to the new one of the same id. */
export function fill(id, children) {
  const focused = byId(id).contains(document.activeElement) && document.activeElement.id;
  byId(id).replaceChildren(...children);
  if (focused) byId(focused)?.focus();
}

export function onSubmit(id, handler) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    handler();
  };
}

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const when = (time) =>
  time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "–";

/** A reply's content, under the name that the service gave it. */
export async function fileIn(reply) {
  const header = reply.headers.get("Content-Disposition");
  const [, plain, exact] = header.match(/filename="(.*?)"(?:; filename\*=UTF-8''(.*))?/);
  return new File([await reply.blob()], exact ? decodeURIComponent(exact) : plain);
}

export function save(file) {
  const href = URL.createObjectURL(file);
  element("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
