// A model's graph: its picture, if the server can draw one, and how often it uses each operator.

import { bars, button, card, columns, count, element, note } from "./elements.js";
import { ask } from "./protocol.js";

const MOST_OPERATORS = 20;
const ZOOM_STEP = 1.5;

function operatorBars(operators) {
  const sorted = operators.toSorted((a, b) => b.count - a.count);
  const items = sorted.slice(0, MOST_OPERATORS).map((operator) => ({
    label: operator.name,
    share: operator.count / sorted[0].count,
    text: count(operator.count),
  }));
  const isWhole = items.length === sorted.length;
  return bars(isWhole ? "Operators" : `The commonest of ${sorted.length} operators`, items);
}

/** The picture is an image, in which nothing can run. */
export function graphCard(model) {
  const address = `page/models/${encodeURIComponent(model.name)}/graph`;
  const image = element("img", { alt: `The graph of ${model.name}` });
  const viewport = element(
    "div",
    { className: "viewport", tabIndex: 0, role: "group", ariaLabel: "The graph's picture" },
    note("Drawing…"),
  );

  function zoom(factor) {
    const middle = (viewport.scrollLeft + viewport.clientWidth / 2) * factor;
    const top = viewport.scrollTop * factor;
    image.width = Math.min(Math.max(image.width * factor, 40), 3 * image.naturalWidth);
    viewport.scrollTo(middle - viewport.clientWidth / 2, top);
  }
  const zooms = [button("Smaller", () => zoom(1 / ZOOM_STEP)), button("Larger", () => zoom(ZOOM_STEP))];
  for (const each of zooms) each.hidden = true;

  image.onload = () => {
    viewport.replaceChildren(image);
    const whole = (viewport.clientWidth - 48) / image.naturalWidth;
    image.width = image.naturalWidth * Math.min(Math.max(whole, 0.5), 0.8);
    viewport.scrollLeft = (viewport.scrollWidth - viewport.clientWidth) / 2;
    for (const each of zooms) each.hidden = false;
  };
  image.onerror = async () => {
    const reason = await ask(image.src).then(() => "it cannot be shown", (error) => error.message);
    viewport.replaceChildren(note(`There is no picture: ${reason}.`));
  };
  image.src = `${address}.svg?load=${model.loads}`;

  const source = element("a", { href: `${address}.dot`, download: "graph.dot" }, "Download as DOT");
  const body = columns(viewport, operatorBars(model.operators));
  body.classList.add("graph");
  return card("Graph", [...zooms, source], body);
}
