// The answer for one model in a few lines: what it takes, how fast it is and what that costs, or why it doesn't run.

import { canGrow, isPastLimit, lengthsFor, smallerThatFits, whyUnknown } from "./advice.js";
import { hardwareInWords } from "../data/devices.js";
import { html } from "../ui/dom.js";
import { dollars, integer, plural, rate, seconds, sentenceCase, tokens } from "../data/format.js";
import { forVisitors } from "../data/messages.js";
import { hostedCost, moneyInWords, perMonth } from "./money.js";
import * as outcome from "./outcome.js";
import { caution, facts, note, route } from "../ui/parts.js";
import { choose, quantOf } from "../plan/choose.js";
import { MAX_COUNT } from "../plan/constants.js";
import { costOf, gpusForWeights, holdsWeights, meetsAtSlowEnd } from "../plan/describe.js";
import { remediesFor } from "../plan/remedies.js";
import { hasRequestTokens, hasTargets, isShared, withHardware } from "../plan/request.js";
import { contextLimit } from "../data/rows.js";
import { isService } from "../data/workload.js";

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
const offer = (text, changes, label = "Plan for that") => [
  text,
  " ",
  route(changes, { "data-key": `offer ${Object.keys(changes)}` }, label),
];
const atSpeed = ({ userSpeed }) => (userSpeed ? `, at about ${rate(userSpeed)} tokens a second` : "");
const weightsInWords = ({ model, menu }, choice) => [
  html("strong", {}, choice.label),
  " weights of ",
  outcome.choiceBytes(model, menu, choice),
];

function withinLimit(question) {
  const limit = contextLimit(question.model);
  const text = `The model's limit is ${tokens(limit)}.`;
  const isRequestTooLong = hasRequestTokens(question.request) && lengthsFor(question).held > limit;
  return isRequestTooLong ? `${text} The prompt and the answer must fit in that.` : offer(text, { context: limit });
}

function ramOffer({ attempt: { choice, best, request }, gb }) {
  const where = hardwareInWords(request.hardware.with({ ramGb: null }), request.hardware.count);
  const text = `With ${integer(gb)} GB of RAM it runs as ${choice.label} on ${where}${atSpeed(best)}.`;
  return offer(text, { ram_gb: gb, quant: request.quant && quantOf(choice) });
}

/** What would make it run on the GPUs that were asked for, or on one: other weights, a shorter context, or RAM. */
function remedies(question, smaller) {
  // An engine refuses that on any hardware.
  if (isPastLimit(question)) return [withinLimit(question)];
  const { menu, state, request } = question;
  const { other, context, ram } = remediesFor(choose(menu, request), request);
  const gpus = request.hardware.count ? state.gpus : 1;
  const asOther = other && `As ${other.choice.label} it runs on ${outcome.planHardware(other.best)}`;
  const asSmaller = smaller && [
    `As ${smaller.choice.label}`,
    outcome.isHypothetical(smaller.choice) && caution("hypothetical"),
    ` it fits${atSpeed(smaller.best)}, with some loss of quality.`,
    outcome.planCautions(smaller),
  ];
  return [
    !other && smaller && offer(asSmaller, { quant: quantOf(smaller.choice) }),
    other && offer(`${asOther}${atSpeed(other.best)}.`, { quant: null, gpus }),
    context && offer(`It fits with a context of ${tokens(context)}.`, { context, gpus }),
    ram && ramOffer(ram),
  ];
}

function targetsLine({ menu, request }, best) {
  if (!(hasTargets(request) || request.rate)) return null;
  if (outcome.isUntimed(best)) return shortfall("Its speed here is unknown, so the targets can't be checked.");
  const timed = `For ${outcome.requestInWords(best.lengths)}`;
  const room = request.rate ? ` It can answer ${rate(best.maxRate)} requests a second at most.` : "";
  if (best.shortfall <= 1) {
    if (!hasTargets(request)) return `${timed}, it keeps up.${room}`;
    const met = "it should meet your targets, but misses them at the slow end of the range";
    return `${timed}, ${meetsAtSlowEnd(best) ? "it meets your targets" : met}.${room}`;
  }
  if (best.request.hardware.count === null) {
    const { perUser, firstToken } = best.unloaded.speed;
    const wait = firstToken ? ` and a first token in ${seconds(firstToken.expected)}` : "";
    return shortfall(`${timed}, a replica gives at best ${rate(perUser.expected)} tokens a second${wait}.`);
  }
  const more = canGrow(request.hardware) && choose(menu, withHardware(request, { count: null })).best;
  const miss = best.targetShortfall > 1 ? "misses your targets" : "has too little room for bursts";
  return [
    shortfall(`${timed}, it ${best.keepsUp ? miss : "falls behind"}.${room}`),
    more?.shortfall <= 1 && offer(` ${outcome.planHardware(more)} would do.`, { gpus: null }),
  ];
}

