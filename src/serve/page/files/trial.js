// The form that tries a model, and its results.

import { bars, card, code, columns, count, duration, element, note, problem, quiet, row, stack } from "./elements.js";
import { InputEditor } from "./input.js";
import { layoutOf, toPicture } from "./pictures.js";
import { infer, isFloat } from "./protocol.js";

const SHOWN = { rows: 16, columns: 64, scores: 5 };

function elementText(value, datatype) {
  if (datatype === "BYTES") return JSON.stringify(value);
  if (datatype === "BOOL") return String(value !== 0);
  if (!isFloat(datatype)) return String(value);
  const number = Number(value.toPrecision(6));
  return number !== 0 && Math.abs(number) < 1e-3 ? number.toExponential() : String(number);
}

/** The first rows along the last axis, in columns. */
function listing({ name, datatype, shape, values }) {
  const width = shape.at(-1) ?? 1;
  const rows = [];
  for (let first = 0; first < values.length && rows.length < SHOWN.rows; first += width) {
    const shown = values.slice(first, first + Math.min(width, SHOWN.columns));
    rows.push(shown.map((value) => elementText(value, datatype)));
  }
  const pad = (text, column) => text.padStart(Math.max(...rows.map((cells) => cells[column].length)));
  const lines = rows.map((cells) => cells.map(pad).join("  ") + (width > SHOWN.columns ? "  …" : ""));
  if (rows.length * width < values.length) lines.push("…");
  return element("pre", { tabIndex: 0, role: "group", ariaLabel: `Values of ${name}` }, lines.join("\n"));
}

/** Of the finite values. */
function summarize(values) {
  const finite = values.map(Number).filter(Number.isFinite);
  return {
    least: finite.reduce((a, b) => Math.min(a, b), Infinity),
    most: finite.reduce((a, b) => Math.max(a, b), -Infinity),
    mean: finite.reduce((a, b) => a + b, 0) / finite.length,
    others: values.length - finite.length,
  };
}

function highest({ datatype, values }, least, most) {
  const floor = Math.min(least, 0);
  const order = [...values.keys()].sort((a, b) => values[b] - values[a]);
  const items = order.slice(0, SHOWN.scores).map((index) => ({
    label: `[${index}]`,
    share: (values[index] - floor) / (most - floor) || 0,
    text: elementText(values[index], datatype),
  }));
  return bars("Highest", items);
}

function analysis(output) {
  const { datatype, shape, values } = output;
  if (datatype === "BYTES" || values.length < 2) return [];
  const { least, most, mean, others } = summarize(values);
  const [from, to, average] = [least, most, mean].map((number) => elementText(number, "FP32"));
  const isOneRow = isFloat(datatype) && others === 0 && values.length === shape.at(-1);
  const layout = layoutOf(shape);
  return [
    others < values.length && quiet(`From ${from} to ${to}, with a mean of ${average}.`),
    others > 0 && problem(`${count(others)} of ${count(values.length)} are NaN or infinite.`),
    isOneRow && highest(output, least, most),
    layout && toPicture(output, layout, least, most),
  ];
}

function outputView(output) {
  const type = quiet(`${output.datatype} [${output.shape.join(", ")}]`);
  const values = output.values.length > 0 ? listing(output) : note("No values.");
  return stack(element("h3", {}, code(output.name), " ", type), analysis(output), values);
}

export function trialCard(model) {
  const resizeAll = (extents) => editors.forEach((editor) => editor.resize(extents));
  const editors = model.inputs.map((info) => new InputEditor(info, resizeAll));
  const status = element("span", { className: "quiet", role: "status" });
  const results = stack(note("The outputs appear here."));
  results.id = "results";
  const run = element("button", { type: "submit" }, "Run");
  const form = element("form", { className: "stack" }, editors.map((each) => each.element), row(run, status));

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    status.textContent = "";
    try {
      const tensors = editors.map((editor) => editor.tensor()).filter(Boolean);
      const { outputs, seconds } = await infer(model.name, tensors);
      results.replaceChildren(...outputs.map(outputView));
      status.textContent = `Answered in ${duration(seconds)}, there and back`;
    } catch (error) {
      results.replaceChildren(problem(error.message));
    }
    form.ariaBusy = "false";
  };
  return card("Try it", [], columns(form, results));
}
