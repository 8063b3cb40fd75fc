// The weights, the engine and the layout for one model: choose.py. A menu and its choices are those of site/menus.py.

import { MIN_BITS, READING_SPEED, SMALLEST_SHARE, WIDTH_SPELLINGS } from "./constants.js";
import { Search } from "./search.js";
import { ENGINES } from "./engines/engines.js";
import { minBy, sortedBy } from "./numbers.js";
import { asLoaded } from "./profile.js";
import { hasTargets, isShared } from "./request.js";

const PUBLISHED = "published";
const WIDTHS = new Map(Object.entries(WIDTH_SPELLINGS));

const engineOf = (choice) => ENGINES.find(({ FACTS }) => FACTS.name === choice.engine);
const hasLauncher = ({ FACTS }, { launcher }) => FACTS.launchers.includes(launcher ?? "shell");

/** One choice of weights on its engine, with the memory that it may use. */
class Attempt {
  #search;

  constructor(menu, choice, request) {
    Object.assign(this, { menu, choice, request, engine: engineOf(choice) });
    this.isTooLarge = (choice.loaded_bytes ?? 0) - choice.optional_bytes > request.hardware.totalBytes;
    this.isLastResort = request.quant === null && isLastResort(choice);
  }

  get profile() {
    return asLoaded(this.choice, this.request.hardware.gpu);
  }

  /** Why the engine won't start, whatever the size. */
  get refusal() {
    const { level, reason, format_fault: formatFault } = this.choice.support;
    if (!this.engine.suits(this.request))
      return `${this.choice.label} weights are for ${this.engine.FACTS.title}, which doesn't run on this hardware.`;
    if (!hasLauncher(this.engine, this.request))
      return `${this.choice.label} weights are for ${this.engine.FACTS.title}, which has no such command.`;
    return (level === "none" ? reason : formatFault) ?? this.engine.requestFault(this);
  }

  /** Null if the size of the weights or of the cache is unknown. */
  get search() {
    return (this.#search ??=
      this.menu.has_cache && this.profile ? new Search(this.profile, this.engine, this.request) : null);
  }

  /** The plan, or null if it doesn't run. */
  get best() {
    return this.isTooLarge || this.refusal ? null : (this.search?.best ?? null);
  }

  /** Why `fit` leaves it out, if it does. */
  get miss() {
    if (this.isTooLarge) return "too_large";
    if (!(this.menu.has_cache && this.choice.profile)) return "unknown";
    if (this.refusal) return "unloadable";
    if (!this.best) return "too_large";
    return this.best.shortfall > 1 ? "too_slow" : null;
  }
}

/** A tight fit, with weights that we chose. */
const isRisky = ({ request, best }) => request.quant === null && !best.isSafe;

/** Too slow for its one user to read along, with weights that we chose. */
const isSlow = ({ request, best }) =>
  request.quant === null &&
  !(hasTargets(request) || isShared(request)) &&
  best.userSpeed > 0 &&
  best.userSpeed < READING_SPEED;

const isLastResort = ({ quant, bits }) => quant !== null && bits !== null && bits < MIN_BITS;

function rulesOut(found, later) {
  const { hardware } = later.request;
  if (isRisky(found)) return false;
  if (hardware.count && (later.isLastResort || (isSlow(found) && later.choice.must_be_made))) return true;
  if (hardware.count) return later.request !== found.request;
  if (!found.choice.must_be_made && later.choice.must_be_made) return true;
  return found.best.shortfall <= 1 && leavesServingEngine(found, later);
}

const leavesServingEngine = (found, { request, engine }) =>
  isShared(request) &&
  !request.hardware.count &&
  (request.hardware.gpu.datacenter || found.best.replicas > 1) &&
  engine !== found.engine;

