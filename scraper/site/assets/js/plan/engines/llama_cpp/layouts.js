// The ways in which llama.cpp can divide a model among cards and RAM: llama_cpp/layouts.py.

import { ENGINE_FACTS } from "../../constants.js";
import { range } from "../../numbers.js";

export const FACTS = ENGINE_FACTS["llama.cpp"];

export const singleStageLayouts = () => [{ tp: 1, pp: 1, dp: 1 }];

export const maxStages = ({ layers }, { hardware: { gpu, cards } }) =>
  gpu.unified_memory || cards.length === 0 ? 1 : Math.min(layers.length, FACTS.constants.max_devices);

/** What may stay in RAM, the least first: the projector, then routed experts, and then whole layers. */
export function offloads(profile, { hardware, launcher }) {
  const [depth, hasProjector] = [profile.layers.length, profile.projector_bytes > 0];
  const offload = (layers, expertLayers, projector = hasProjector) => ({ layers, expertLayers, projector });
  if (hardware.cards.length === 0) return [offload(depth + 1, 0)];
  if (hardware.gpu.unified_memory) return [offload(0, 0, false)];
  const isAdjustable = launcher !== "ollama";
  const steps = [offload(0, 0, false), ...(hasProjector && isAdjustable ? [offload(0, 0)] : [])];
  if (!(hardware.ramGb && hardware.mayOffload)) return steps;
  const expertLayers = profile.experts.length > 0 && isAdjustable ? depth : 0;
  return [
    ...steps,
    ...range(1, expertLayers + 1).map((count) => offload(0, count)),
    ...range(1, depth + 2).map((count) => offload(count, expertLayers)),
  ];
}

export const tieBreakKey = ({ pp }, idleReplicas, gpu) => [pp > gpu.gpus_per_node, idleReplicas, pp];
