// What llama-server may keep in RAM of earlier prompts: llama_cpp/prompt_cache.py.

import { usageOf } from "../../core/capacity.js";
import { ramForPrograms } from "../../hardware.js";
import { GIB, sum } from "../../numbers.js";
import { FACTS } from "./layouts.js";
import { longestRequest } from "./memory.js";

const { default_prompt_cache_mib: DEFAULT_CACHE_MIB, default_checkpoints: DEFAULT_CHECKPOINTS } = FACTS.constants;
const [STEP_MIB, MIB] = [FACTS.constants.prompt_cache_step_mib, 2 ** 20];
const PROGRAM_BYTES = FACTS.constants.program_mib * MIB;

/** The options that lower its defaults, where the RAM has no room for them. */
export function promptCacheOptions(candidate) {
  const [{ placement, sequences }, context] = [candidate, longestRequest(candidate)];
  const spare = Math.max(0, spareRamBytes(candidate, { ...candidate.lengths, context }) - PROGRAM_BYTES);
  const windowBytes = (cost) => (cost.maxTokens ? cost.bytesPerToken * Math.min(context, cost.maxTokens) : 0);
  const each = sum(placement.loads, (load) => load.stateBytes + sum(load.cache, windowBytes));
  const checkpoints = Math.min(DEFAULT_CHECKPOINTS, each ? Math.floor(spare / 3 / (sequences * each)) : Infinity);
  const longest = sum(placement.loads, (load) => usageOf(placement, load, { context, held: context }, 1).sequence);
  const steps = Math.floor((spare - (sequences + 1) * checkpoints * each - longest) / MIB / STEP_MIB);
  const mib = Math.max(0, steps) * STEP_MIB;
  return [
    mib < DEFAULT_CACHE_MIB && ["--cache-ram", mib],
    checkpoints < DEFAULT_CHECKPOINTS && ["--ctx-checkpoints", checkpoints],
  ];
}

function spareRamBytes({ placement, sequences, replicas, request: { hardware } }, lengths) {
  const usages = placement.loads.map((load) => usageOf(placement, load, lengths, sequences));
  if (hardware.gpu.unified_memory) {
    const used = sum(usages, ({ load, spare }) => load.budgetBytes - spare);
    return ramForPrograms(Math.round(hardware.gpu.memory_gb * GIB)) - used;
  }
  if (hardware.ramGb) return usages.at(-1).spare / replicas;
  return sum(placement.loads, (load) => (load.isHost ? 0 : load.device.memory_bytes)) / 2;
}
