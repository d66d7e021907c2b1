// The client. Tensors travel in binary, which keeps 64-bit integers, NaN and infinity exact.
// A tensor is { name, datatype, shape, values }, and 64-bit integers are BigInts.

const JSON_LENGTH = "Inference-Header-Content-Length";
const scratch = new DataView(new ArrayBuffer(4));

/** `name` is DataView's for the type. */
function fixed(name, size) {
  return {
    size,
    read: (view, offset) => view[`get${name}`](offset, true),
    write: (view, offset, value) => view[`set${name}`](offset, value, true),
  };
}

function integer(signed, bits) {
  const name = `${bits === 64 ? "Big" : ""}${signed ? "Int" : "Uint"}${bits}`;
  const span = 1n << BigInt(bits);
  const least = signed ? -span / 2n : 0n;
  return { ...fixed(name, bits / 8), range: [least, least + span - 1n] };
}

const bfloat16 = {
  size: 2,
  read(view, offset) {
    scratch.setUint32(0, view.getUint16(offset, true) << 16);
    return scratch.getFloat32(0);
  },
  write(view, offset, value) {
    scratch.setFloat32(0, value);
    const bits = scratch.getUint32(0);
    const nearestEven = (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
    view.setUint16(offset, Number.isNaN(value) ? 0x7fc0 : nearestEven, true);
  },
};

const TYPES = {
  BOOL: { ...fixed("Uint8", 1), range: [0n, 1n] },
  FP16: fixed("Float16", 2),
  BF16: bfloat16,
  FP32: fixed("Float32", 4),
  FP64: fixed("Float64", 8),
};
for (const bits of [8, 16, 32, 64]) {
  TYPES[`INT${bits}`] = integer(true, bits);
  TYPES[`UINT${bits}`] = integer(false, bits);
}

export const isFloat = (datatype) => datatype in TYPES && !TYPES[datatype].range;
export const sizeOf = (shape) => shape.reduce((product, extent) => product * extent, 1);

/** One element from its text. Throws rather than let a value wrap. */
export function parseElement(text, datatype) {
  const { range, size } = TYPES[datatype];
  if (!range) {
    const number = Number(text.replace(/inf(inity)?$/i, "Infinity"));
    if (Number.isNaN(number) && !/^nan$/i.test(text)) throw new Error(`"${text}" is not a number`);
    return number;
  }
  const digits = text.replace(/^true$/i, "1").replace(/^false$/i, "0");
  const whole = /^[-+]?\d+$/.test(digits) ? BigInt(digits) : null;
  if (whole === null || whole < range[0] || whole > range[1]) {
    throw new Error(`${datatype} takes whole numbers from ${range[0]} to ${range[1]}, not "${text}"`);
  }
  return size === 8 ? whole : Number(whole);
}

function encode({ datatype, values }) {
  if (datatype === "BYTES") {
    const texts = values.map((value) => new TextEncoder().encode(value));
    return new Blob(texts.flatMap((text) => [encode({ datatype: "UINT32", values: [text.length] }), text]));
  }
  const { size, write, range } = TYPES[datatype];
  const view = new DataView(new ArrayBuffer(values.length * size));
  values.forEach((value, i) => write(view, i * size, range && size === 8 ? BigInt(value) : value));
  return new Blob([view]);
}

function decode(datatype, buffer) {
  const view = new DataView(buffer);
  if (datatype !== "BYTES") {
    const { size, read } = TYPES[datatype];
    return Array.from({ length: buffer.byteLength / size }, (_, i) => read(view, i * size));
  }
  const texts = [];
  for (let offset = 0; offset < buffer.byteLength; ) {
    const length = view.getUint32(offset, true);
    texts.push(new TextDecoder().decode(new Uint8Array(buffer, offset + 4, length)));
    offset += 4 + length;
  }
  return texts;
}

/** Like `fetch`, but a refusal throws, with the server's words. */
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `the server answered ${response.status} ${response.statusText}`);
}

export const askJson = async (url) => (await ask(url)).json();

/** Gives the outputs, and the seconds that the exchange took. */
export async function infer(model, tensors) {
  const contents = tensors.map(encode);
  const inputs = tensors.map(({ name, datatype, shape }, i) => {
    return { name, datatype, shape, parameters: { binary_data_size: contents[i].size } };
  });
  const json = new Blob([JSON.stringify({ inputs, parameters: { binary_data_output: true } })]);
  const body = await new Blob([json, ...contents]).arrayBuffer();

  const start = performance.now();
  const response = await ask(`v2/models/${encodeURIComponent(model)}/infer`, {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream", [JSON_LENGTH]: json.size },
    body,
  });
  const answer = await response.arrayBuffer();
  const seconds = (performance.now() - start) / 1000;

  let offset = Number(response.headers.get(JSON_LENGTH) ?? answer.byteLength);
  const { outputs } = JSON.parse(new TextDecoder().decode(answer.slice(0, offset)));
  for (const output of outputs) {
    const end = offset + output.parameters.binary_data_size;
    output.values = decode(output.datatype, answer.slice(offset, end));
    offset = end;
  }
  return { outputs, seconds };
}
