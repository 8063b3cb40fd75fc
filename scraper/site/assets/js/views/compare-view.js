// A few models side by side under one workload.

import { contextWarning, isPastLimit, lengthsFor, planFor, whyUnknown } from "./advice.js";
import { announce } from "../ui/announce.js";
import { breakdownBar, breakdownLegend } from "./breakdown.js";
import { fill, html } from "../ui/dom.js";
import { recordWarnings, repositoryFacts, shapeFacts } from "./facts.js";
import { planFileOf, recordFile } from "../data/files.js";
import * as format from "../data/format.js";
import { forVisitors } from "../data/messages.js";
import { need } from "../data/load.js";
import { memoryPlot } from "./memory-plot.js";
import { whyMissing } from "./missing.js";
import * as outcome from "./outcome.js";
import * as parts from "../ui/parts.js";
import { backLink, badge, badges, caution, figure, modelLink, note, orUnknown } from "../ui/parts.js";
import { cacheBytes, costOf } from "../plan/describe.js";
import { hasRequestTokens } from "../plan/request.js";
import { readPlans } from "../data/plans.js";
import { hostedCost, perMonth } from "./money.js";
import { questionFor } from "./question.js";
import { seriesKey } from "../ui/plot.js";
import { MISSES, contextLimit } from "../data/rows.js";
import { shareButton } from "../ui/share.js";
import { MAX_COMPARED } from "../data/state.js";
import { removeButton, shortNames } from "../ui/tray.js";
import { weightsAlone } from "./verdict.js";
import { workloadForm } from "./workload-form.js";

const sizeFacts = ({ model, record }) => [
  ["Total parameters", parts.totalSize(model)],
  ["Active per token", parts.activeSize(model)],
  ["Type", parts.modelType(model)],
  ["Breakdown", record.counts.estimated?.total ? breakdownBar(record.counts.estimated) : null],
  ["Size from", format.source(record)],
  ["Longest context", parts.longestContext(model)],
  ["Warnings", recordWarnings(record).flat().join(" ") || "None"],
];

function gpusNeeded({ model, state, attempt, choice, best, exceeds, unknown, isCheapest, leavesRam }) {
  if (attempt?.refusal) return note(forVisitors(attempt.refusal));
  if (unknown) return note(weightsAlone(attempt) ?? "No plan");
  if (!best) return note(MISSES[attempt.miss][0](model));
  return [
    html("strong", {}, figure(outcome.planHardware(best), outcome.isHypothetical(choice) && "hypothetical")),
    isCheapest && [" ", badge("cheapest practical rental")],
    leavesRam && [" ", badge("RAM not used")],
    exceeds && caution(`more than ${state.gpus}`),
    outcome.planCautions(attempt),
  ];
}

/** The config's limit is what an engine enforces. The card may give a shorter context as the native one. */
function contextBadge(column) {
  const warning = contextWarning(column);
  if (!warning) return null;
  const text = isPastLimit(column) ? "past its limit" : `native ${format.tokens(column.record.context.stated)}`;
  return badge(text, "caution", warning);
}

function memoryFacts(column) {
  const { model, record, menu, request, lengths, choice, best, unknown } = column;
  const cache = unknown
    ? note(`Unknown: ${unknown}.`)
    : figure(format.bytes(cacheBytes(record, request, lengths.held)), model.caveats.cache);
  return [
    ["GPUs", request.hardware && gpusNeeded(column)],
    ["Layout", best ? outcome.howItRuns(best) : null],
    ["Users that fit in memory", format.integer(best?.maxUsers)],
    ["Context", [format.tokens(lengths.context), " ", contextBadge(column)]],
    ["Precision", choice?.label ?? null],
    ["Weights", choice ? outcome.choiceBytes(model, menu, choice) : null],
    ["Cache and state", cache],
  ];
}

function speedFacts({ record, best }) {
  const [cost, hosted] = best ? [costOf(best), hostedCost(record, best)] : [];
  return [
    ["Tokens a second, each user", outcome.ranged(best?.speed?.perUser)],
    ["First token", outcome.firstToken(best)],
    ["An hour", outcome.priced(cost?.perHour, cost)],
    ["A month", outcome.priced(cost && perMonth(cost), cost)],
    ["A month, hosted", hosted ? `${format.dollars(hosted.perMonth)} at ${hosted.provider}` : null],
    ["1M output tokens", outcome.priced(cost?.perMillionTokens, cost)],
  ];
}

/** `columns` has each model's `[label, value]` pairs. A row that is unknown for every model is left out. */
function rowGroup(title, columns) {
  const rows = columns[0]
    .map(([label], index) => [label, columns.map((pairs) => pairs[index][1])])
    .filter(([, values]) => values.some((value) => value !== null))
    .map(([label, values]) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, label),
        values.map((value) => html("td", {}, orUnknown(value))),
      ),
    );
  const heading = html("tr", { class: "group" }, html("th", { scope: "rowgroup", colspan: columns.length + 1 }, title));
  return rows.length > 0 && html("tbody", {}, heading, rows);
}

