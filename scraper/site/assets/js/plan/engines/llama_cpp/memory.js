// Where llama.cpp puts each layer, and what that takes: llama_cpp/memory.py.

import { stateValues } from "../../core/work.js";
import { GIB, addTo, bisect, largest, range, runningTotals, sum } from "../../numbers.js";
import { overLayers } from "../../profile.js";
import { hasRequestTokens, lengthsOf } from "../../request.js";
import { FACTS } from "./layouts.js";

const { constants } = FACTS;
const [FLOAT_BYTES, HALF_BYTES, MATRICES_IN_A_LAYER] = [4, 2, 3];
const TOKENS = constants.microbatch_tokens;

export function place(profile, layout, request) {
  const [{ hardware }, { offload }, projector] = [request, layout, profile.projector_bytes];
  const cards = hardware.isMixed ? hardware.cards : range(0, layout.pp).flatMap(() => hardware.cards);
  const utilization = hardware.gpu.max_utilization ?? 1;
  const isEmbeddingOnGpu = Boolean(hardware.gpu.unified_memory) && !offload.layers;
  const extraOf = (number) => (number === 0 && !offload.projector ? projector : 0);
  const overheads = cards.map((_, at) =>
    overheadOf(profile, offload, TOKENS, cards.length, extraOf(at), at === cards.length - 1),
  );
  const span = (start, end, hasEmbedding = false) =>
    profile.stage(start, end, hasEmbedding, start <= profile.layers.length && profile.layers.length < end);

  const load = (device, layers, expertLayers, extraBytes, overhead) => ({
    device,
    layers,
    expertLayers,
    overhead,
    isHost: device === hardware.host,
    budgetBytes: device === hardware.host ? hardware.hostBudgetBytes : Math.round(device.memory_bytes * utilization),
    weightBytes: weightBytes(profile, layers, expertLayers) + extraBytes,
    cache: cacheCosts(layers, request),
    stateBytes: FLOAT_BYTES * stateValues(layers),
  });

  const rooms = overheads.map(
    ({ fixed, peak }, at) => cards[at].memory_bytes * utilization - fixed - peak - extraOf(at),
  );
  const starts = boundaries(profile, offload, request, rooms);
  const loads = cards.map((card, number) => {
    const [start, end] = starts.slice(number);
    const layers = span(start, end, isEmbeddingOnGpu && number === 0);
    const experts = offload.expertLayers ? span(Math.max(start, offload.expertLayers), end) : layers;
    return load(card, layers, experts, extraOf(number) - Math.round(ngramBytes(layers)), overheads[number]);
  });
  if (!isEmbeddingOnGpu) {
    const [layers, experts] = [span(0, offload.layers, true), span(0, Math.max(offload.layers, offload.expertLayers))];
    const inRam = offload.projector ? projector : 0;
    const overhead = overheadOf(profile, offload, offload.layers ? TOKENS : 0, 0, inRam, layers.has(profile.head));
    const tables = Math.round(ngramBytes(profile.whole) - ngramBytes(layers));
    loads.push(load(hardware.host, layers, experts, inRam + tables, overhead));
  }
  const settings = {
    cacheBits: request.cache_bits,
    batchedTokens: TOKENS,
    slots: 1,
    maxSlots: constants.max_sequences,
  };
  return { engine: FACTS.name, profile, layout, loads, utilization, ...settings };
}

const ngramBytes = (layers) => overLayers(layers, (layer) => layer.ngram_bytes);

export function longestRequest({ request, lengths, layout, longestRequest: longest }) {
  if (!(request.hardware.gpu.unified_memory || layout.offload.layers || request.launcher === "ollama")) return longest;
  const mayGrow = hasRequestTokens(request) && !request.hardware.isLimitRaised;
  const most = mayGrow ? constants.max_typical_requests_in_ram * lengths.held : 0;
  return Math.max(lengths.context, Math.min(most, longest));
}

export const isSplitEvenly = (offload, { hardware }) => !(hardware.isMixed || offload.expertLayers);

/** Where each card's layers start, and where the last one's end. The head counts as one more layer. */
function boundaries(profile, offload, request, rooms) {
  const [first, end, cards] = [offload.layers, profile.layers.length + 1, rooms.length];
  if (cards < 2 || isSplitEvenly(offload, request)) {
    return range(0, cards + 1).map((number) => first + Math.ceil((number * (end - first)) / cards));
  }
  const { held } = lengthsOf(request, profile.max_context);
  const cacheBytes = (layer) =>
    sum(cacheCosts([[layer, 1]], request), (cost) => cost.bytesPerToken * Math.min(held, cost.maxTokens || held));
  const dense = new Map(
    [...profile.whole.keys()].map((each) => [each, each.dense_bytes + request.users * cacheBytes(each)]),
  );
  const sizes = profile.layers.map(
    (layer, at) => dense.get(layer) + (at >= offload.expertLayers ? layer.expert_bytes : 0),
  );
  sizes.push(dense.get(profile.last) + dense.get(profile.head) + profile.head.tied_bytes);
  const [sums, shares] = [
    [0, ...runningTotals(sizes.slice(first))],
    runningTotals(rooms.map((room) => Math.max(1, room))),
  ];
  const layersBefore = (share) =>
    bisect(0, sums.length - 1, (at) => (sums[at] + sums[at + 1]) / 2 >= (sums.at(-1) * share) / shares.at(-1));
  return [first, ...shares.slice(0, -1).map((share) => first + layersBefore(share)), end];
}

function cacheCosts(layers, request) {
  const [[, bits], sizes] = [constants.cache_types[request.cache_bits], new Map()];
  for (const [{ attention }, count] of layers) {
    for (const each of attention)
      addTo(sizes, each.window, (count * (each.cached_values + each.index_values) * bits) / 8);
  }
  const blockTokens = constants.cell_multiple;
  return [...sizes].map(([window, bytesPerToken]) => ({
    bytesPerToken,
    maxTokens: window && window + TOKENS,
    blockTokens,
  }));
}

function weightBytes(profile, layers, expertLayers) {
  const size =
    overLayers(layers, (layer) => layer.dense_bytes) + overLayers(expertLayers, (layer) => layer.expert_bytes);
  return Math.ceil(size + profile.tiedHeadBytes(layers));
}

function overheadOf(profile, offload, tokens, cards, projector, hasHead) {
  const { hidden, vocabulary, layers } = profile;
  const widths = [
    ...profile.mlp_widths,
    ...profile.experts.map((each) => Math.round(each.used * Math.max(each.width, hidden))),
  ];
  const inRam = cards ? layers.slice(0, Math.max(offload.layers, offload.expertLayers)) : [];
  const copied = Math.floor(largest(inRam, (layer) => layer.expert_bytes || layer.dense_bytes) / MATRICES_IN_A_LAYER);
  const buffers = tokens * FLOAT_BYTES * 3 * hidden + Math.round(projector / constants.projector_file_to_buffer);
  return {
    fixed: buffers + (cards ? constants.margin_gib * GIB : 0) + copied,
    peak: tokens * FLOAT_BYTES * MATRICES_IN_A_LAYER * largest(widths),
    peakPerSlot: hasHead ? FLOAT_BYTES * vocabulary : 0,
    peakPerContextToken: (cards > 1 ? constants.pipeline_copies : 1) * tokens * (FLOAT_BYTES + HALF_BYTES),
  };
}
