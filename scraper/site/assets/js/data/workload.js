// The keys that describe the hardware and its load, and which of their values a plan can use.

import { CODING_CONTEXT } from "./constants.js";
import { hasDevice } from "./devices.js";
import { integer } from "./format.js";
import { readCached, readTokens } from "./units.js";

export const FURTHER_KEYS = [
  ...["input_tokens", "cached_tokens", "output_tokens", "min_speed", "max_ttft", "price"],
  ...["cache_bits", "ram_bandwidth_gbs", "cpu_cores", "gpu_bandwidth_gbs"],
];
export const WORKLOAD_KEYS = [
  ...["gpu", "gpu_memory_gb", "gpus", "ram_gb", "context", "users", "rate", "quant"],
  ...FURTHER_KEYS,
];

export const hasLengths = (state) => Boolean(state.input_tokens || state.output_tokens);

/** Whether it describes requests to be served, so that one can say what to rent for them. */
export const isService = (state) =>
  state.users > 1 || hasLengths(state) || Boolean(state.rate || state.min_speed || state.max_ttft);

/** As in `fit --task coding`. */
export const contextFor = (state) =>
  state.context ?? (state.task === "coding" && !hasLengths(state) ? CODING_CONTEXT : null);

export const requestTokens = (state, defaults) =>
  (state.input_tokens ?? defaults.input_tokens) + (state.output_tokens ?? defaults.output_tokens);

/**
 * `[key, why]` for each value that the others rule out, which the command line would refuse.
 * It stays in the form and the address, as the others may be only half typed.
 */
export function unusedValues(state, defaults) {
  const [prompt, held] = [state.input_tokens ?? defaults.input_tokens, requestTokens(state, defaults)];
  const isContextShort = state.context && hasLengths(state) && readTokens(state.context) < held;
  const isOvercached = state.cached_tokens && readCached(state.cached_tokens, prompt) > prompt;
  return [
    state.rate && state.users > 1 && ["rate", "The rate is not in use. Give a rate or the users, not both."],
    isOvercached && ["cached_tokens", `The cached tokens are not in use, as the prompt has only ${integer(prompt)}.`],
    isContextShort && [
      "context",
      `The context is not in use, as the prompt and the answer need ${integer(held)} tokens. Shorten them for less.`,
    ],
    ...Object.entries({ gpus: "The number of GPUs", ram_gb: "The RAM", price: "Your price" }).map(
      ([key, what]) => state[key] && !hasDevice(state) && [key, `${what} is not in use until you choose a device.`],
    ),
  ].filter(Boolean);
}
