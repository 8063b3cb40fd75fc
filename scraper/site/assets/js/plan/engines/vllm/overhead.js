// What vLLM takes besides weights and cache: vllm/overhead.py.

import { GIB, largest } from "../../numbers.js";
import { FACTS } from "./layouts.js";

const { constants } = FACTS;
const VALUE_BYTES = 2;

export function estimateOverhead(profile, { tp, pp, dp }, gpu, tokens, slots, hasEncoder) {
  const { hidden, vocabulary, attention } = profile;
  const heldValues = 3 * hidden + 2 * largest(profile.experts, (each) => each.used) * hidden * dp;
  const mlpValues = (3 * largest(profile.mlp_widths)) / tp + hidden;
  const runtime = (constants.runtime_gib + (hasEncoder ? constants.encoder_runtime_gib : 0)) * GIB;
  const inputValues = hasEncoder ? encoderValues(profile, tp, tokens) : (vocabulary * hidden) / tp;
  const plain = attention.filter((each) => each.tokens_per_entry === 1);
  const expanded = (each) => (each.latent && !each.index_values ? each.heads * (each.key_dim + each.value_dim) : 0);
  const latentValues = largest(plain, expanded) * constants.latent_chunk_tokens;
  return {
    fixed: Math.round(runtime + VALUE_BYTES * tokens * heldValues + (tp * dp > 1 ? gpu.collective_bytes : 0)),
    peak: Math.round(VALUE_BYTES * Math.max(tokens * mlpValues, inputValues, latentValues / tp)),
    peakPerSlot: Math.round(constants.sampler_bytes_per_logit * vocabulary),
    peakPerContextToken: plain.some((each) => each.index_values) ? constants.sparse_workspace_bytes_per_token : 0,
    graphs: graphBytes(profile.layers.length / pp, mlpValues, gpu, tokens, slots),
  };
}

function encoderValues(profile, tp, batchedTokens) {
  const encoder = profile.encoder_activations ?? constants.unknown_encoder;
  const positions = Math.max(batchedTokens, encoder.largest_input_tokens) * encoder.positions_per_token;
  return positions * (4 * encoder.width + encoder.mlp_values / tp);
}

function graphBytes(layers, mlpValues, gpu, tokens, slots) {
  const isBlackwell = Math.floor(gpu.compute_capability) === 10;
  const limit = isBlackwell ? constants.blackwell_max_graph_tokens : Math.min(2 * slots, constants.max_graph_tokens);
  const longest = Math.min(limit, tokens);
  const graphs = countGraphSizes(longest) + countGraphSizes(slots);
  return Math.round(graphs * layers * constants.graph_kib_per_layer * 1024 + VALUE_BYTES * longest * mlpValues);
}

function countGraphSizes(most) {
  const tokens = Math.min(most, constants.max_graph_tokens);
  return 3 + Math.floor(Math.min(tokens, 256) / 8) + Math.floor(Math.max(0, tokens - 256) / 16);
}
