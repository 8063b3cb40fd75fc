// How vLLM spends a GPU's memory: vllm/memory.py.

import { GIB, largest, roundUp, runningTotals, sum } from "../../numbers.js";
import { overLayers } from "../../profile.js";
import { reserveCache } from "./cache.js";
import { FACTS, hasWholeExperts } from "./layouts.js";
import { estimateOverhead } from "./overhead.js";

const { constants } = FACTS;

export function place(profile, layout, { hardware, cache_bits: cacheBits }) {
  const { gpu } = hardware;
  const utilization = Math.min(constants.default_utilization, gpu.max_utilization ?? 1);
  const usual = defaultLimits(gpu);
  const most = profile.attention.some((each) => each.window) ? constants.max_windowed_batched_tokens : Infinity;
  const tokens = Math.max(Math.floor(Math.min(usual.tokens, most) / layout.dp), constants.min_batched_tokens);
  const slots = Math.min(usual.slots, tokens);
  const wholeExperts = hasWholeExperts(profile, layout);
  const share = (layer) => shareOf(profile, layer, layout, gpu, wholeExperts);
  const encoders = share(profile.encoders);
  const everywhere = encoders + 2 * profile.max_context * largest(profile.attention, (each) => each.key_dim);
  const overhead = estimateOverhead(profile, layout, gpu, tokens, slots, encoders > 0);
  const margin = constants[gpu.vendor === "amd" ? "rocm_margin_gib" : "margin_gib"] + constants.driver_context_gib;
  const budgetBytes = Math.max(
    0,
    Math.round(Math.min(gpu.memory_bytes * utilization, gpu.memory_bytes - margin * GIB)),
  );
  const inRam = (stage) => (gpu.unified_memory ? 0 : overLayers(stage, (layer) => layer.ngram_bytes));
  const loads = stagesOf(profile, layout.pp).map((stage) => {
    const moved = (profile.tiedHeadBytes(stage) - inRam(stage)) / layout.tp;
    const weightBytes = Math.ceil(everywhere + overLayers(stage, share) + moved);
    const { cache, stateBytes } = reserveCache(stage, profile, layout.tp, cacheBits, tokens * (layout.pp + 1));
    return { device: gpu, layers: stage, expertLayers: stage, budgetBytes, weightBytes, cache, stateBytes, overhead };
  });
  if (inRam(profile.whole)) {
    const idle = {
      layers: new Map(),
      expertLayers: new Map(),
      cache: [],
      stateBytes: 0,
      overhead: { fixed: 0, peak: 0 },
    };
    const bytes = { budgetBytes: hardware.hostBudgetBytes, weightBytes: Math.ceil(inRam(profile.whole)) };
    loads.push({ device: hardware.host, isHost: true, ...idle, ...bytes });
  }
  const safeSpare = constants.safe_spare_gib * GIB;
  const settings = { cacheBits, batchedTokens: tokens, slots, maxSlots: tokens, safeSpare };
  return { engine: FACTS.name, profile, layout, loads, utilization, ...settings };
}

export function defaultLimits({ memory_bytes: memory, name, compute_capability: capability }) {
  if (memory >= 160 * GIB) return { tokens: 16384, slots: 1024 };
  const isLarge = memory >= 70 * GIB && !/a100/i.test(name) && capability !== 12.1;
  return isLarge ? { tokens: 8192, slots: 1024 } : { tokens: constants.min_batched_tokens, slots: 256 };
}

/** Layers that don't divide evenly go to the stages just before the last. */
function stagesOf(profile, count) {
  const [each, spare] = [Math.floor(profile.layers.length / count), profile.layers.length % count];
  const ends = runningTotals([...Array(count - 1 - spare).fill(each), ...Array(spare).fill(each + 1), each]);
  return ends.map((end, number) => profile.stage(ends[number - 1] ?? 0, end, number === 0, number === count - 1));
}

function shareOf(profile, layer, { tp, dp }, gpu, wholeExperts) {
  const keys = sum(layer.key_value_bytes, ([heads, size]) => size / Math.min(tp, heads));
  const experts = sum(layer.experts, (each) => expertShare(profile, each, tp * dp, gpu, wholeExperts));
  const growth = layer === profile.head || layer === profile.encoders ? 1 : scaleGrowth(profile, gpu, "dense");
  const matrices = ((layer.divided_bytes - layer.table_bytes) / tp + keys) * growth;
  return matrices + layer.table_bytes / tp + layer.copied_bytes + experts;
}

function scaleGrowth({ format }, { compute_capability: capability }, part) {
  const isBlockFp8 = format?.type === "fp8" && format.block_rows && format.group_size;
  return isBlockFp8 && capability && capability < constants.block_fp8_capability[part] ? 1 + 2 / format.group_size : 1;
}

function expertShare(profile, experts, ways, gpu, isWhole) {
  const [kept, cuts] = isWhole ? [Math.ceil(experts.copies / ways) / experts.copies, 1] : [1, ways];
  let padding = scaleGrowth(profile, gpu, "experts");
  if (profile.format?.type === "mxfp4" && experts.width && profile.hidden) {
    const multiples = constants[gpu.compute_capability === 9 ? "hopper_mxfp4_multiples" : "mxfp4_multiples"];
    const [width, hidden] = [experts.width / cuts, roundUp(profile.hidden, multiples.hidden)];
    padding = (roundUp(width, multiples.width) * hidden) / (width * profile.hidden);
  }
  return kept * ((experts.matrix_bytes * padding) / cuts + experts.vector_bytes);
}