function opening(question, best) {
  const [where, isFixed] = [outcome.planHardware(best), best.request.hardware.count !== null];
  if (isPastLimit(question)) return `Its memory takes ${where}`;
  const isTooSlow = !outcome.isUntimed(best) && (best.targetShortfall > 1 || !best.keepsUp);
  if (isTooSlow) return isFixed ? `No, it is too slow on ${where}` : "No number of these GPUs meets your targets";
  if (question.isCheapest && best.shortfall <= 1) return `The cheapest practical rental is ${where}`;
  return `${isFixed ? "It fits" : "It takes"} ${where}`;
}

export function planVerdict(question, { choice, best, exceeds }) {
  const { menu, state, request } = question;
  const [isFixed, isTooLong] = [best.request.hardware.count !== null, isPastLimit(question)];
  const sameWeights = { ...request, quant: quantOf(choice) };
  const fewest =
    isFixed &&
    best.gpus > 1 &&
    !isTooLong &&
    canGrow(request.hardware) &&
    choose(menu, withHardware(sameWeights, { count: null }))?.best;
  const idle = isFixed && !best.request.hardware.isMixed ? best.request.hardware.count - best.gpus : 0;
  return verdict(
    opening(question, best),
    [
      weightsInWords(question, choice),
      ` on ${outcome.howItRuns(best)}, for ${outcome.loadInWords(request, best.lengths)}.`,
    ],
    isService(state) && best.shortfall <= 1 && !isTooLong && moneyInWords(question.record, best),
    question.leavesRam &&
      offer(
        "Your RAM is not used, as one GPU with it would be too slow for this load.",
        { gpus: 1 },
        "Plan for one GPU",
      ),
    !isFixed &&
      best.shortfall > 1 &&
      !outcome.isUntimed(best) &&
      `That is on ${outcome.planHardware(best)}, which only hold the load.`,
    targetsLine(question, best),
    idle > 0 && `It leaves ${plural(idle, "GPU")} idle, as no layout on all of them does as well.`,
    exceeds && shortfall(`It doesn't fit on the ${integer(state.gpus)} that you gave.`),
    ...remedies(question, exceeds && smallerThatFits(question, choice)),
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

export function missVerdict(question, { attempt, choice }) {
  const { request } = question;
  if (attempt?.refusal) return verdict("It doesn't start there", forVisitors(attempt.refusal), ...remedies(question));
  const reason = whyUnknown(question, choice);
  if (reason) {
    const isShort = attempt?.profile && !holdsWeights(attempt);
    const least = isShort && canGrow(request.hardware) && hardwareInWords(request.hardware, gpusForWeights(attempt));
    return verdict(
      weightsAlone(attempt) ?? "No plan",
      `${sentenceCase(reason)}.`,
      choice?.stored_bytes && [
        "This is for ",
        weightsInWords(question, choice),
        least ? `, which take at least ${least}.` : ".",
      ],
    );
  }
  const load = outcome.loadInWords(request, lengthsFor(question));
  const slots = !attempt.isTooLarge && attempt.search.candidates.find(isOutOfSlots)?.placement.maxSlots;
  const smaller = smallerThatFits(question, choice);
  const where = hardwareInWords(request.hardware, request.hardware.count ?? 1);
  return verdict(
    `It doesn't fit ${where}${smaller ? ` as ${choice.label}` : ""}`,
    slots
      ? `One server runs at most ${integer(slots)} sequences at once, which is too few for ${load}.`
      : [
          request.quant === null && !smaller ? "Even " : "Its ",
          weightsInWords(question, choice),
          ` leave too little room for ${load}.`,
        ],
    ...remedies(question, smaller),
  );
}

/** A plan's speeds, cost and room. */
export function planFigures({ model, record }, best) {
  const [{ speed, running: users, lengths, maxContext, request, layout }, cost] = [best, costOf(best)];
  const end = maxContext === model.max_seq_length ? "the model's limit" : `for ${plural(users, "user")}`;
  const hosted = isShared(request) && hostedCost(record, best);
  const pairs = [
    [users > 1 ? "Tokens a second, each user" : "Tokens a second", outcome.ranged(speed?.perUser)],
    users > 1 && ["Tokens a second, in all", outcome.ranged(speed?.total)],
    ["First token", outcome.firstToken(best)],
    cost && ["An hour", outcome.priced(cost.perHour, cost)],
    cost && ["A month", outcome.priced(perMonth(cost), cost)],
    hosted && ["A month, hosted", dollars(hosted.perMonth)],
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
