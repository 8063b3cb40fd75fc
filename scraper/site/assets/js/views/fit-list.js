// The list once there is hardware: each model's plan, as in plan/fit.py, and the columns that show it.

import { hardwareInWords } from "../data/devices.js";
import { html } from "../ui/dom.js";
import { integer, rate, tokens } from "../data/format.js";
import * as outcome from "./outcome.js";
import { badge, caution, orUnknown } from "../ui/parts.js";
import { choose } from "../plan/choose.js";
import { MAX_COUNT, READING_SPEED } from "../plan/constants.js";
import { costOf, recommendedKey } from "../plan/describe.js";
import { weightsId } from "../plan/engines/shell.js";
import { remembered, sortedBy } from "../plan/numbers.js";
import { hasRequestTokens, isShared, lengthsOf } from "../plan/request.js";
import { readPlans } from "../data/plans.js";
import { MISSES, contextLimit } from "../data/rows.js";

// The page answers a key or a click between slices of this length. The first is longer, so that a short list needs one.
const [FIRST_SLICE_MS, SLICE_MS] = [40, 20];

const abilitiesWith = ({ abilities }, choice) =>
  abilities.filter((ability) => ability !== "vision" || !choice.lacks_projector);

function* planAll(models, files, request) {
  const [attempts, outcomes] = [new Map(), new Map()];
  for (const model of models) {
    const { menu, ...ranking } = readPlans(files, model);
    const { context } = lengthsOf(request, model.max_seq_length);
    const isShort = context > (contextLimit(model) ?? context);
    // Models of one shape have one menu, and are planned once.
    const attempt = !isShort && menu && remembered(attempts, menu, () => choose(menu, request));
    const whyUntried = menu ? "unpublished" : "unknown";
    let miss = attempt ? attempt.miss : whyUntried;
    if (outcome.isUntimed(attempt?.best)) miss = null;
    if (!miss && request.quant === null && !attempt.best.isSafe) miss = "too_large";
    if (!miss && request.quant === null && attempt.choice.must_be_made) miss = "no_download";
    if (isShort) miss = "short";
    const best = miss && miss !== "too_slow" ? null : attempt.best;
    const abilities = best ? abilitiesWith(model, attempt.choice) : model.abilities;
    if (!miss && request.task === "vision" && attempt.choice.lacks_projector) miss = "blind";
    const key = recommendedKey(ranking, best?.userSpeed, model.id, best && attempt.isLastResort);
    outcomes.set(model, { attempt, best, miss, abilities, key });
    yield;
  }
  const ordered = sortedBy([...outcomes.values()], ({ miss, key }) => [Boolean(miss), ...key]);
  for (const [place, each] of ordered.entries()) each.place = place;
  return outcomes;
}

/** Plans every model. `outcomes` is set once that is done, and `done()` is called if it took more than one slice. */
export function fitList(catalog, files, state, done) {
  const request = outcome.requestFor(catalog, { ...state, gpus: state.gpus ?? 1, launcher: "shell" });
  const steps = planAll(catalog.models, files, request);
  let timer = null;
  const list = { outcomes: null, stop: () => clearTimeout(timer), ...wording(request), columns: columnsFor(request) };
  list.chart = request.hardware.cards.every((card) => card.bandwidth_gbs) ? speedChart(request) : undefined;

  function work(until) {
    try {
      let step = steps.next();
      while (!step.done && performance.now() < until) step = steps.next();
      list.outcomes = step.value ?? null;
    } catch (error) {
      list.error = error;
    }
    if (list.outcomes || list.error) return true;
    timer = setTimeout(() => work(performance.now() + SLICE_MS) && done());
    return false;
  }

  work(performance.now() + FIRST_SLICE_MS);
  return list;
}

function wording(request) {
  const lengths = lengthsOf(request, null);
  const isUsual = !(request.context || hasRequestTokens(request));
  const lacksSpeed = request.hardware.cards.some((card) => !card.bandwidth_gbs);
  return {
    hardware: hardwareInWords(request.hardware, request.hardware.count),
    load: `${outcome.demandInWords(request)} at ${isUsual ? "up to " : ""}${tokens(lengths.held)} tokens`,
    timing: lacksSpeed
      ? "Speeds are unknown, and no target is checked, until you give its bandwidth or choose a device by name. "
      : `Speeds are for ${outcome.requestInWords(lengths)}. `,
    method: !lacksSpeed && "Each speed is a prediction for one user, with the range in which most measurements fall. ",
  };
}

