// Building pages. Everything goes in as a text node, so a user's text stays text.

export const ACTIVE = ["queued", "running", "waiting"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** Replaces an element's content only if it differs, so that focus and selection outlast polling. */
export function fill(element, ...children) {
  const fresh = h("div", {}, children);
  if (element.shown !== fresh.innerHTML) {
    element.shown = fresh.innerHTML;
    const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
    element.replaceChildren(...fresh.childNodes);
    if (focused) element.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus();
  }
}

const numeric = (text) => ({ numeric: text });
export const rate = (value) => numeric(value == null ? "–" : value.toFixed(3));
export const count = (value) => numeric(value == null ? "withheld" : value.toLocaleString("en"));
export const percent = (value) => numeric(value == null ? "–" : `${(100 * value).toFixed(1)}%`);
export const words = (name) => name.replaceAll("_", " ").replaceAll("+", " and ");
export const when = (moment) => new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const datasetName = (name, data) => (data.synthetic ? `${name} (generated)` : name);

export function table(header, rows) {
  const style = (k) => (rows.some((row) => row[k]?.numeric !== undefined) ? ".number" : "");
  const styles = header.map((_, k) => style(k));
  return h("div.scroll", { tabindex: rows.length > 14 && 0 },
    h("table", {},
      h("thead", {}, h("tr", {}, header.map((name, k) => h(`th${styles[k]}`, { scope: "col" }, name)))),
      h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, k) => h(`td${styles[k]}`, {}, cell?.numeric ?? cell)))))));
}

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const note = (...text) => h("p.muted", {}, text);
export const code = (text) => h("code", {}, text);
export const link = (path, text) => h("a", { href: `#/${path}` }, text);
export const notice = (tone, ...text) => h(`p.notice.${tone}`, { role: "status" }, text);

// A sign and a word, since colour alone would not do.
const SIGNS = {
  completed: ["✓", "good"], online: ["●", "good"], agrees: ["✓", "good"], running: ["▶", "good"],
  queued: ["…", "warn"], waiting: ["!", "warn"], cancelled: ["■", "muted"],
  failed: ["✕", "bad"], offline: ["○", "bad"], alarm: ["✕", "bad"],
};
export function status(name) {
  const [sign, tone] = SIGNS[name];
  return h(`span.status.${tone}`, {}, h("span", { "aria-hidden": "true" }, `${sign} `), name);
}

export const options = (choices) => Object.entries(choices).map(([value, text]) => h("option", { value }, text));
export const select = (choices, attributes = {}) => h("select", attributes, options(choices));

export const PAGE_SIZE = 50;
export function pager(path, page) {
  const [start, end] = [page.offset, page.offset + page.items.length];
  return page.total > PAGE_SIZE && h("p.row", {},
    h("span.muted", {}, `${start + 1}–${end} of ${page.total}`),
    start > 0 && link(`${path}?from=${Math.max(0, start - PAGE_SIZE)}`, "Previous"),
    end < page.total && link(`${path}?from=${end}`, "Next"));
}
