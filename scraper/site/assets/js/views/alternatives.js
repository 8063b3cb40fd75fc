// The same workload on other GPUs, as `compare` gives it, and with the model's other weights.

import { html } from "../ui/dom.js";
import { dollars, integer } from "../data/format.js";
import { repositoryLink } from "../ui/hub.js";
import * as outcome from "./outcome.js";
import { caution, ledger, modelLink, note, orUnknown, route, section } from "../ui/parts.js";
import { choose, quantOf } from "../plan/choose.js";
import { comparisonKey, costOf, gpusForWeights, holdsWeights } from "../plan/describe.js";
import { weightsId } from "../plan/engines/shell.js";
import { sortedBy } from "../plan/numbers.js";
import { hasTargets } from "../plan/request.js";
import { MISSES } from "../data/rows.js";

const missed = (model, miss) => html("span", { class: "unknown" }, MISSES[miss][0](model));
const current = (isCurrent) => ({ "aria-current": isCurrent && "true" });
const gpusOf = (attempt) => [html("strong", {}, integer(attempt.best.gpus)), outcome.planCautions(attempt)];

export function devicesSection(catalog, { model, menu, state }) {
  if (!menu) return null;
  const gpus = catalog.hardware.gpus.filter((gpu) => gpu.dollars_per_hour || gpu.name === state.gpu);
  const options = gpus.map(({ name }) => {
    const price = name === state.gpu ? state.price : null;
    const changes = { gpu: name, gpus: null, gpu_memory_gb: null, gpu_bandwidth_gbs: null, ram_gb: null, price };
    const attempt = choose(menu, outcome.requestFor(catalog, { ...state, ...changes }));
    return { name, changes, attempt, best: attempt?.best };
  });
  const row = ({ name, changes, attempt, best }) => {
    const cost = best && costOf(best);
    return [
      current(name === state.gpu),
      route(changes, { "data-key": `device ${name}` }, name),
      best ? gpusOf(attempt) : missed(model, attempt?.miss ?? "unpublished"),
      best && [
        `${attempt.choice.label} on ${outcome.howItRuns(best)}`,
        outcome.isHypothetical(attempt.choice) && caution("hypothetical"),
      ],
      outcome.ranged(best?.speed?.perUser),
      outcome.firstToken(best),
      dollars(cost?.perHour),
      dollars(cost?.perMillionTokens),
    ];
  };
  const columns = [
    ["GPU"],
    ["How many", "number"],
    ["Runs as", "secondary"],
    ["Tokens/s", "number"],
    ["First token", "number secondary"],
    ["An hour", "number"],
    ["1M tokens", "number secondary"],
  ];
  const rows = sortedBy(options, ({ best }) => comparisonKey(best)).map(row);
  return (
    options.some(({ best }) => best) &&
    section(
      "On other GPUs",
      note(
        "The fewest of each that hold this workload",
        `${hasTargets(state) ? " and meet your targets" : ""}, cheapest first. `,
        `Prices are typical rents${state.price ? ", except the one that you gave" : ""}, and speeds are for each user.`,
      ),
      ledger("Devices", columns, rows),
    )
  );
}

const isSame = (one, other) => one.label === other.label && one.stored_bytes === other.stored_bytes;

/** Largest first. Weights that nobody publishes are left out where they would be no narrower than the model's own. */
export function distinctChoices({ choices }) {
  const own = choices.find((choice) => choice.quant === null);
  const isOffered = (choice) =>
    choice === own ||
    choice.bits !== null ||
    choice.source === "variant" ||
    choice.stored_bytes < 0.9 * own.stored_bytes;
  const offered = [own, ...choices.filter(isOffered)];
  const distinct = offered.filter((choice, index) => offered.findIndex((other) => isSame(other, choice)) === index);
  return sortedBy(distinct, (choice) => [-choice.stored_bytes]);
}

export function weightsSection(catalog, { model, record, menu, request }, chosen) {
  if (!menu) return null;
  const origin = (choice) => {
    const repository = choice.repository && weightsId(model.id, { ...choice, must_be_made: false });
    if (!repository)
      return html("span", { class: "unknown" }, choice.must_be_made ? "Nowhere known" : "Made on loading");
    if (repository === model.id) return "This repository";
    return catalog.find(repository) ? modelLink(catalog.find(repository)) : repositoryLink(record, repository);
  };
  const here = (choice) => {
    // llama.cpp takes some checkpoints to mean their GGUF files, which have rows of their own.
    const alone = { ...menu, choices: menu.choices.filter((other) => isSame(choice, other)) };
    const attempt = choose(alone, { ...request, quant: quantOf(choice) });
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
      current(chosen && isSame(choice, chosen)),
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
    ["Download from", "origin"],
    ["Size", "number"],
    ...(request.hardware ? planned : []),
  ];
  return section("Weights", ledger("Weights", columns, distinctChoices(menu).map(row)));
}
