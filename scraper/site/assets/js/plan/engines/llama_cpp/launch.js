// Whether llama.cpp starts, and the command that starts it: llama_cpp/launch.py.

import { sum } from "../../numbers.js";
import { sentence } from "../../sentences.js";
import { pathToMake, shellWords, weightsId } from "../shell.js";
import { FACTS } from "./layouts.js";
import { isSplitEvenly, longestRequest } from "./memory.js";
import { ollamaCommand } from "./ollama.js";
import { promptCacheOptions } from "./prompt-cache.js";

export const suits = () => true;

/** Why it won't start with this request, if it won't. */
export function requestFault({ menu, profile, request }) {
  if (request.cache_bits >= 16 || !menu.has_shapes || !profile) return null;
  const widths = profile.attention.filter((each) => !each.latent).flatMap((each) => [each.key_dim, each.value_dim]);
  const multiple = FACTS.constants.cache_block_values;
  const size = widths.find((width) => width % multiple);
  return size ? sentence("odd_head_size", { multiple, size }) : null;
}

function files(id, choice) {
  const repository = weightsId(id, choice);
  if (!repository) return [["--model", `${pathToMake(id, choice)}.gguf`]];
  if (choice.tag) return [["-hf", `${repository}:${choice.tag}`]];
  return [
    ["--hf-repo", repository],
    ["--hf-file", choice.file],
  ];
}

export function command({ id }, choice, candidate) {
  const { placement, layout, lengths, request, sequences } = candidate;
  if (request.launcher === "ollama") return ollamaCommand({ id }, choice, candidate);
  const [{ profile, loads }, { offload }, longest] = [placement, layout, longestRequest(candidate)];
  // It counts a file's multi-token-prediction layer, which it doesn't load, and the final norm and the head as one.
  const skipped = choice.format !== null && choice.stored_bytes !== choice.loaded_bytes ? 1 : 0;
  const share = ({ layers }, number) => {
    if (isSplitEvenly(offload, request) && !skipped) return 1;
    return sum(layers.values()) - (layers.get(profile.last) ?? 0) + (number === layout.pp - 1 ? skipped : 0);
  };
  const [cacheType] = FACTS.constants.cache_types[request.cache_bits];
  return shellWords([
    ["llama-server"],
    ...files(id, choice),
    ["--ctx-size", Math.max(sequences * lengths.held, longest)],
    ["--parallel", sequences],
    sequences > 1 && lengths.held < longest && ["--kv-unified"],
    ["--flash-attn", "on"],
    ...["k", "v"].map((part) => request.cache_bits !== 16 && [`--cache-type-${part}`, cacheType]),
    ["--n-gpu-layers", offload.layers ? profile.layers.length + skipped + 1 - offload.layers : "all"],
    offload.expertLayers && ["--n-cpu-moe", offload.expertLayers],
    layout.pp > 1 && ["--tensor-split", loads.filter((load) => !load.isHost).map(share)],
    offload.projector && ["--no-mmproj-offload"],
    ...promptCacheOptions(candidate),
  ]);
}
