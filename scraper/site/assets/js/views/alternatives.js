// The same workload on other GPUs, as `compare` gives it, and with the model's other weights.

import { attemptWith, distinctChoices, isSameWeights, lengthsFor } from "./advice.js";
import { html } from "../ui/dom.js";
import { dollars, integer } from "../data/format.js";
import { repositoryLink } from "../ui/hub.js";
import { perMonth } from "./money.js";
import * as outcome from "./outcome.js";
import { caution, ledger, modelLink, note, orUnknown, route, section } from "../ui/parts.js";
import { quantOf } from "../plan/choose.js";
import { MAX_USUAL_TTFT } from "../plan/constants.js";
import { costOf, gpusForWeights, holdsWeights } from "../plan/describe.js";
import { weightsId } from "../plan/engines/shell.js";
import { hasTargets } from "../plan/request.js";
import { MISSES } from "../data/rows.js";

const missed = (model, miss) => html("span", { class: "unknown" }, MISSES[miss][0](model));
const current = (isCurrent) => ({ "aria-current": isCurrent && "true" });
const gpusOf = (attempt) => [html("strong", {}, integer(attempt.best.gpus)), outcome.planCautions(attempt)];

export function devicesSection(question) {
  const { model, state, request, rentals } = question;
  if (!rentals.some(({ best }) => best)) return null;
  const row = ({ name, changes, attempt, best }) => {
    const cost = best && costOf(best);
    const runsAs = best && [
      `${attempt.choice.label} on ${outcome.howItRuns(best)}`,
      outcome.isHypothetical(attempt.choice) && caution("hypothetical"),
      outcome.planCautions(attempt),
    ];
    return [
      current(name === state.gpu),
      route(changes, { "data-key": `device ${name}` }, name),
      best ? html("strong", {}, integer(best.gpus)) : missed(model, attempt?.miss ?? "unpublished"),
      runsAs,
      outcome.ranged(best?.speed?.perUser),
      outcome.firstToken(best),
      dollars(cost?.perHour),
      cost && dollars(perMonth(cost)),
      dollars(cost?.perMillionTokens),
    ];
  };
  const columns = [
    ["GPU"],
    ["How many", "number count"],
    ["Runs as", "own-line"],
    ["Tokens/s", "number"],
    ["First token", request.max_ttft ? "number" : "number secondary"],
    ["An hour", "number secondary"],
    ["A month", "number"],
    ["1M tokens", "number secondary"],
  ];
  const isPriced = request.price && state.gpu;
  return section(
    "On other GPUs",
    note(
      `The fewest of each that hold this workload${hasTargets(request) ? " and meet your targets" : ""}, cheapest first. `,
      `Less practical plans follow: several machines of desktop cards, several llama.cpp servers, or over ${MAX_USUAL_TTFT} s for a first token. `,
      `Prices are typical rents${isPriced ? ", except the one that you gave" : ""}. `,
      `Speeds are for each user, with ${outcome.requestInWords(lengthsFor(question))}.`,
    ),
    ledger("Devices", columns, rentals.map(row)),
  );
}

export function weightsSection(catalog, question, chosen) {
  const { model, record, menu, request } = question;
  if (!menu) return null;
  const origin = (choice) => {
    const repository = choice.repository && weightsId(model.id, { ...choice, must_be_made: false });
    if (!repository)
      return html("span", { class: "unknown" }, choice.must_be_made ? "Nowhere known" : "Made on loading");
    if (repository === model.id) return "This repository";
    return catalog.find(repository) ? modelLink(catalog.find(repository)) : repositoryLink(record, repository);
  };
  const here = (choice) => {
    const attempt = attemptWith(question, choice);
    const { best, miss, profile, refusal, engine } = attempt;
    if (best) {
      const on = html("small", { class: "engine" }, ` on ${engine.FACTS.title}`);
      return [[needs(attempt), on], outcome.ranged(best.speed?.perUser)];
    }
    if (refusal) return [missed(model, "unloadable"), null];
    if (miss !== "unknown" || !profile) return [missed(model, miss), null];
    if (!holdsWeights(attempt)) return [missed(model, "too_large"), null];
    return [request.hardware.count ? "The weights fit" : `At least ${integer(gpusForWeights(attempt))}`, null];
  };
  const needs = (attempt) =>
    request.hardware.count
      ? [outcome.offloadInWords(attempt.best) ? "Fits with RAM" : "Fits", outcome.planCautions(attempt)]
      : gpusOf(attempt);
  const row = (choice) => {
    const quant = quantOf(choice);
    return [
      current(chosen && isSameWeights(choice, chosen)),
      route({ quant }, { "data-key": `quant ${quant}` }, choice.label),
      origin(choice),
      orUnknown(outcome.choiceBytes(model, menu, choice)),
      ...(request.hardware ? here(choice) : []),
    ];
  };
  const planned = [
    [request.hardware?.count ? "Here" : "GPUs", "number"],
    ["Tokens/s", "number secondary"],
  ];
  const columns = [
    ["Precision"],
    ["Download from", "own-line"],
    ["Size", "number"],
    ...(request.hardware ? planned : []),
  ];
  return section("Weights", ledger("Weights", columns, distinctChoices(menu).map(row)));
}
