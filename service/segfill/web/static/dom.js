// Small helpers. Text only ever enters the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const count = (number) => number.toLocaleString("en");

/** An event handler that shows its failure on the page, and holds its button down meanwhile. */
export function action(work) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    const button = event?.submitter ?? {};
    byId("problem").hidden = true;
    button.disabled = true;
    try {
      await work(event);
    } catch (error) {
      Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    } finally {
      button.disabled = false;
    }
  };
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
