// The time of one step of an engine: core/step_time.py.

import { KINDS_BY_CAPABILITY, SPEED_CONSTANTS, WIDE_BYTES_PER_FLOP, XGMI_LINKS } from "../constants.js";
import { remembered, sum } from "../numbers.js";
import { overLayers, overParts } from "../profile.js";
import * as work from "./work.js";

const VALUE_BYTES = 2;

/** What one data-parallel rank does in a step. */
export const batch = (sequences, promptTokens, routedTokens) => ({ sequences, promptTokens, routedTokens });

const denseBytes = (load) => overLayers(load.layers, (layer) => layer.matmul_bytes);
const overExperts = (load, value) => overParts(load.expertLayers, "experts", value);
const expertBytes = (load) => overExperts(load, (each) => each.matrix_bytes);
const expertFlops = (load) => overExperts(load, (each) => each.flops);

export class StepTimer {
  constructor(placement, lengths) {
    const timed = (load, runner) =>
      deviceTime(placement, load, runner.device, lengths, constantsFor(placement, runner));
    const [first, last] = [placement.loads[0], placement.loads.at(-1)];
    this.constants = constantsFor(placement, first);
    this.gpus = placement.loads.filter((load) => !load.isHost).map((load) => timed(load, load));
    this.host = last.isHost && (denseBytes(last) || expertFlops(last)) ? timed(last, last) : null;
    this.isBandwidthAssumed = Boolean(this.host && last.device.isBandwidthAssumed);
    if (this.host && this.gpus.length > 0) {
      const handovers = overExperts(last, () => 1) - overParts(last.layers, "experts", () => 1);
      this.host.layers += handovers * this.constants.handover_us * 1e-6;
      const linkGbs = first.device.link_gbs || this.constants.unknown_link_gbs;
      const link = 1e9 * Math.min(linkGbs, last.device.bandwidth_gbs, this.constants.copy_gbs);
      this.copied = {
        ...timed(last, first),
        denseRead: denseBytes(last) / link,
        expertsRead: expertBytes(last) / link,
      };
    }
    this.links = linkTimes(placement, this.constants);
  }

  /** The `seconds`, and the parts of them that are `bandwidth`, `arithmetic` and `links`. */
  step(work) {
    const { sequences, promptTokens, routedTokens } = work;
    const parts = this.gpus.map((device) => stepOn(device, work));
    let onHost = this.host ? [stepOn(this.host, work)] : [];
    if (this.copied && promptTokens) {
      const decoding = stepOn(this.host, batch(sequences, 0, sequences));
      const copying = stepOn(this.copied, batch(0, promptTokens, promptTokens));
      if (decoding.seconds + copying.seconds < onHost[0].seconds) onHost = [decoding, copying];
    }
    const total = (name) => sum([...parts, ...onHost], (part) => part[name]);
    const { latency, perToken, perRoutedToken } = this.links;
    const links = latency + perToken * (sequences + promptTokens) + perRoutedToken * routedTokens;
    const seconds = links + sequences * this.constants.sequence_us * 1e-6 + total("seconds");
    return { seconds, bandwidth: total("bandwidth"), arithmetic: total("arithmetic"), links };
  }
}

const merged = new Map();

export function constantsFor({ engine }, load) {
  const names = ["default", engine, ...kindsOf(load).map((kind) => `${engine} ${kind}`)];
  return remembered(merged, names.join(), () => Object.assign({}, ...names.map((name) => SPEED_CONSTANTS[name])));
}

function kindsOf({ isHost, device }) {
  if (isHost) return ["cpu"];
  if (["amd", "intel"].includes(device.vendor)) return ["amd"];
  return device.geforce ? ["geforce"] : (KINDS_BY_CAPABILITY[device.compute_capability] ?? [device.vendor]);
}

function stepOn(device, { sequences, promptTokens, routedTokens }) {
  const touched = 1 - (1 - device.expertsShare) ** routedTokens;
  const bandwidth = device.denseRead + touched * device.expertsRead + sequences * device.cacheRead;
  const arithmetic =
    (Math.max(sequences + promptTokens, device.minTokens) + device.unpackingTokens) * device.denseArithmetic +
    (routedTokens + device.unpackingTokens) * device.expertArithmetic +
    sequences * device.sequenceArithmetic +
    promptTokens * device.promptAttention;
  const busy = device.isHost ? Math.max(bandwidth, arithmetic) : bandwidth + arithmetic;
  return { seconds: device.layers + busy, bandwidth, arithmetic };
}

