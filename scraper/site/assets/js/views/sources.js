// The config, the card and the weights side by side, each with a link to what was read.

import { html } from "../ui/dom.js";
import { integer, percent, shapesSource, source } from "../data/format.js";
import { hubLink, revisionUrl } from "../ui/hub.js";
import { badge, note, orUnknown, section } from "../ui/parts.js";

/** Only a record of the Hub's files is known to have them there. */
const fileUrl = (model, file) => (file && model.provenance.origin === "hub" ? revisionUrl(model, "blob", file) : null);

function estimatedSource(model) {
  const { estimated } = model.counts;
  const file = model.provenance.config_file;
  return {
    key: "estimated",
    title: `Counted from ${shapesSource(model)}`,
    total: estimated?.total,
    details: estimated
      ? [estimated.exact ? "Exact to the parameter." : "Approximate.", `${integer(estimated.active)} active.`]
      : ["No shapes were read."],
    link: hubLink(fileUrl(model, file), file),
  };
}

/** A line number holds only at the commit that was read. */
function cardLink(model, line) {
  const card = fileUrl(model, "README.md");
  if (card && model.revision) return hubLink(`${card}?code=true#L${line}`, `README.md, line ${line}`);
  return hubLink(card, "README.md");
}

function statedSource(model) {
  const { stated } = model.counts;
  return {
    key: "stated",
    title: "Stated on the card",
    total: stated?.total,
    details: stated
      ? [`Written as “${stated.text}”.`, stated.active !== null && `${integer(stated.active)} active.`]
      : ["No figure from a card."],
    link: stated && cardLink(model, stated.line),
  };
}

function weightsSource(model) {
  const { safetensors, gguf, base_model: base } = model.counts;
  const files = model.provenance.origin === "hub" ? revisionUrl(model, "tree") : null;
  const common = { title: "Held in the weights", link: hubLink(files, "Files") };
  if (safetensors) {
    const via = safetensors.via === "headers" ? "From the safetensors headers." : "From the Hub's safetensors summary.";
    const mtp = safetensors.mtp > 0 && `Leaves out ${integer(safetensors.mtp)} in multi-token-prediction layers.`;
    return { ...common, key: "safetensors", total: safetensors.total, details: [via, mtp] };
  }
  if (gguf) {
    const via = gguf.via === "headers" ? "From the GGUF headers." : "From the Hub's GGUF summary.";
    return { ...common, key: "gguf", total: gguf.total, details: [via] };
  }
  if (base) return { ...common, key: "base_model", total: base.total, details: [`Taken from its base, ${base.id}.`] };
  return { ...common, key: "safetensors", details: ["No count from weight files."] };
}

function difference(total, reference) {
  if (total === reference) return "The same as the count from the shapes.";
  return `${percent(Math.abs(total / reference - 1))} ${total > reference ? "above" : "below"} the count from the shapes.`;
}

function card({ key, title, total, details, link }, model) {
  const headline = key === model.param_source;
  const reference = model.counts.estimated?.total;
  const compared = key !== "estimated" && total > 0 && reference > 0 && difference(total, reference);
  return html(
    "li",
    { class: headline && "headline" },
    html("h3", { class: "tagged" }, title, headline && badge("headline", "accent")),
    html("p", { class: "figure" }, orUnknown(integer(total))),
    note([...details, compared].filter(Boolean).join(" ")),
    link,
  );
}

const whereLinksGo = ({ revision }) =>
  revision
    ? `The links go to revision ${revision.slice(0, 7)}, at which the files were read.`
    : "The links go to the Hub's current files, which may differ from the copies that these figures are from.";

export function sourcesSection(model) {
  const sources = [estimatedSource(model), statedSource(model), weightsSource(model)];
  const assumptions = model.counts.estimated?.assumptions ?? [];
  const remarks = [
    source(model) && `The headline size comes from ${source(model)}.`,
    sources.some(({ link }) => link) && whereLinksGo(model),
  ];
  return section(
    "Three sources",
    html(
      "ul",
      { class: "sources" },
      sources.map((entry) => card(entry, model)),
    ),
    note(remarks.filter(Boolean).join(" ")),
    assumptions.length > 0 && [
      html("h3", {}, `Assumed where ${shapesSource(model)} is silent`),
      html(
        "ul",
        { class: "note assumptions" },
        assumptions.map((assumption) => html("li", {}, assumption)),
      ),
    ],
  );
}
