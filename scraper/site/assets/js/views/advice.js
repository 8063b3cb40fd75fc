// Which plan to show for one model, and what a person should know before acting on it.
// Each function takes what is given: `{model, record, menu, state, request}`.

import { forVisitors, gibibytes, tokens } from "../data/format.js";
import { isTight } from "./outcome.js";
import { asAsked, choose } from "../plan/choose.js";
import { pathToMake } from "../plan/engines/shell.js";
import { loadsFloat32 } from "../plan/profile.js";
import { lengthsOf, withHardware } from "../plan/request.js";
import { contextLimit } from "../data/rows.js";

const ARITHMETIC = { fp8: "fp8", mxfp8: "fp8", nvfp4: "fp4", mxfp4: "fp4", int8: "int8" };

export const lengthsFor = ({ model, request }) => lengthsOf(request, model.max_seq_length);

export const isPastLimit = (given) => lengthsFor(given).context > (contextLimit(given.model) ?? Infinity);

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

export function contextWarning(given) {
  const [{ model, record }, { context }] = [given, lengthsFor(given)];
  const { stated = null, extended = null } = record.context ?? {};
  const reach = extended ? ` Its card gives ${tokens(extended)} with RoPE scaling.` : "";
  if (context > (model.max_seq_length || Infinity)) {
    return `The model's context ends at ${tokens(model.max_seq_length)} tokens, so an engine refuses ${tokens(context)} unless the config is extended.${reach}`;
  }
  return context > (stated ?? Infinity) && `Its card gives ${tokens(stated)} tokens as its native context.${reach}`;
}

function arithmeticWarning({ format, support }, gpu) {
  const arithmetic = format ? ARITHMETIC[format.type] : "bf16";
  if (!arithmetic || (gpu.native_formats?.includes(arithmetic) ?? true)) return null;
  const result = loadsFloat32(support, gpu)
    ? "this model, which is unstable in FP16, is loaded in 32 bits. That doubles its weights and cache"
    : format
      ? "the weights are widened as they are used, which saves memory but no arithmetic"
      : "it runs in FP16, in which some models overflow";
  return `The ${gpu.name} has no ${arithmetic.toUpperCase()} arithmetic, so ${result}.`;
}

function limitWarning({ request: { hardware }, usage }) {
  const { memory_bytes: memory, vendor } = hardware.gpu;
  const mib = Math.min(Math.ceil((memory - usage.spare) / 2 ** 28) * 2 ** 8, Math.floor(memory / 2 ** 20));
  const how =
    vendor === "apple"
      ? `“sudo sysctl iogpu.wired_limit_mb=${mib}”, which lasts until a restart, and close large programs`
      : `the firmware's or the driver's setting, to ${mib} MiB`;
  return `This needs more memory than the system gives the GPU by default. Raise the limit with ${how}.`;
}

export function planWarnings({ model }, { attempt: { engine }, choice, best }) {
  const [{ hardware }, { loads_gguf: isGguf }] = [best.request, engine.FACTS];
  return [
    hardware.isLimitRaised && limitWarning(best),
    choice.support.reason,
    choice.support.needs_remote_code &&
      "--trust-remote-code runs the publisher's code on your machine, so read that code first.",
    !isGguf && arithmeticWarning(choice, hardware.gpu),
    choice.must_be_made &&
      `The command's ${pathToMake(model.id, choice)}${isGguf ? ".gguf" : ""} stands for weights that you must find or make.`,
    choice.file &&
      !/\.gguf$/i.test(choice.file) &&
      "These weights are one file cut into parts. Join them with cat, and give the result as --model.",
    isTight(best) &&
      `The fit is tight: ${gibibytes(best.usage.spare)} of a GPU is spare, and the engine may take more than planned. A shorter context or smaller weights would be safer.`,
    best.gpus / best.replicas > hardware.gpu.gpus_per_node &&
      `A replica spans machines of ${hardware.gpu.gpus_per_node}, joined by ${isGguf ? "llama.cpp's RPC servers" : "a Ray cluster"}.`,
  ];
}
