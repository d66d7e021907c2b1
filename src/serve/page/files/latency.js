// A model's live figures, and a chart of them.

import { card, count, duration, element, quiet, rounded } from "./elements.js";

const timeOf = (key) => (status) => (status.samples > 0 ? duration(status[key]) : "–");
const FIGURES = [
  { key: "p50", label: "Median", text: timeOf("p50") },
  { key: "p90", label: "90th percentile", text: timeOf("p90") },
  { key: "p99", label: "99th percentile", text: timeOf("p99") },
  { key: "rate", label: "Per second", text: (status) => rounded(status.per_second) },
  { key: "answered", label: "Answered", text: (status) => count(status.answered) },
  { key: "failed", label: "Failed", text: (status) => count(status.failed) },
  { key: "pending", label: "Under way", text: (status) => count(status.pending) },
];

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** A line over all the readings, with a gap where there were no requests. */
function lineOf(history, key, top) {
  const steps = history.map((status, i) => {
    if (status.samples === 0) return "";
    const point = `${i / Math.max(history.length - 1, 1)} ${1 - status[key] / top}`;
    return history[i - 1]?.samples > 0 ? `L${point}` : `M${point}h0`;
  });
  return shape("path", { class: key, d: steps.join("") });
}

/** Gives the card, and a function that shows the readings so far, the newest last. */
export function latencyCard() {
  const cells = FIGURES.map(({ key }) => element("dd", { id: key, className: key }));
  const figures = FIGURES.map(({ label }, i) => element("div", {}, element("dt", {}, label), cells[i]));
  const chart = shape("svg", {
    class: "chart",
    viewBox: "0 0 1 1",
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  const caption = element("figcaption", { className: "caption" });

  function show(history) {
    FIGURES.forEach(({ text }, i) => (cells[i].textContent = text(history.at(-1))));
    const top = Math.max(...history.map((status) => status.p99));
    chart.replaceChildren(...["p99", "p50"].map((key) => lineOf(history, key, top)));
    caption.textContent =
      top > 0
        ? `The median and, dotted, the 99th percentile in the last ${history.length} readings, from 0 to ${duration(top)}`
        : "No requests lately";
  }
  const list = element("dl", { className: "figures" }, figures);
  const scope = quiet("in the server, over the last 10 seconds");
  return { card: card("Latency", scope, list, element("figure", {}, chart, caption)), show };
}