/** What scatter.js plots once there are speeds. */
const speedChart = ({ min_speed: target }) => ({
  title: "Size against speed",
  up: { title: "Tokens a second (log scale)", format: rate },
  value: ({ best }) => best?.speed?.perUser.expected,
  describe: ({ attempt, best }) => [`${rate(best.userSpeed)} tokens a second as ${attempt.choice.label}`],
  guides: [target ? [() => target, "your target"] : [() => READING_SPEED, "reading speed"]],
});

function runsAs({ model, attempt, best, miss }) {
  if (!best) return html("span", { class: "unknown" }, MISSES[miss][0](model));
  const [{ menu, choice, request }, { context }] = [attempt, best.lengths];
  const [repository, inRam] = [weightsId(model.id, choice), outcome.offloadInWords(best)];
  return html(
    "div",
    { class: "tagged" },
    html("strong", {}, choice.label),
    " ",
    outcome.choiceBytes(model, menu, choice),
    outcome.planCautions(attempt),
    context < lengthsOf(request, null).context && caution(`at ${tokens(context)}`, "The model's context ends there"),
    contextLimit(model) === null && caution("context unknown"),
    inRam && [" ", badge("uses RAM", "", `With ${inRam}`)],
    repository &&
      repository !== model.id && [" ", html("small", { class: "repository secondary" }, `from ${repository}`)],
  );
}

const usedShare = ({ usage }) => 1 - usage.spare / usage.load.budgetBytes;

const meter = (best) => [
  html("span", { class: "meter", style: { "--used": usedShare(best) } }),
  `${Math.ceil(100 * usedShare(best))}%`,
];

/** A column that is empty for a model without a plan. */
const planned = (key, label, value, show, more = {}) => ({
  key,
  label,
  value: ({ best }) => (best && value(best)) ?? null,
  show: ({ best }) => best && orUnknown(show(best)),
  ...more,
});

/** At a rate, few of the requests under way are long ones. */
const contextThatFits = (best) => (best.request.rate ? best.longestRequest : best.maxContext);

/** Rounded down to whole K where memory ends it. */
function longestContext(best) {
  const [longest, { placement }] = [contextThatFits(best), best];
  if (longest === MAX_COUNT) return "Any";
  return tokens(longest === placement.profile.max_context || longest < 1024 ? longest : longest - (longest % 1024));
}

const perMillion = (best) => costOf(best)?.perMillionTokens;

/** The first two are the answer, which the narrowest screen keeps. */
function columnsFor(request) {
  const { hardware, max_ttft: maxWait, price } = request;
  const hasPrice = price || (isShared(request) && hardware.typicalPrice);
  const layout = (best) => outcome.layoutInWords(best) ?? "1 GPU";
  return [
    {
      key: "weights",
      label: "Runs as",
      text: true,
      value: (row) => row.best && row.attempt.choice.stored_bytes,
      show: runsAs,
    },
    planned(
      "speed",
      "Tokens/s",
      (best) => best.speed?.perUser.expected,
      (best) => outcome.ranged(best.speed?.perUser),
    ),
    (isShared(request) || maxWait) &&
      planned("wait", "First token", (best) => best.speed?.firstToken?.expected, outcome.firstToken, {
        lessIsBetter: true,
      }),
    hasPrice &&
      planned("cost", "Per 1M tokens", perMillion, (best) => outcome.priced(perMillion(best), costOf(best)), {
        lessIsBetter: true,
      }),
    hardware.count > 1 && planned("gpus", "Layout", (best) => best.gpus / best.replicas, layout, { text: true }),
    planned("used", "Memory used", usedShare, meter),
    planned(
      "users",
      "Users that fit",
      (best) => best.maxUsers,
      (best) => integer(best.maxUsers),
    ),
    planned("context", "Context that fits", contextThatFits, longestContext),
  ].filter(Boolean);
}
