// The answer for one model in a few lines: what it takes, how fast it is and what that costs, or why it doesn't run.

import { canGrow, isPastLimit, lengthsFor, whyUnknown } from "./advice.js";
import { hardwareInWords } from "../data/devices.js";
import { html } from "../ui/dom.js";
import { dollars, forVisitors, integer, plural, rate, tokens } from "../data/format.js";
import * as outcome from "./outcome.js";
import { facts, note, route } from "../ui/parts.js";
import { choose, quantOf } from "../plan/choose.js";
import { MAX_COUNT } from "../plan/core/candidate.js";
import { costOf, gpusForWeights, holdsWeights, isOffloaded, meetsAtSlowEnd } from "../plan/describe.js";
import { largest } from "../plan/numbers.js";
import { hasRequestTokens, hasTargets, withHardware } from "../plan/request.js";
import { contextLimit } from "../data/rows.js";

const RAM_SIZES_GB = [16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048];
const SHORTEST_USEFUL_CONTEXT = 1024;
const SLOWEST_USEFUL_SPEED = 1;
export const LIMITS = {
  bandwidth: "memory bandwidth",
  arithmetic: "arithmetic",
  links: "the links between the GPUs",
  cache: "room in the KV cache, so some users wait",
};

export const verdict = (text, ...lines) => [
  html("p", { class: "figure" }, text),
  lines.map((line) => line && html("p", {}, line)),
];

const shortfall = (text) => html("strong", { class: "shortfall" }, text);
const offer = (text, changes) => [
  text,
  " ",
  route(changes, { "data-key": `offer ${Object.keys(changes)}` }, "Plan for that"),
];
const atSpeed = ({ userSpeed }) => (userSpeed ? `, at about ${rate(userSpeed)} tokens a second` : "");
const weightsInWords = ({ model, menu }, choice) => [
  html("strong", {}, choice.label),
  " weights of ",
  outcome.choiceBytes(model, menu, choice),
];

const isUseful = ({ best }) => best?.shortfall <= 1 && !(best.speed && best.userSpeed < SLOWEST_USEFUL_SPEED);

function withinLimit(given) {
  const limit = contextLimit(given.model);
  const text = `The model's limit is ${tokens(limit)}.`;
  const isRequestTooLong = hasRequestTokens(given.request) && lengthsFor(given).held > limit;
  return isRequestTooLong ? `${text} The prompt and the answer must fit in that.` : offer(text, { context: limit });
}

/** An offer of the least RAM that helps, or false if none does. */
function withMoreRam(menu, request) {
  const { hardware, quant } = request;
  for (const ramGb of RAM_SIZES_GB.filter((size) => size > hardware.ramGb && !hardware.gpu.unified_memory)) {
    const attempt = choose(menu, withHardware(request, { ramGb }));
    if (!isUseful(attempt)) continue;
    const { choice, best } = attempt;
    // Giving RAM also lets llama.cpp try, which may need none of it.
    if (!isOffloaded(best.layout)) return false;
    const where = hardwareInWords(hardware.with({ ramGb: null }), hardware.count);
    const text = `With ${ramGb} GB of RAM it runs as ${choice.label} on ${where}${atSpeed(best)}.`;
    return offer(text, { ram_gb: ramGb, quant });
  }
  return false;
}

/** What would make it run on the GPUs that were asked for, or on one: other weights, a shorter context, or RAM. */
function remedies(given) {
  // An engine refuses that on any hardware.
  if (isPastLimit(given)) return [withinLimit(given)];
  const { menu, state } = given;
  const request = withHardware(given.request, { count: given.request.hardware.count ?? 1 });
  const gpus = given.request.hardware.count ? state.gpus : 1;
  const [asked, anyWeights] = [choose(menu, request), { ...request, quant: null }];
  const other = state.quant !== null && choose(menu, anyWeights);
  const isShort = asked.miss === "too_large" && !asked.isTooLarge && !hasRequestTokens(request);
  const longest = isShort ? largest(asked.search.candidates, (each) => each.maxContext) : 0;
  const context = longest - (longest % SHORTEST_USEFUL_CONTEXT);
  return [
    isUseful(other) &&
      offer(`As ${other.choice.label} it runs on ${outcome.planHardware(other.best)}${atSpeed(other.best)}.`, {
        quant: null,
        gpus,
      }),
    context > 0 && offer(`It fits with a context of ${tokens(context)}.`, { context, gpus }),
    withMoreRam(menu, request) || (other && !isUseful(other) && withMoreRam(menu, anyWeights)),
  ];
}

function targetsLine({ menu, request }, best) {
  if (!hasTargets(request)) return null;
  if (best.shortfall === Infinity) return shortfall("Its speed here is unknown, so the targets can't be checked.");
  if (best.shortfall <= 1) {
    return meetsAtSlowEnd(best)
      ? "It meets your targets."
      : "It should meet your targets, but misses them at the slow end of the range.";
  }
  const isFixed = best.request.hardware.count !== null;
  const more = isFixed && canGrow(request.hardware) && choose(menu, withHardware(request, { count: null })).best;
  const missed = shortfall(
    isFixed ? "It misses your targets." : "No number of these GPUs meets your targets, and this comes nearest.",
  );
  return [missed, more?.shortfall <= 1 && offer(` ${outcome.planHardware(more)} would meet them.`, { gpus: null })];
}

