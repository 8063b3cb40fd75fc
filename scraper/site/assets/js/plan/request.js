// What a person asks for: request.py. Options have the names that they have there and in the page's address.

import { readCached, readContext } from "../data/units.js";
import { CUSTOM_COLLECTIVE_BYTES } from "./constants.js";
import { Hardware, device } from "./hardware.js";

function customGpu({ gpu_memory_gb: size, gpu_bandwidth_gbs: bandwidth }) {
  const memory = Math.round(size * 1e9);
  const [, collective] = CUSTOM_COLLECTIVE_BYTES.findLast(([from]) => memory >= from);
  return device({
    name: `${size} GB GPU`,
    memory_bytes: memory,
    bandwidth_gbs: bandwidth,
    collective_bytes: collective,
  });
}

/** `named` is the cards that `options.gpu` names, if it names any. Without hardware, the request has none. */
export function requestOf(options, named, defaults) {
  const cards = named ?? (options.gpu_memory_gb && [customGpu(options)]);
  const ramGb = options.ram_gb ?? null;
  const count = cards?.length > 1 ? cards.length : (options.gpus ?? (cards?.length === 0 || ramGb ? 1 : null));
  const ramBandwidth = options.ram_bandwidth_gbs ?? defaults.ram_bandwidth_gbs;
  const host = { ramGb, ramBandwidth, cpuCores: options.cpu_cores, isBandwidthAssumed: !options.ram_bandwidth_gbs };
  return { ...options, defaults, hardware: cards ? new Hardware({ cards, count, ...host }) : null };
}

export const hasTargets = (request) => Boolean(request.min_speed || request.max_ttft);

export const isShared = (request) => request.users > 1 || Boolean(request.rate);

export const hasRequestTokens = (request) => Boolean(request.input_tokens || request.output_tokens);

export const withHardware = (request, changes) => ({ ...request, hardware: request.hardware.with(changes) });

/** Tokens in a sequence. `limit` is the model's own. */
export function lengthsOf(request, limit) {
  const { context: text, input_tokens: prompt, output_tokens: answer, cached_tokens: cached, defaults } = request;
  const [input, output] = [prompt ?? defaults.input_tokens, answer ?? defaults.output_tokens];
  const [asked, held] = [text && readContext(text, limit), input + output];
  const timed = (input, output) => ({ input, output, cached: cached ? Math.min(input, readCached(cached, input)) : 0 });
  if (prompt || answer) return { context: Math.max(asked ?? 0, held), held, ...timed(input, output) };
  const context = asked ?? Math.min(defaults.context, limit || defaults.context);
  const [shortIn, shortOut] = [input, output].map((each) =>
    Math.max(1, Math.floor(Math.min(1, context / held) * each)),
  );
  return { context, held: request.rate ? Math.min(context, shortIn + shortOut) : context, ...timed(shortIn, shortOut) };
}
