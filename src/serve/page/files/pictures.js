// Pictures to tensors and back. A layout has a letter for each axis, such as "nchw".

import { element } from "./elements.js";

const LEAST_SIDE = 8;
const IMAGENET = { mean: [0.485, 0.456, 0.406, 0], deviation: [0.229, 0.224, 0.225, 1] };

/** From a level between 0 and 255 to an element. */
export const RANGES = {
  "0 to 1": (level) => level / 255,
  "-1 to 1": (level) => level / 127.5 - 1,
  "0 to 255": (level) => level,
  ImageNet: (level, channel) => (level / 255 - IMAGENET.mean[channel]) / IMAGENET.deviation[channel],
};

/** The layout that a shape suggests, if any. An open axis is -1. */
export function layoutOf(shape) {
  return ["nchw", "nhwc", "chw", "hwc"].find((layout) => {
    const { c, h, w } = extentsOf(shape, layout);
    const isSide = (extent) => extent < 0 || extent >= LEAST_SIDE;
    // One row of a sequence, [1, length, features], is far more common than a grey picture.
    const channels = layout.length === 4 ? [1, 3, 4] : [3];
    return layout.length === shape.length && channels.includes(c) && isSide(h) && isSide(w);
  });
}

function extentsOf(shape, layout) {
  return { n: 1, ...Object.fromEntries([...layout].map((letter, axis) => [letter, shape[axis]])) };
}

function indexer(layout, { c, h, w }) {
  if (layout.endsWith("c")) return (pixel, channel) => pixel * c + channel;
  return (pixel, channel) => channel * h * w + pixel;
}

function canvasFor({ h, w }, label) {
  return element("canvas", { width: w, height: h, role: "img", ariaLabel: label });
}

/** Stretches a picture to the shape, and repeats it along the batch. */
export function fromPicture(bitmap, shape, layout, range) {
  if (shape.length !== layout.length) throw new Error(`a picture needs ${layout.length} axes`);
  const extents = extentsOf(shape, layout);
  const { n, c, h, w } = extents;
  const canvas = canvasFor(extents, "The picture at the input's size");
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, w, h);
  const { data } = context.getImageData(0, 0, w, h);

  const indexOf = indexer(layout, extents);
  const image = new Array(c * h * w);
  for (let pixel = 0; pixel < h * w; ++pixel) {
    const rgba = data.subarray(4 * pixel, 4 * pixel + 4);
    const levels = c === 1 ? [Math.round(0.299 * rgba[0] + 0.587 * rgba[1] + 0.114 * rgba[2])] : rgba;
    for (let channel = 0; channel < c; ++channel) {
      image[indexOf(pixel, channel)] = RANGES[range](levels[channel], channel);
    }
  }
  return { canvas, values: new Array(n).fill(image).flat() };
}

/** Draws the first image of a tensor, with `least` as black and `most` as white. */
export function toPicture({ shape, values }, layout, least, most) {
  const extents = extentsOf(shape, layout);
  const { c, h, w } = extents;
  const indexOf = indexer(layout, extents);
  const image = new ImageData(w, h);
  image.data.fill(255);
  for (let pixel = 0; pixel < h * w; ++pixel) {
    for (let channel = 0; channel < 3; ++channel) {
      const value = Number(values[indexOf(pixel, Math.min(channel, c - 1))]);
      image.data[4 * pixel + channel] = (255 * (value - least)) / (most - least);
    }
  }
  const canvas = canvasFor(extents, "The output as a picture");
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