export function planVerdict(given, { choice, best, exceeds }) {
  const { menu, state, request } = given;
  const [isFixed, isTooLong] = [best.request.hardware.count !== null, isPastLimit(given)];
  const sameWeights = { ...request, quant: quantOf(choice) };
  const fewest =
    isFixed &&
    best.gpus > 1 &&
    !isTooLong &&
    canGrow(request.hardware) &&
    choose(menu, withHardware(sameWeights, { count: null }))?.best;
  const isSeveralCards = !isFixed && best.gpus > 1 && !request.hardware.gpu.datacenter;
  return verdict(
    `${isTooLong ? "Its memory takes" : isFixed ? "It fits" : "It takes"} ${outcome.planHardware(best)}`,
    [
      weightsInWords(given, choice),
      ` on ${outcome.howItRuns(best)}, for ${outcome.loadInWords(request, best.lengths)}.`,
    ],
    targetsLine(given, best),
    exceeds && shortfall(`It doesn't fit on the ${integer(state.gpus)} that you gave.`),
    ...(isTooLong || exceeds || isSeveralCards ? remedies(given) : []),
    fewest?.gpus < best.gpus &&
      fewest.shortfall <= 1 &&
      offer(`${integer(fewest.gpus)} would do.`, { gpus: fewest.gpus, quant: sameWeights.quant }),
  );
}

/** For weights of known size whose cache is unknown. Otherwise null. */
export function weightsAlone(attempt) {
  const { hardware } = attempt?.request ?? {};
  if (!attempt?.profile || attempt.menu.has_cache) return null;
  const [least, here] = [gpusForWeights(attempt), hardwareInWords(hardware, hardware.count ?? 1)];
  if (!holdsWeights(attempt)) return `The weights alone don't fit ${here}`;
  return hardware.count ? `The weights alone fit ${here}` : `${hardwareInWords(hardware, least)} for the weights alone`;
}

const isOutOfSlots = ({ sequences, maxSequences, placement }) =>
  sequences > maxSequences && maxSequences === placement.maxSlots;

export function missVerdict(given, { attempt, choice }) {
  const { request } = given;
  if (attempt?.refusal) return verdict("It doesn't start there", forVisitors(attempt.refusal), ...remedies(given));
  const reason = whyUnknown(given, choice);
  if (reason) {
    const isShort = attempt?.profile && !holdsWeights(attempt);
    const least = isShort && canGrow(request.hardware) && hardwareInWords(request.hardware, gpusForWeights(attempt));
    return verdict(
      weightsAlone(attempt) ?? "No plan",
      `${reason[0].toUpperCase()}${reason.slice(1)}.`,
      choice?.stored_bytes && [
        "This is for ",
        weightsInWords(given, choice),
        least ? `, which take at least ${least}.` : ".",
      ],
    );
  }
  const load = outcome.loadInWords(request, lengthsFor(given));
  const slots = !attempt.isTooLarge && attempt.search.candidates.find(isOutOfSlots)?.placement.maxSlots;
  return verdict(
    `It doesn't fit ${hardwareInWords(request.hardware, request.hardware.count ?? 1)}`,
    slots
      ? `One server runs at most ${integer(slots)} sequences at once, which is too few for ${load}.`
      : [
          request.quant === null ? "Even " : "Its ",
          weightsInWords(given, choice),
          ` leave too little room for ${load}.`,
        ],
    ...remedies(given),
  );
}

/** A plan's speeds, cost and room. */
export function planFigures({ model }, best) {
  const [{ speed, users, lengths, maxContext, request, layout }, cost] = [best, costOf(best)];
  const end = maxContext === model.max_seq_length ? "the model's limit" : `for ${plural(users, "user")}`;
  const pairs = [
    [users > 1 ? "Tokens a second, each user" : "Tokens a second", outcome.ranged(speed?.perUser)],
    users > 1 && ["Tokens a second, in all", outcome.ranged(speed?.total)],
    ["First token", outcome.firstToken(best)],
    cost && ["An hour", outcome.priced(cost.perHour, cost)],
    cost && ["1M output tokens", outcome.priced(cost.perMillionTokens, cost)],
    [`Users that fit in memory, at ${tokens(lengths.held)}`, integer(best.maxUsers)],
    maxContext === MAX_COUNT ? ["Longest context", "Any"] : [`Longest context, ${end}`, tokens(maxContext)],
  ];
  const usesRam = layout.offload.layers || layout.offload.expertLayers;
  return [
    facts("figures room", pairs.filter(Boolean)),
    note(
      speed
        ? `Speeds are predicted for ${outcome.requestInWords(lengths)}, with the range in which most measurements fall. The limit is ${LIMITS[speed.limit]}. `
        : "For speeds, choose a device by name, or give its bandwidth. ",
      usesRam > 0 && `They follow the RAM's bandwidth, taken to be ${request.hardware.ramBandwidth} GB/s. `,
      [...new Set(request.hardware.cards)].map((card) => card.note && `${card.name}: ${forVisitors(card.note)} `),
      cost?.typicalSource && `A typical price is ${dollars(cost.price)} for a GPU-hour. Source: ${cost.typicalSource}`,
    ),
  ];
}
