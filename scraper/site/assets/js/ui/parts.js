// Small pieces that several views share.

import { html } from "./dom.js";
import { UNKNOWN, billions, bytes, name, publisher, quantisation, tokens } from "../data/format.js";
import { contextLimit } from "../data/rows.js";
import { href } from "../data/state.js";

/** A link to this page with `changes` made to its state. */
export const route = (changes, attributes, ...children) =>
  html("a", { href: href(changes), "data-route": true, ...attributes }, children);

/** A name that may wrap after each of its parts, which a browser would not do before a digit. */
export const wrappable = (text) => text.split(/(?<=[-_/])/).map((part, index) => [index > 0 && html("wbr"), part]);

export const qualifiedName = (model) => [
  publisher(model) && html("span", { class: "publisher" }, wrappable(`${publisher(model)}/`)),
  wrappable(name(model)),
];

export const modelLink = (model, changes = {}) =>
  route(
    { model: model.id, view: null, change: null, ...changes },
    { "data-key": `open ${model.id}` },
    qualifiedName(model),
  );

export const backLink = () =>
  route({ model: null, view: null, change: null }, { class: "back", "data-key": "back" }, "← All models");

export const message = (title, ...body) => html("div", { class: "message" }, html("h1", { tabindex: -1 }, title), body);

export const section = (title, ...body) => html("section", { class: "section" }, html("h2", {}, title), body);

export const note = (...text) => html("p", { class: "note" }, text);

export const orUnknown = (value) => value ?? html("span", { class: "unknown" }, UNKNOWN);

export const noticeList = (label, items) =>
  items.length > 0 &&
  html(
    "ul",
    { class: "notices", "aria-label": label },
    items.map((item) => html("li", { class: "notice" }, item)),
  );

/** A description list of `[term, value]` pairs. */
export const facts = (className, pairs) =>
  html(
    "dl",
    { class: className },
    pairs.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, orUnknown(value)))),
  );

/** A table whose rows start with their heading. A column is `[title, className]`, and a row `[attributes, ...cells]`. */
export function ledger(label, columns, rows) {
  const cell = (content, index) =>
    html(index ? "td" : "th", { scope: !index && "row", class: columns[index][1] }, content);
  const headings = columns.map(([title, className]) => html("th", { scope: "col", class: className }, title));
  return html(
    "table",
    { class: "ledger", "aria-label": label },
    html("thead", {}, html("tr", {}, headings)),
    html(
      "tbody",
      {},
      rows.map(([attributes, ...cells]) => html("tr", attributes, cells.map(cell))),
    ),
  );
}

export const badge = (text, className = "", title = null) => html("span", { class: `badge ${className}`, title }, text);

export const badges = (model) => [
  model.quantization && badge(quantisation(model), "", `Quantised as ${model.quantization}`),
  model.gated && badge("gated", "", "The Hub asks for an access grant"),
];

const COMMERCIAL_USE = {
  yes: "commercial",
  conditional: "commercial with conditions",
  no: "non-commercial",
};

/** What a model is known to do, and what its licence allows. Some weights have fewer `abilities` than their model. */
export function abilityMarks(model, abilities = model.abilities) {
  const use = model.commercial_use;
  const words = [...abilities.map((word) => (word === "base" ? "base model" : word)), COMMERCIAL_USE[use]];
  const mark = (word, index) => [
    index > 0 && " · ",
    html("span", { class: word === COMMERCIAL_USE.no && "shortfall" }, word),
  ];
  return words.some(Boolean) && html("small", { class: "abilities" }, words.filter(Boolean).map(mark));
}

const RECURRENT = {
  some: ["hybrid", "Some of its layers keep a state of fixed size in place of a KV cache"],
  all: ["recurrent", "Its layers keep a state of fixed size, and no KV cache"],
};

export function kind({ architecture, recurrent_layers: recurrent }) {
  const [word, title] = RECURRENT[recurrent] ?? [];
  const label = [architecture === "moe" ? "MoE" : "Dense", word].filter(Boolean).join(" ");
  return architecture && html("span", { class: `kind ${architecture}`, title }, label);
}

const CAVEATS = new Map([
  ["hypothetical", "Nobody is known to publish these weights, so their size is an estimate"],
  ["assumed", "The repository doesn't say what precision its weights have"],
  ["overridden", "Set by hand, in place of what the files give"],
  ["stale", "The last refresh did not confirm this record"],
  ["disputed", "The model's card and its files disagree"],
  ["unconfirmed", "From a copy of the config, as the Hub's own is behind a gate"],
  ["coarse", "Planned from totals, and not layer by layer"],
  ["tight", "Little is spare, and the engine may take more than planned"],
  ["raised limit", "It needs more memory than the GPU gets by default"],
  ["too slow", "It misses a target"],
  ["may miss", "It meets your targets as expected, but not at the slow end of the range"],
  ["speed unknown", "Too little is known of the device to check the targets or the rate"],
  ["typical", "From a typical rental price, which may be far from yours"],
]);

/** A badge to put after a figure. */
export const caution = (caveat, title = CAVEATS.get(caveat)) => [" ", badge(caveat, "caution", title)];

/** `value`, marked if the overrides file set any of the record's `keys`. */
export const marked = (model, keys, value) =>
  keys.some((key) => model.overridden.includes(key)) ? [orUnknown(value), caution("overridden")] : value;

/** A figure with its caveats, or null if it is unknown. `estimated` is so common that it is a sign, not a word. */
export function figure(text, ...caveats) {
  if (text === null) return null;
  const words = [...new Set(caveats.flat())].filter((caveat) => caveat && caveat !== "estimated");
  const sign = caveats.flat().includes("estimated") && html("abbr", { title: "Estimated" }, "≈\u202f");
  return [html("span", {}, sign, text), words.map((word) => caution(word))];
}

export const modelType = (model) => marked(model, ["architecture"], kind(model));
export const totalSize = (model) => figure(billions(model.parameters_billion), model.caveats.parameters);
export const activeSize = (model) => figure(billions(model.active_parameters_billion), model.caveats.parameters);
export const cachePerToken = (model) => figure(bytes(model.kv_bytes_per_token), model.caveats.cache);

export const longestContext = (model) => figure(tokens(contextLimit(model)), model.caveats.context);

/** The size of the weights, or the range of a GGUF repository's variants. */
export function publishedBytes(model) {
  const sizes = Object.values(model.variant_mb ?? {}).map((size) => size * 1e6);
  if (model.weight_bytes !== null || sizes.length === 0)
    return figure(bytes(model.weight_bytes), model.caveats.weights);
  return figure(`${bytes(Math.min(...sizes))} to ${bytes(Math.max(...sizes))}`, model.caveats.weights);
}
