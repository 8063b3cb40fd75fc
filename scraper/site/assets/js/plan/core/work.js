// The bytes that a step reads and the FLOPs that it does, before they are shared out among GPUs: core/work.py.

import { overParts } from "../profile.js";

export function peakTflops(gpu, format) {
  if (format?.type === "mxfp4" && gpu.datacenter && gpu.fp4_tflops) return gpu.fp8_tflops;
  return { 4: gpu.fp4_tflops, 8: gpu.fp8_tflops }[format?.activation_bits] || gpu.bf16_tflops;
}

export const stateValues = (layers) =>
  overParts(layers, "states", (each) => each.recurrent_values + each.convolution_values) +
  overParts(layers, "attention", (each) => each.pending_values);

export const reach = (each) => (each.entries_read ? each.entries_read * each.tokens_per_entry : each.window);

export const flopsPerKey = (each) => (2 * each.heads * (each.key_dim + each.value_dim)) / each.tokens_per_entry;

export const valuesPerKey = (each) =>
  each.cached_values ||
  (each.kv_heads * (each.key_dim + (each.entries_read ? 0 : each.value_dim))) / each.tokens_per_entry;
