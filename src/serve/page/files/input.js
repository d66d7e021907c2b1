// The editor of one input.

import { button, code, count, element, field, problem, quiet, row } from "./elements.js";
import { fromPicture, layoutOf, RANGES } from "./pictures.js";
import { isFloat, parseElement, sizeOf } from "./protocol.js";

const MOST_SHOWN = 512;
const MOST_ELEMENTS = 1 << 24;

/** Small, but large enough for what an open axis usually is. */
function firstShape({ shape, axes }, layout) {
  return shape.map((extent, axis) => {
    if (extent >= 0) return extent;
    if (layout) return layout[axis] === "n" ? 1 : 224;
    return axis === 0 || /batch/i.test(axes[axis]) ? 1 : 8;
  });
}

/** Ways to make an element, by name. */
function fillsFor({ datatype }) {
  if (datatype === "BYTES") return { Text: () => "text" };
  const below = (end) => Math.floor(Math.random() * end);
  const random = isFloat(datatype) ? () => below(100) / 100 : () => below(datatype === "BOOL" ? 2 : 100);
  return { Random: random, Zeros: () => 0, Ones: () => 1 };
}

/** Integers are as a rule indices, of which only 0 is sure to be in range. */
function firstFill({ name, datatype }) {
  if (datatype === "BYTES") return "Text";
  if (/mask|len/i.test(name) || datatype === "BOOL") return "Ones";
  return isFloat(datatype) ? "Random" : "Zeros";
}

const wordsOf = (text) => text.split(/[\s,;[\]]+/).filter(Boolean);

export class InputEditor {
  #info;
  #layout;
  #fill; // the name of what makes the values, unless they were typed or are a picture's
  #bitmap;
  #values = [];
  #given = element("input", { type: "checkbox" });
  #shape = element("input", { type: "text", name: "shape", spellcheck: false });
  #text = element("textarea", { name: "values", rows: 2, spellcheck: false });
  #range = element("select", {}, Object.keys(RANGES).map((name) => element("option", {}, name)));
  #feedback = element("div", { hidden: true });

  /** `onResize` gets the extents of the named axes, when the user has changed the shape. */
  constructor(info, onResize) {
    this.#info = info;
    const takesPixels = isFloat(info.datatype) || info.datatype === "UINT8";
    this.#layout = takesPixels ? layoutOf(info.shape) : undefined;
    this.#shape.value = firstShape(info, this.#layout).join(", ");
    this.#shape.onchange = () => this.#refresh(() => onResize(this.#namedExtents()));
    this.#text.oninput = () => {
      this.#fill = this.#bitmap = undefined;
      this.#text.placeholder = "";
      this.#show();
    };
    this.#given.checked = !info.optional;

    const fills = Object.keys(fillsFor(info)).map((name) => button(name, () => this.#fillWith(name)));
    const hint = info.datatype === "BYTES" ? "one to a line" : "one alone fills the tensor";
    this.element = element(
      "fieldset",
      {},
      element("legend", {}, code(info.name), " ", quiet(`${info.datatype} ${info.shape_label}`)),
      info.optional && element("label", {}, this.#given, " Send this, in place of the model's own"),
      field("Shape", this.#shape),
      field(`Values (${hint})`, this.#text),
      row(fills),
      this.#layout && this.#pictureControls(),
      this.#feedback,
    );
    this.#fillWith(firstFill(info));
  }

  /** Follows another input's named axes. */
  resize(extents) {
    const words = wordsOf(this.#shape.value);
    const resized = words.map((word, axis) => extents.get(this.#info.axes[axis]) ?? word);
    if (resized.join() === words.join()) return;
    this.#shape.value = resized.join(", ");
    this.#refresh();
  }

  /** Null if it is left out. Throws on text that is no tensor. */
  tensor() {
    if (!this.#given.checked) return null;
    const { name, datatype } = this.#info;
    try {
      const shape = this.#parseShape();
      const values = this.#fill || this.#bitmap ? this.#values : this.#parseValues(sizeOf(shape));
      return { name, datatype, shape, values };
    } catch (error) {
      throw new Error(`input "${name}": ${error.message}`);
    }
  }

  #parseShape() {
    const words = wordsOf(this.#shape.value);
    const bad = words.find((word) => !/^\d+$/.test(word));
    if (bad) throw new Error(`a shape is a list of whole numbers, but this has "${bad}"`);
    const shape = words.map(Number);
    if (sizeOf(shape) > MOST_ELEMENTS) {
      throw new Error(`this page sends up to ${count(MOST_ELEMENTS)} values, not ${count(sizeOf(shape))}`);
    }
    return shape;
  }

  #parseValues(size) {
    const { datatype } = this.#info;
    const text = this.#text.value;
    const values =
      datatype === "BYTES"
        ? text.replace(/\n$/, "").split("\n")
        : wordsOf(text).map((word) => parseElement(word, datatype));
    if (values.length === 1) return new Array(size).fill(values[0]);
    if (values.length === size) return values;
    throw new Error(`the shape takes ${count(size)} values, but there are ${count(values.length)}`);
  }

  #namedExtents() {
    const pairs = this.#parseShape().map((extent, axis) => [this.#info.axes[axis], extent]);
    return new Map(pairs.filter(([name]) => name));
  }

  #pictureControls() {
    const file = element("input", { type: "file", accept: "image/*" });
    file.onchange = async () => {
      if (file.files.length === 0) return;
      try {
        this.#bitmap = await createImageBitmap(file.files[0]);
        this.#fill = undefined;
        this.#refresh();
      } catch {
        this.#show(problem(`${file.files[0].name} is no picture that this browser can read`));
      }
    };
    const hasFloats = isFloat(this.#info.datatype);
    this.#range.value = hasFloats ? "0 to 1" : "0 to 255";
    this.#range.onchange = () => this.#bitmap && this.#refresh();
    return row(field("Or a picture", file), hasFloats && field("Its range", this.#range));
  }

  #fillWith(name) {
    this.#fill = name;
    this.#bitmap = undefined;
    this.#refresh();
  }

  /** Makes the values anew for the shape, unless they were typed. */
  #refresh(then) {
    try {
      const shape = this.#parseShape();
      const picture = this.#bitmap && fromPicture(this.#bitmap, shape, this.#layout, this.#range.value);
      if (picture) this.#setValues(picture.values, "the picture");
      if (this.#fill) {
        const values = Array.from({ length: sizeOf(shape) }, fillsFor(this.#info)[this.#fill]);
        this.#setValues(values, this.#fill.toLowerCase());
      }
      this.#show(picture?.canvas);
      then?.();
    } catch (error) {
      this.#show(problem(error.message));
    }
  }

  #setValues(values, source) {
    this.#values = values;
    const separator = this.#info.datatype === "BYTES" ? "\n" : ", ";
    this.#text.value = values.length <= MOST_SHOWN ? values.join(separator) : "";
    this.#text.placeholder = `${count(values.length)} values: ${source}`;
  }

  #show(node) {
    this.#feedback.replaceChildren(node ?? "");
    this.#feedback.hidden = !node;
  }
}
