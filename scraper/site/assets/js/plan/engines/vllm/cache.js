// What vLLM reserves for one sequence: vllm/cache.py.

import { largest, roundUp } from "../../numbers.js";
import { overParts } from "../../profile.js";
import { FACTS } from "./layouts.js";

const { constants } = FACTS;
const STATE = -1; // in place of a window

const cost = (bytesPerToken, maxTokens, blockTokens) => ({ bytesPerToken, maxTokens, blockTokens });

/** One GPU's cost for each token, and its recurrent state for a sequence. */
export function reserveCache(stage, profile, tp, cacheBits, inFlightTokens) {
  if (profile.attention.some((each) => each.tokens_per_entry > 1)) {
    return { cache: compressedCosts(stage, profile, inFlightTokens), stateBytes: 0 };
  }
  const [here, everywhere] = [stage, profile.whole].map((layers) => kindsOf(layers, tp, cacheBits));
  const mean = (kind) => everywhere.get(kind).bytes / everywhere.get(kind).layers;
  const reserved = new Map(
    everywhere.size === 1
      ? [...here].map(([kind, { bytes }]) => [kind, bytes])
      : paddedLayers(here, everywhere).map(([kind, layers]) => [kind, mean(kind) * layers]),
  );
  let [block, state] = [constants.block_tokens, reserved.get(STATE) ?? 0];
  reserved.delete(STATE);
  if (state && reserved.size > 0) {
    const tokenBytes = largest([...reserved.keys()], mean);
    block = roundUp(mean(STATE) / tokenBytes, constants.block_tokens);
    state *= (2 * block * tokenBytes) / mean(STATE);
  }
  const cache = [...reserved].map(([window, size]) => cost(size, window && window + inFlightTokens, block));
  return { cache, stateBytes: Math.ceil(state) };
}

function compressedCosts(stage, { whole, attention }, inFlightTokens) {
  const isShared = !attention.every((each) => each.cached_values);
  const { history: historyTokens, window: windowTokens } =
    constants[isShared ? "shared_history_block_tokens" : "compressed_block_tokens"];
  const page = (tokens, values, bytes) => roundUp(tokens * values * bytes, constants.compressed_page_multiple);
  const pageBytes = (layers, isWindowed, tokens = isWindowed ? windowTokens : historyTokens) =>
    overParts(layers, "attention", (each) =>
      Boolean(each.window) === isWindowed
        ? page(tokens, each.cached_values, constants.compressed_bytes_per_value) +
          page(tokens, each.index_values, constants.index_bytes_per_value)
        : 0,
    );
  const groups = Math.ceil(pageBytes(whole, true) / pageBytes(whole, false));
  const blockBytes = Math.max(pageBytes(stage, false), pageBytes(stage, true) / Math.max(1, groups));
  const costs = [cost(blockBytes / historyTokens, null, historyTokens)];
  const window = largest(attention, (each) => each.window);
  if (window) costs.push(cost((groups * blockBytes) / windowTokens, window + inFlightTokens, windowTokens));
  for (const rate of new Set(attention.filter((each) => each.pending_values).map((each) => each.tokens_per_entry))) {
    const tokens = Math.min(rate, constants.max_compressor_block_tokens);
    costs.push(cost(blockBytes / tokens, isShared ? tokens : rate + tokens + inFlightTokens, tokens));
  }
  return costs;
}

function paddedLayers(here, everywhere) {
  if (here.size === 0) return [];
  const counts = [...everywhere.values()].map(({ layers }) => layers);
  const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
  const groups = (kind) => Math.ceil(everywhere.get(kind).layers / (most < 1.5 * fewest ? most : fewest));
  const fullest = largest([...here], ([kind, { layers }]) => Math.ceil(layers / groups(kind)));
  return [...everywhere.keys()].map((kind) => [kind, groups(kind) * fullest]);
}

/** The layers that share each window, and their bytes. */
function kindsOf(stage, tp, cacheBits) {
  const kinds = new Map();
  const add = (kind, size, count) => {
    const { layers = 0, bytes = 0 } = kinds.get(kind) ?? {};
    if (size) kinds.set(kind, { layers: layers + count, bytes: bytes + size * count });
  };
  for (const [{ attention, states }, count] of stage) {
    for (const each of attention) add(each.window, tokenBytes(each, tp, cacheBits), count);
    for (const each of states) add(STATE, (4 * each.recurrent_values + 2 * each.convolution_values) / tp, count);
  }
  return kinds;
}

function tokenBytes(attention, tp, cacheBits) {
  let size = ((attention.cached_values / Math.min(tp, attention.kv_heads || 1)) * cacheBits) / 8;
  if (attention.latent && attention.index_values && cacheBits === 8) {
    size *= constants.sparse_fp8_latent_bytes / constants.sparse_fp8_latent_values;
  }
  return size + attention.index_values * constants.index_bytes_per_value;
}
