// Which plan to show for one model, and what a person should know before acting on it.

import { gibibytes, integer, tokens } from "../data/format.js";
import { forVisitors } from "../data/messages.js";
import { asAsked, choose, quantOf } from "../plan/choose.js";
import { ENGINE_FACTS } from "../plan/constants.js";
import { ollamaWarnings } from "../plan/engines/llama_cpp/ollama.js";
import { pathToMake, weightsId } from "../plan/engines/shell.js";
import { GIB, sortedBy } from "../plan/numbers.js";
import { loadsFloat32 } from "../plan/profile.js";
import { lengthsOf, withHardware } from "../plan/request.js";
import { sentence } from "../plan/sentences.js";
import { contextLimit } from "../data/rows.js";

export const lengthsFor = ({ model, request }) => lengthsOf(request, model.max_seq_length);

export const isPastLimit = (question) => lengthsFor(question).context > (contextLimit(question.model) ?? Infinity);

/** Whether one could order more of this hardware, as one can't of a machine that was described in full. */
export const canGrow = ({ isOwnMachine, gpu }) => !(isOwnMachine || gpu.unified_memory);

/**
 * The `choice` of weights and, with hardware, the `attempt` and its `best` plan. That is on the GPUs that were asked
 * for, or else on as many as it takes, with `exceeds` set.
 */
export function planFor({ menu, request }) {
  if (!menu || !request.hardware) return { choice: menu && asAsked(menu, request.quant) };
  const asked = choose(menu, request);
  const isShort = asked?.miss === "too_large" && request.hardware.count && canGrow(request.hardware);
  const more = isShort && choose(menu, withHardware(request, { count: null }));
  const attempt = more?.best ? more : asked;
  return { attempt, choice: attempt?.choice, best: attempt?.best, exceeds: attempt !== asked };
}

export const canLaunch = (launcher, { engine }) => ENGINE_FACTS[engine].launchers.includes(launcher);

export const isSameWeights = (one, other) => one.label === other.label && one.stored_bytes === other.stored_bytes;

/** llama.cpp takes some checkpoints to mean their GGUF files, so the menu is cut down to these very weights. */
export function attemptWith({ menu, request }, choice) {
  const alone = { ...menu, choices: menu.choices.filter((other) => isSameWeights(choice, other)) };
  const launcher = canLaunch(request.launcher, choice) ? request.launcher : "shell";
  return choose(alone, { ...request, launcher, quant: quantOf(choice) });
}

/** Largest first. Weights that nobody publishes are left out where they would be no narrower than the model's own. */
export function distinctChoices({ choices }) {
  const own = choices.find((choice) => choice.quant === null);
  const isOffered = (choice) =>
    choice === own ||
    choice.bits !== null ||
    choice.source === "variant" ||
    choice.stored_bytes < 0.9 * own.stored_bytes;
  const offered = [own, ...choices.filter(isOffered)];
  const isFirst = (choice, index) => offered.findIndex((other) => isSameWeights(other, choice)) === index;
  return sortedBy(offered.filter(isFirst), (choice) => [-choice.stored_bytes]);
}

/** The largest weights below `choice` that fit, and published ones first. Undefined if none do. */
export function smallerThatFits(question, choice) {
  const smaller = distinctChoices(question.menu).filter((each) => each.stored_bytes < choice.stored_bytes);
  return sortedBy(smaller, (each) => [each.must_be_made])
    .map((each) => attemptWith(question, each))
    .find(({ best, request }) => best?.gpus <= (request.hardware.count ?? 1));
}

/** Why a model's memory can't be worked out. Null if it can. */
export function whyUnknown({ record, menu, state }, choice) {
  if (record.gated && record.memory.cache === null)
    return "the repository is gated, so its shapes and cache are unknown";
  if (!menu) return "there is no count from its config or weights, and a stated figure is too rough to size";
  if (!choice) return `this page has no ${state.quant} weights for it`;
  if (choice.profile && menu.has_cache) return null;
  const reason =
    choice.unknown_reason ??
    record.memory.cache_unknown_reason ??
    (menu.doubt && "its config doesn't match its headline size") ??
    "the record doesn't hold it";
  return `its ${choice.profile ? "cache" : "weights' size"} is unknown (${forVisitors(reason).replace(/\.$/, "")})`;
}

export function contextWarning(question) {
  const { context } = lengthsFor(question);
  const { stated, extended } = question.record.context ?? {};
  const reach = extended ? ` ${sentence("extended_context", { limit: tokens(extended) })}` : "";
  const past = (name, limit) => limit > 0 && context > limit && sentence(name, { limit: tokens(limit) }) + reach;
  return past("past_limit", question.model.max_seq_length) || past("past_native_length", stated);
}

function arithmeticWarning({ format, support }, arithmeticByType, gpu) {
  const arithmetic = format ? arithmeticByType[format.type] : "bf16";
  if (!arithmetic || (gpu.native_formats?.includes(arithmetic) ?? true)) return null;
  const usual = format ? "widens_weights" : "uses_float16";
  const result = sentence(loadsFloat32(support, gpu) ? "loads_float32" : usual);
  return sentence("no_arithmetic", { gpu: gpu.name, arithmetic: arithmetic.toUpperCase(), result });
}

function limitWarning({ request: { hardware }, usage }) {
  const { memory_bytes: memory, vendor } = hardware.gpu;
  const mib = Math.min(Math.ceil((memory - usage.spare) / 2 ** 28) * 2 ** 8, Math.floor(memory / 2 ** 20));
  const how = vendor === "apple" ? sentence("with_sysctl", { mib }) : sentence("with_firmware", { mib: integer(mib) });
  return sentence("raise_limit", { how });
}

export function planWarnings({ model }, { attempt: { engine }, choice, best }) {
  const [{ hardware }, { FACTS }] = [best.request, engine];
  const [host, node] = [best.placement.loads.at(-1), hardware.gpu.gpus_per_node];
  const machines = Math.ceil(best.gpus / best.replicas / node);
  return [
    hardware.isLimitRaised && limitWarning(best),
    choice.support.reason,
    choice.support.needs_remote_code &&
      sentence("remote_code", { repository: weightsId(model.id, choice) ?? model.id }),
    FACTS.constants.arithmetic && arithmeticWarning(choice, FACTS.constants.arithmetic, hardware.gpu),
    choice.must_be_made &&
      sentence("must_be_made", { path: pathToMake(model.id, choice) + (FACTS.loads_gguf ? ".gguf" : "") }),
    choice.file && !/\.gguf$/i.test(choice.file) && sentence("cut_into_parts"),
    ...(best.request.launcher === "ollama" ? ollamaWarnings(model, choice, best) : []),
    !best.isSafe &&
      `The fit is tight: ${gibibytes(best.usage.spare)} of a GPU is spare, and the engine may take more than planned. A shorter context or smaller weights would be safer.`,
    host.isHost &&
      host.layers.size === 0 &&
      !hardware.ramGb &&
      sentence("ngram_tables", { gib: integer(Math.ceil(host.weightBytes / GIB)) }),
    machines > 1 &&
      `${sentence("spans_machines", { machines, gpus: node === 1 ? "one GPU" : `up to ${node} GPUs` })} They are joined by ${FACTS.splits_by_layers ? "llama.cpp's RPC servers" : "a Ray cluster"}.`,
  ];
}