function comparison(columns) {
  const heading = ({ model }) => html("th", { scope: "col" }, modelLink(model));
  const tools = ({ model, unknown }, index) =>
    html(
      "td",
      {},
      html("div", { class: "tagged" }, removeButton(model.id), !unknown && seriesKey(index), badges(model)),
    );
  return html(
    "table",
    { class: "comparison", "aria-label": "Comparison", style: { "--models": columns.length } },
    html("thead", {}, html("tr", {}, html("td"), columns.map(heading))),
    html("tbody", {}, html("tr", {}, html("td"), columns.map(tools))),
    rowGroup(`For ${outcome.loadInWords(columns[0].request, columns[0].lengths)}`, columns.map(memoryFacts)),
    rowGroup(`Speed and cost, with ${outcome.requestInWords(columns[0].lengths)}`, columns.map(speedFacts)),
    rowGroup("Size", columns.map(sizeFacts)),
    rowGroup(
      "Shape",
      columns.map(({ model, record }) => shapeFacts(model, record, "None")),
    ),
    rowGroup(
      "Repository",
      columns.map(({ model, record }) => repositoryFacts(model, record)),
    ),
  );
}

function planColumn(question) {
  const planned = planFor(question);
  return { ...question, ...planned, lengths: lengthsFor(question), unknown: whyUnknown(question, planned.choice) };
}

function seriesOf({ model, record, request, choice, unknown }, index, label) {
  if (unknown) return { label, reason: `${unknown}.` };
  const sizes = (context) => [choice.loaded_bytes, cacheBytes(record, request, context)];
  const precision = outcome.isHypothetical(choice) ? `hypothetical ${choice.label}` : choice.label;
  return { label: `${label}, ${precision}`, index, limit: contextLimit(model), sizes };
}

export function compareView(catalog) {
  const [form, chart] = [workloadForm(catalog, "As needed"), memoryPlot()];
  const [back, missing, standIn, legend] = [html("nav"), html("div"), html("div"), html("div")];
  const table = html("div");
  const results = html(
    "div",
    { class: "compared" },
    table,
    legend,
    parts.section("Memory against context", chart.element),
  );
  const advice = html("p", {}, `Tick up to ${MAX_COMPARED} models in the table to see them side by side.`);
  const nothing = html("div", { class: "message" }, html("h2", {}, "Nothing to compare yet"), advice);
  const share = shareButton();
  const heading = html(
    "header",
    { class: "model-header" },
    html("h1", { tabindex: -1 }, "Side by side"),
    share.element,
  );
  const modelsOf = ({ compare }) => compare.map(catalog.find).filter(Boolean);
  const filesOf = (state) => modelsOf(state).flatMap((model) => [recordFile(model), planFileOf(catalog, model)]);

  function update(state) {
    const models = modelsOf(state);
    const absent = state.compare.filter((id) => !catalog.find(id));
    const { values: loaded, placeholder } = need("the models", ...filesOf(state));
    // One context for all: by default the usual one, or the longest that each of them supports.
    const usualContext = Math.min(catalog.hardware.defaults.context, ...models.map(contextLimit).filter(Boolean));
    fill(back, backLink());
    share.sync();
    fill(
      missing,
      absent.map((id) => {
        const why = whyMissing(id);
        return why.placeholder ?? note(why.text, " ", removeButton(id));
      }),
    );
    fill(standIn, models.length === 0 ? nothing : placeholder);
    form.sync(state, { usualContext });
    form.element.hidden = models.length === 0;
    results.hidden = models.length === 0 || Boolean(placeholder);
    if (results.hidden) return;

    const context = state.context ?? (hasRequestTokens(state) ? null : String(usualContext));
    const columns = models.map((model, index) => {
      const [record, plans] = loaded.slice(2 * index);
      const { menu } = readPlans([plans], model);
      return planColumn(questionFor(catalog, { ...state, context, launcher: "shell" }, { model, record, menu }));
    });
    const names = shortNames(models.map(({ id }) => id));
    fill(table, comparison(columns));
    fill(legend, breakdownLegend(columns.map(({ record }) => record.counts.estimated)));
    const series = columns.map((column, index) => seriesOf(column, index, names[index]));
    chart.show("Weights and cache, before an engine adds its own", series, { context: columns[0].lengths.held });
    const answer = ({ best }, index) => `${names[index]}: ${best ? outcome.planHardware(best) : "no plan"}`;
    announce(
      table,
      columns.some(({ request }) => request.hardware) ? columns.map(answer).join(". ") : "No device is chosen",
    );
  }

  const element = html("div", {}, back, heading, missing, form.element, standIn, results);
  return { title: "Side by side", element, update, files: (state) => filesOf(state).map(([file]) => file) };
}
