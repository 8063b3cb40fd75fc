// Whether vLLM starts, and the command that starts it: vllm/launch.py.

import { VLLM_MIN_CAPABILITY } from "../../constants.js";
import { gpusOf } from "../../core/candidate.js";
import { maxSequences } from "../../core/capacity.js";
import { operand, pathToMake, shellWords, weightsId } from "../shell.js";
import { hasWholeExperts } from "./layouts.js";
import { defaultLimits } from "./memory.js";

export function suits({ hardware: { cards, gpu } }) {
  if (gpu.no_vllm_reason) return false;
  const isTooOld = gpu.compute_capability !== null && gpu.compute_capability < VLLM_MIN_CAPABILITY;
  return cards.length === 1 && !isTooOld && gpu.vendor !== "intel" && (gpu.vendor === "nvidia" || !gpu.unified_memory);
}

/** Why it won't start with this request, if it won't. */
export function requestFault({ choice, request }) {
  const { name, compute_capability: has } = request.hardware.gpu;
  if (request.cache_bits < 8) return `vLLM has no plain type for a cache of ${request.cache_bits} bits.`;
  const need = choice.support.gpu_needs.find(
    (each) =>
      has !== null &&
      has < each.capability &&
      !each.also_on.includes(has) &&
      (request.cache_bits === 8 || !each.only_fp8_cache),
  );
  const lack = need && `${need.capability.toFixed(1)} for ${need.what}, and the ${name} has ${has.toFixed(1)}`;
  return need ? `vLLM needs compute capability ${lack}.` : null;
}

export function command(record, choice, { placement, layout, longestRequest, request, sequences }) {
  const [{ profile, batchedTokens }, { tp, pp, dp }, { gpu }] = [placement, layout, request.hardware];
  const [repository, usual, node] = [weightsId(record.id, choice), defaultLimits(gpu), gpu.gpus_per_node];
  const { needs_remote_code: hasCode, is_deprecated_format: isDeprecated } = choice.support;
  const revision = repository === record.id ? record.revision : choice.revision;
  const states = profile.states.length > 0 ? maxSequences(placement, { context: 1, held: 1 }) : Infinity;
  const slots = Math.max(sequences, Math.min(placement.slots, states));
  const spansNodes = dp > 1 && gpusOf(layout) > node;
  return shellWords([
    ["vllm", "serve", operand(repository ?? pathToMake(record.id, choice))],
    hasCode && ["--trust-remote-code"],
    hasCode && repository && /^[0-9a-f]{40}$/.test(revision) && ["--revision", revision],
    isDeprecated && ["--allow-deprecated-quantization"],
    ...Object.entries({ tensor: tp, pipeline: pp, data: dp }).map(
      ([kind, size]) => size > 1 && [`--${kind}-parallel-size`, size],
    ),
    tp * dp > 1 && hasWholeExperts(profile, layout) && ["--enable-expert-parallel"],
    tp * pp > node && ["--distributed-executor-backend", "ray"],
    spansNodes && ["--data-parallel-backend", "ray"],
    spansNodes && ["--data-parallel-size-local", Math.max(1, Math.floor(node / (tp * pp)))],
    ["--max-model-len", longestRequest],
    ["--gpu-memory-utilization", placement.utilization],
    repository && !choice.repository && ["--quantization", "fp8_per_tensor"],
    request.cache_bits === 8 && ["--kv-cache-dtype", "fp8"],
    (batchedTokens !== usual.tokens || !gpu.vendor) && ["--max-num-batched-tokens", batchedTokens],
    (slots !== usual.slots || !gpu.vendor) && ["--max-num-seqs", slots],
    ...choice.options,
  ]);
}
