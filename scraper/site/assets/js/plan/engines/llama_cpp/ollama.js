// The same file in Ollama: llama_cpp/ollama.py.

import { maxContext } from "../../core/capacity.js";
import { sentence } from "../../sentences.js";
import { operand, pathToMake, shellWords, weightsId } from "../shell.js";
import { FACTS } from "./layouts.js";
import { longestRequest } from "./memory.js";

const MAX_NAME = FACTS.constants.max_ollama_name_characters;
const FIRST_SHARD = /-00001(?=-of-\d{5}\.gguf$)/;

export function ollamaCommand({ id }, choice, candidate) {
  const name = pathToMake(id, choice)
    .slice("./".length)
    .replace(/[^\w.-]|^\W/gu, "_")
    .slice(0, MAX_NAME);
  const [source, before] = sourceOf(id, choice, name);
  const lines = [`FROM ${source.replace(/\p{C}/gu, " ")}`, `PARAMETER num_ctx ${contextOf(candidate)}`];
  return [
    ...shellWords(before).map((step) => `${step} &&`),
    ...shellWords([["printf", "%s\\n"], ...lines.map((line) => [line])]),
    `> ${name}.Modelfile &&`,
    `ollama create ${name} -f ${name}.Modelfile &&`,
    `ollama run ${name}`,
  ];
}

function isPulled(repository, file) {
  const parts = [...repository.split("/"), file];
  const isValid = (part) => /^\w[\w.-]*$/.test(part) && part.length <= MAX_NAME;
  return !FIRST_SHARD.test(file) && !parts[0].includes(".") && parts.every(isValid);
}

/** What the Modelfile names, and the steps that put it there. */
function sourceOf(id, choice, name) {
  const [repository, { file }, folder] = [weightsId(id, choice), choice, `./${name}`];
  if (!repository) return [`${pathToMake(id, choice)}.gguf`, []];
  if (isPulled(repository, file)) return [`hf.co/${repository}:${file}`, []];
  const include = `--include=${file.replace(FIRST_SHARD, "-*")}`;
  const download = ["hf", "download", operand(repository), include, "--local-dir", folder];
  if (!FIRST_SHARD.test(file)) return [`${folder}/${file}`, [download]];
  return [`${folder}.gguf`, [download, ["llama-gguf-split", "--merge", `${folder}/${file}`, `${folder}.gguf`]]];
}

const contextOf = (candidate) =>
  Math.max(candidate.lengths.held, maxContext(candidate.placement, candidate.sequences, longestRequest(candidate)));

export function ollamaWarnings({ id }, choice, candidate) {
  const [{ request, sequences, lengths }, { offload }] = [candidate, candidate.layout];
  const [repository, tokens] = [weightsId(id, choice), contextOf(candidate)];
  const [cacheType] = FACTS.constants.cache_types[request.cache_bits];
  const settings = [
    sequences > 1 && `OLLAMA_NUM_PARALLEL=${sequences}`,
    request.cache_bits < 16 && `OLLAMA_FLASH_ATTENTION=1 OLLAMA_KV_CACHE_TYPE=${cacheType}`,
  ].filter(Boolean);
  return [
    settings.length > 0 && sentence("ollama_settings", { settings: settings.join(" ") }),
    tokens < lengths.context && sentence("ollama_slots", { tokens: tokens.toLocaleString("en-US") }),
    repository && FIRST_SHARD.test(choice.file) && sentence("ollama_shards"),
    choice.projector_bytes && repository && !isPulled(repository, choice.file) && sentence("ollama_no_projector"),
    (offload.expertLayers || (offload.layers && request.hardware.cards.length > 0)) && sentence("ollama_offload"),
  ].filter(Boolean);
}
