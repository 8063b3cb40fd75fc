// One model: what to order for it, and then its figures and their sources.

import { distinctChoices } from "./advice.js";
import { devicesSection, weightsSection } from "./alternatives.js";
import { breakdownSection } from "./breakdown.js";
import { fill, html } from "../ui/dom.js";
import { recordWarnings, repositoryFacts, shapeFacts } from "./facts.js";
import { planFileOf, recordFile } from "../data/files.js";
import * as format from "../data/format.js";
import { historySection } from "./history.js";
import { hubLink, pageUrl, repositoryLink } from "../ui/hub.js";
import { need } from "../data/load.js";
import { missingView } from "./missing.js";
import * as parts from "../ui/parts.js";
import { backLink, badges, facts, modelLink, note, route, section } from "../ui/parts.js";
import { planSection } from "./plan-section.js";
import { quantOf } from "../plan/choose.js";
import { readPlans } from "../data/plans.js";
import { questionFor } from "./question.js";
import { shareButton } from "../ui/share.js";
import { sourcesSection } from "./sources.js";
import { MAX_COMPARED, toggle } from "../data/state.js";
import { workloadForm } from "./workload-form.js";

const MAX_COPIES = 24;
const RELATIONS = new Map([
  ["quantized", "Quantised from"],
  ["finetune", "Fine-tuned from"],
  ["merge", "Merged from"],
]);

function notices(record) {
  const items = recordWarnings(record).map(([title, text]) => [html("strong", {}, title), " ", text]);
  return [parts.noticeList("Warnings", items), record.notes && note("Note from the overrides file: ", record.notes)];
}

function relatives(catalog, model, record) {
  const base = catalog.find(record.base_model);
  const copies = [...catalog.baseOf].filter(([, original]) => original === model).map(([copy]) => copy);
  const others = record.copies.filter(({ id }) => !copies.includes(catalog.find(id)));
  const otherItem = ({ id, format }) =>
    html("li", { class: "tagged" }, repositoryLink(record, id), format && parts.badge(format));
  const copyItem = (copy) => html("li", { class: "tagged" }, modelLink(copy), badges(copy));
  return [
    record.base_model &&
      base !== model &&
      section(
        RELATIONS.get(record.base_model_relation) ?? "Derived from",
        html("p", {}, base ? modelLink(base) : record.base_model),
      ),
    copies.length + others.length > 0 &&
      section(
        "Quantised copies",
        html("ul", { class: "copies" }, copies.slice(0, MAX_COPIES).map(copyItem), others.map(otherItem)),
        copies.length > MAX_COPIES && note(`The table has ${format.integer(copies.length - MAX_COPIES)} more.`),
      ),
  ];
}

function description(model, record) {
  const knownOnly = (pairs) => pairs.filter(([, value]) => value !== null);
  const shape = knownOnly(shapeFacts(model, record));
  const why = record.gated ? "The shape is unknown, because the repository is gated." : "The shape is unknown.";
  return [
    html(
      "div",
      { class: "columns" },
      breakdownSection(record),
      section(
        "Shape and repository",
        facts("ledger shape", [...shape, ...knownOnly(repositoryFacts(model, record))]),
        shape.length === 0 && note(why),
      ),
    ),
    sourcesSection(record),
  ];
}

function compareButton(model, { compare }) {
  const included = compare.includes(model.id);
  if (!included && compare.length >= MAX_COMPARED) {
    return route({ view: "compare" }, { class: "button" }, "Comparison is full");
  }
  const attributes = { class: "button", "data-key": "compare", on: { click: () => toggle("compare", model.id) } };
  return html("button", attributes, included ? "Remove from comparison" : "Add to comparison");
}

export function modelView(catalog, id) {
  const model = catalog.find(id);
  if (!model) return missingView(catalog, id);
  const files = [recordFile(model), planFileOf(catalog, model)];
  const [back, actions, standIn] = [html("nav"), html("div", { class: "actions" }), html("div")];
  const [warnings, others, described, related] = [
    html("div"),
    html("div", { class: "alternatives" }),
    html("div"),
    html("div"),
  ];
  const [form, plan, share] = [workloadForm(catalog, "As needed"), planSection(), shareButton()];
  const body = html(
    "div",
    {},
    warnings,
    section("What to order", form.element, plan.element),
    others,
    described,
    related,
  );
  const element = html(
    "article",
    {},
    back,
    html(
      "header",
      { class: "model-header" },
      html(
        "div",
        {},
        html("h1", { tabindex: -1 }, parts.qualifiedName(model)),
        html("p", { class: "tagged" }, parts.modelType(model), badges(model), parts.abilityMarks(model)),
      ),
      actions,
    ),
    facts("figures", [
      ["Total parameters", parts.totalSize(model)],
      ["Active per token", parts.activeSize(model)],
      ["Longest context", parts.longestContext(model)],
      [model.caveats.weights.includes("overridden") ? "Weights" : "Published weights", parts.publishedBytes(model)],
      ["Cache per token", parts.cachePerToken(model)],
    ]),
    standIn,
    body,
  );

  function update(state) {
    const { values: [record, plans] = [], placeholder } = need("the model", ...files);
    fill(back, backLink());
    const onHub = record && hubLink(pageUrl(record), "Open on the Hub", "button");
    fill(actions, compareButton(model, state), onHub, share.element);
    share.sync();
    fill(standIn, placeholder);
    body.hidden = Boolean(placeholder);
    if (placeholder) return;
    if (!described.firstChild) {
      fill(warnings, notices(record));
      fill(described, description(model, record));
    }
    const { menu } = readPlans([plans], model);
    const question = questionFor(catalog, state, { model, record, menu });
    const quants = menu
      ? distinctChoices(menu)
          .filter(({ quant }) => quant)
          .map(quantOf)
      : [];
    const usualContext = Math.min(catalog.hardware.defaults.context, model.max_seq_length || Infinity);
    form.sync(state, { quants, usualContext });
    form.element.hidden = !menu;
    const chosen = plan.update(question);
    fill(others, weightsSection(catalog, question, chosen), devicesSection(question));
    fill(related, historySection(model), relatives(catalog, model, record));
  }

  return { title: model.id, element, update, files: () => files.map(([file]) => file) };
}
