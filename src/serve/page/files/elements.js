// Elements are made here, and strings only ever become text: nothing is parsed as HTML.

/** Children that are `false`, null or undefined are left out. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

export const code = (text) => element("code", {}, text);
export const quiet = (text) => element("span", { className: "quiet" }, text);
export const note = (text) => element("p", { className: "note" }, text);
export const row = (...children) => element("div", { className: "row" }, ...children);
export const stack = (...children) => element("div", { className: "stack" }, ...children);
export const columns = (...children) => element("div", { className: "columns" }, ...children);
export const button = (text, onclick) => element("button", { type: "button", onclick }, text);
export const problem = (text) => element("p", { className: "error", role: "alert" }, text);

export function field(label, control) {
  const caption = element("span", { className: "caption" }, label);
  return element("label", { className: "field" }, caption, control);
}

export function card(title, tools, ...children) {
  return element("section", { ariaLabel: title }, row(element("h2", {}, title), tools), ...children);
}

/** Each item has a `label`, a `share` of the full width, and a `text`. */
export function bars(title, items) {
  const rows = items.map(({ label, share, text }) => {
    const bar = element("span", { className: "bar" });
    bar.style.width = `${100 * share}%`;
    return element("li", {}, code(label), bar, element("span", {}, text));
  });
  return stack(element("p", { className: "caption" }, title), element("ol", { className: "bars" }, rows));
}

export const count = (number) => number.toLocaleString("en");
export const rounded = (number) => count(Number(number.toPrecision(3)));

export function duration(seconds) {
  if (seconds < 1e-3) return `${rounded(seconds * 1e6)} µs`;
  return seconds < 1 ? `${rounded(seconds * 1e3)} ms` : `${rounded(seconds)} s`;
}
