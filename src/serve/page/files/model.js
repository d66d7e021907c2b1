// All that the page shows of one model.

import { card, code, columns, count, duration, element, quiet, rounded } from "./elements.js";
import { graphCard } from "./graph.js";
import { trialCard } from "./trial.js";

function facts({ version, format, weight_count, weight_bytes, device, backend, batching }) {
  const size = weight_bytes < 1e6 ? `${rounded(weight_bytes / 1e3)} kB` : `${rounded(weight_bytes / 1e6)} MB`;
  const wait = batching.longest_wait > 0 ? `, within ${duration(batching.longest_wait)}` : "";
  const texts = [
    `version ${version}`,
    format,
    `${count(weight_count)} weights in ${size}`,
    `${backend} on ${device}`,
    batching.largest > 1 ? `batches of up to ${batching.largest}${wait}` : "no batching",
  ];
  return element("ul", { className: "facts row" }, texts.map((text) => element("li", {}, text)));
}

function tensorTable(heading, tensors) {
  const headings = [heading, "Type", "Shape"].map((text) => element("th", { scope: "col" }, text));
  const rows = tensors.map(({ name, datatype, shape_label, optional }) => {
    const cells = [[code(name), optional && quiet(" optional")], code(datatype), code(shape_label)];
    return element("tr", {}, cells.map((cell) => element("td", {}, cell)));
  });
  return element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
}

export const heading = (name) => element("h1", {}, element("bdi", {}, name));

/** `live` is what changes with each reading, and goes under the heading. */
export function modelView(model, live) {
  return [
    element("div", {}, heading(model.name), facts(model)),
    ...(model.description ? [element("p", { className: "quiet", dir: "auto" }, model.description)] : []),
    ...live,
    card("Signature", [], columns(tensorTable("Input", model.inputs), tensorTable("Output", model.outputs))),
    trialCard(model),
    graphCard(model),
  ];
}