/** The first attempt that runs safely and meets the targets, on the fewest GPUs, or else the nearest to that, if any. */
export function choose(menu, request) {
  const [running, misses] = [[], []];
  for (const attempt of attempts(menu, request)) {
    if (running.some((found) => rulesOut(found, attempt))) continue;
    if (!(request.hardware.count || menu.has_cache)) return attempt;
    const { best } = attempt;
    const isGood = best?.shortfall <= 1 && !(isRisky(attempt) || isSlow(attempt));
    if (isGood && (request.hardware.count || best.gpus === 1)) return attempt;
    if (!(running.length > 0 && best?.shortfall > 1 && leavesServingEngine(running[0], attempt)))
      (best ? running : misses).push(attempt);
  }
  const nearest = minBy(running, (each) => {
    const { best, search } = each;
    return [!best.keepsUp, Math.max(1, search.leastShortfall(best)), isRisky(each), best.gpus, isSlow(each)];
  });
  return nearest ?? misses.findLast((each) => !each.refusal) ?? misses[0] ?? null;
}

/** On the GPUs alone, and then with the host's RAM or a raised limit. A `quant` of null is the best that fits. */
function* attempts(menu, request) {
  const { hardware, quant } = request;
  const [alone, larger] = [{ ...request, hardware: hardware.withoutOffload() }, hardware.withAllMemory()];
  const engines = ENGINES.filter((engine) => engine.suits(request) && hasLauncher(engine, request));
  const offloading = engines.filter(({ FACTS }) => FACTS.can_offload || hardware.gpu.unified_memory);
  const items = quant === null ? bestFirst(menu, request, engines) : [];
  const extended = larger && { ...request, hardware: larger };
  const canExtend = (choice) => extended && choice && offloading.includes(engineOf(choice));
  if (items.length === 0) {
    const [first, then] = [asAsked(menu, quant, engines), asAsked(menu, quant, offloading)];
    if (first) yield new Attempt(menu, first, alone);
    if (canExtend(then)) yield new Attempt(menu, then, extended);
    return;
  }
  const wide = items.filter((item) => !isLastResort(item));
  const usual = wide.length > 0 ? wide : items;
  const smallestOf = (choices) => minBy(choices, ({ bits }) => [bits]);
  const smallest = smallestOf(usual);
  function* tried(choices, asked) {
    const mayFit = ({ bits }) => (SMALLEST_SHARE * menu.language_parameters * bits) / 8 <= asked.hardware.totalBytes;
    for (const choice of choices) if (mayFit(choice) || choice === smallest) yield new Attempt(menu, choice, asked);
  }
  const lastResorts = items.filter((item) => hardware.count && !usual.includes(item));
  const [published, toMake] = [true, false].map((wanted) => usual.filter((item) => item.is_available === wanted));
  for (const choices of [published, lastResorts, toMake]) {
    yield* tried(choices, alone);
    const usable = choices.filter(canExtend);
    if (usable.length > 0) yield* tried(choices === lastResorts ? usable : [smallestOf(usable)], extended);
  }
}

/** The `quant` that asks for these weights. A plain `mxfp4` means the checkpoint, wherever an engine takes that. */
export const quantOf = ({ quant }) => (quant === "MXFP4" ? "MXFP4_MOE" : (quant ?? PUBLISHED));

/** The weights of that name, for the first of the engines that takes such files. Undefined if none have the name. */
export function asAsked({ choices }, quant, engines = ENGINES) {
  const isTaken = (choice) => engines.includes(engineOf(choice));
  const meansGguf = !choices.some((each) => each.quant === null && isTaken(each) && !engineOf(each).FACTS.loads_gguf);
  const name = (quant ?? PUBLISHED).toLowerCase();
  // Such as nvfp4 for a repository's own weights, or Q4_K_XL for UD-Q4_K_XL.
  const isOfType = (choice) =>
    (choice.quant ?? choice.format?.type)?.toLowerCase().split("-").includes(name) ||
    choice.quant === WIDTHS.get(name)?.[meansGguf ? 1 : 0] ||
    (choice.label === "16-bit" && /^b?f16$/.test(name));
  const named = choices.filter((choice) => quantOf(choice).toLowerCase() === name);
  const found = [...named, ...choices.filter(isOfType)];
  return found.find(isTaken) ?? found[0];
}

function bestFirst({ choices }, request, engines) {
  const isServer = Boolean(request.hardware.gpu.datacenter) || isShared(request);
  const isWanted = (choice) => !(request.task === "vision" && choice.lacks_projector);
  const items = choices.filter((each) => each.bits !== null && engines.includes(engineOf(each)) && isWanted(each));
  return sortedBy(items, (item) => [!item.is_available, engineOf(item).FACTS.for_servers !== isServer]);
}
