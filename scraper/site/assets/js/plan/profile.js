// A model at one precision, as one engine loads it: profile.py and engines/as_loaded.py.
// A stage is a map from each kind of layer to how many there are of it.

import { addTo, remembered, sum } from "./numbers.js";

class Profile {
  #stages = new Map();

  /** `width` is 2 where 16-bit numbers are loaded in 32 bits. */
  constructor(choice, width) {
    const { profile: shipped, support, format, projector_bytes } = choice;
    const [load, kinds] = [(layer) => loadedLayer(layer, choice, width), new Map()];
    const { has_pipeline, grouped_widths } = support;
    Object.assign(this, shipped, { format, projector_bytes, has_pipeline, grouped_widths });
    this.loaded_bytes = width * choice.loaded_bytes;
    for (const end of ["first", "last", "head", "encoders"]) this[end] = load(shipped[end]);
    this.layers = shipped.layers.map((layer) => remembered(kinds, layer, () => load(layer)));
    this.whole = this.stage(0, this.layers.length, true, true);
    for (const part of ["attention", "states", "experts", "mlp_widths"]) {
      this[part] = [...this.whole.keys()].flatMap((layer) => layer[part]);
    }
  }

  stage(start, end, isFirst, isLast) {
    return remembered(this.#stages, `${start} ${end} ${isFirst} ${isLast}`, () => {
      const stage = new Map(isFirst ? [[this.first, 1]] : []);
      for (const layer of this.layers.slice(start, end)) addTo(stage, layer, 1);
      return isLast ? stage.set(this.last, 1).set(this.head, 1) : stage;
    });
  }

  tiedHeadBytes(stage) {
    return stage.has(this.head) && !stage.has(this.first) ? this.head.tied_bytes : 0;
  }
}

function loadedLayer(shipped, { support, loaded_bytes: bytes, profile }, width) {
  const stretch = bytes / profile.loaded_bytes;
  const scale = stretch * width;
  const layer = { ...shipped, attention: shipped.attention.map((each) => loadedAttention(each, support, width)) };
  for (const part of ["divided", "copied", "table", "ngram", "tied", "matmul"]) layer[`${part}_bytes`] *= scale;
  layer.key_value_bytes = Object.entries(shipped.key_value_bytes).map(([heads, size]) => [Number(heads), scale * size]);
  layer.experts = shipped.experts.map((each) => ({
    ...each,
    matrix_bytes: stretch * each.matrix_bytes,
    vector_bytes: stretch * each.vector_bytes,
  }));
  layer.dense_bytes = layer.divided_bytes + layer.copied_bytes + sum(layer.key_value_bytes, ([, size]) => size);
  layer.expert_bytes = sum(layer.experts, (each) => each.matrix_bytes + each.vector_bytes);
  return layer;
}

function loadedAttention(shipped, support, width) {
  const each = { ...shipped, window: support.keeps_windows ? shipped.window : null };
  if (each.latent && !support.keeps_latent) {
    const values = each.heads * (each.key_dim + each.value_dim);
    Object.assign(each, { latent: false, kv_heads: each.heads, cached_values: values });
  }
  return { ...each, cached_values: width * each.cached_values };
}

export const loadsFloat32 = (support, { compute_capability: capability }) =>
  capability !== null && capability < support.float32_below;

const loaded = { 1: new WeakMap(), 2: new WeakMap() };

export function asLoaded(choice, gpu) {
  const width = loadsFloat32(choice.support, gpu) ? 2 : 1;
  return remembered(loaded[width], choice, () => choice.profile && new Profile(choice, width));
}

/** The sum of `value(layer)` over a stage's layers. */
export function overLayers(stage, value) {
  let total = 0;
  for (const [layer, count] of stage) total += count * value(layer);
  return total;
}

/** The same over each layer's `attention`, `states` or `experts`. */
export const overParts = (stage, part, value) => overLayers(stage, (layer) => sum(layer[part], value));