function deviceTime(placement, load, gpu, lengths, constants) {
  const { profile, layout } = placement;
  const [tp, ways, bandwidth] = [layout.tp, layout.tp * layout.dp, gpu.bandwidth_gbs * 1e9];
  let reading = bandwidth * constants.bandwidth_share;
  let widePeak = gpu.bf16_tflops || (bandwidth * constants.flops_per_byte) / 1e12;
  if (gpu.cores) {
    reading = Math.min(reading, gpu.cores * constants.core_gbs * 1e9);
    widePeak = (gpu.cores * constants.core_gflops) / 1e3;
  }
  const peak = work.peakTflops(gpu, profile.format) || widePeak;
  const rate = (tflops, share) => 1e12 * tflops * constants.peak_share * share;
  const [dense, experts, denseFlops] = [
    denseBytes(load),
    expertBytes(load),
    overLayers(load.layers, (each) => each.flops),
  ];
  const denseRate = tp * rate(dense > WIDE_BYTES_PER_FLOP * denseFlops ? widePeak : peak, 1);
  const attentionRate = tp * rate(widePeak, constants.attention_share);
  const copied = overLayers(load.layers, (each) => Math.min(each.copied_bytes, each.matmul_bytes));
  const headFlops = load.layers.has(profile.head) ? profile.head.flops : 0;
  const { cacheBytes, decodeFlops, promptFlops } = attentionWork(placement, load, lengths);
  const layers = overLayers(load.layers, (layer) => ![profile.first, profile.last, profile.head].includes(layer));
  const usedBytes = overExperts(load, (each) => (each.matrix_bytes * Math.min(each.used, each.copies)) / each.copies);
  return {
    layers: (layers * constants.layer_us + overExperts(load, () => 1) * constants.expert_layer_us) * 1e-6,
    denseRead: (copied + (dense - copied) / tp) / reading,
    expertsRead: experts / ways / reading,
    expertsShare: experts ? Math.min(1, usedBytes / experts) : 0,
    cacheRead: cacheBytes / (bandwidth * constants.cache_share),
    sequenceArithmetic: headFlops / denseRate + decodeFlops / attentionRate,
    denseArithmetic:
      (denseFlops - headFlops) / denseRate + (layers * profile.hidden * constants.activation_bytes) / bandwidth,
    expertArithmetic: expertFlops(load) / (ways * rate(peak, constants.expert_share)),
    promptAttention: promptFlops / attentionRate,
    minTokens: constants.min_tokens,
    unpackingTokens: profile.format?.has_superblocks ? constants.unpacking_tokens : 0,
    isHost: Boolean(gpu.cores),
  };
}

function attentionWork({ layout: { tp }, cacheBits }, { layers }, { input, output, cached }) {
  const [keys, uncached] = [input + output / 2, Math.max(1, input - cached)];
  const reach = (each) => work.reach(each) || keys;
  const read = (each) => Math.min(keys, reach(each));
  const pairs = (tokens, most) => Math.min(tokens, most) * (tokens - Math.min(tokens, most) / 2);
  const meanKeys = (most) => (pairs(input, most) - pairs(input - uncached, most)) / uncached;
  const total = (value) => overParts(layers, "attention", value);
  const indexFlops = tp * overLayers(layers, (layer) => layer.index_flops);
  const values = total(
    (each) => (work.valuesPerKey(each) * read(each)) / Math.min(tp, each.kv_heads || 1) + each.index_values * keys,
  );
  return {
    cacheBytes: (values * cacheBits) / 8 + (2 * VALUE_BYTES * work.stateValues(layers)) / tp,
    decodeFlops: indexFlops * keys + total((each) => work.flopsPerKey(each) * read(each)),
    promptFlops: indexFlops * meanKeys(keys) + total((each) => work.flopsPerKey(each) * meanKeys(reach(each))),
  };
}

function linkTimes({ layout: { tp, pp, dp }, profile, loads: [{ device: gpu }] }, constants) {
  function allReduce(ranks, gpus) {
    const [hops, link] = [Math.log2(ranks), gpu.link_gbs || constants.unknown_link_gbs];
    let [latency, gbs] = [constants.fabric_us, link * constants.link_share];
    if (gpu.link === "xgmi") gbs = Math.min(gbs, (link * Math.max(1, ranks - 1)) / XGMI_LINKS);
    else if (gpu.link !== "nvlink") [latency, gbs] = [constants.pcie_us, gbs * Math.min(1, 2 / (1 + hops))];
    if (gpus > gpu.gpus_per_node) [latency, gbs] = [constants.network_us, Math.min(gbs, constants.network_gbs)];
    const bytes = ((2 * (ranks - 1)) / ranks) * profile.hidden * VALUE_BYTES;
    return { latency: hops * latency * 1e-6, perToken: bytes / (gbs * 1e9) };
  }

  const [layers, expertLayers] = [profile.layers.length, overLayers(profile.whole, (each) => each.experts.length > 0)];
  const [tensor, data, stage] = [allReduce(tp, tp), allReduce(dp, tp * dp), allReduce(2, tp * pp * dp)];
  return {
    latency: 2 * layers * tensor.latency + 2 * expertLayers * data.latency + (pp - 1) * stage.latency,
    perToken: 2 * layers * tensor.perToken + (pp - 1) * stage.perToken,
    perRoutedToken: expertLayers * data.perToken,
  };
}
