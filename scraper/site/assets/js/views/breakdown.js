// Where a model's parameters sit, as one bar and its legend.

import { html } from "../ui/dom.js";
import { compact, integer, percent } from "../data/format.js";
import { note, section } from "../ui/parts.js";

const LABELS = new Map([
  ["embedding", "Embedding"],
  ["attention", "Attention"],
  ["state_space", "Recurrent mixers"],
  ["mlp", "MLP"],
  ["experts", "Routed experts"],
  ["shared_experts", "Shared experts"],
  ["router", "Routers"],
  ["norm", "Norms"],
  ["head", "Output head"],
  ["tower", "Vision and audio encoders"],
]);

const label = (key) => LABELS.get(key) ?? key;
const colour = (key) => ({ "--colour": `var(--block-${LABELS.has(key) ? key : "norm"})` });

/** The blocks as segments. Routed experts are split into those that a token uses and those that it leaves idle. */
export function breakdownBar({ total, language, active, breakdown }) {
  const segment = (key, count, idle = false) =>
    count > 0 &&
    html("span", {
      class: idle && "idle",
      title: `${label(key)}${idle ? ", idle" : ""}: ${compact(count)}`,
      style: { ...colour(key), "flex-grow": (count / total) * 100 },
    });
  const blocks = Object.entries(breakdown);
  const segments = blocks.map(([key, count]) => {
    const idle = key === "experts" ? Math.min(count, Math.max(0, language - active)) : 0;
    return [segment(key, count - idle), segment(key, idle, true)];
  });
  const summary = blocks.map(([key, count]) => `${label(key)} ${percent(count / total)}`).join(", ");
  return html("div", { class: "bar", role: "img", "aria-label": summary }, segments);
}

/** The colours of several models' bars. */
export function breakdownLegend(estimates) {
  const keys = new Set(estimates.flatMap((estimate) => Object.keys(estimate?.breakdown ?? {})));
  const entry = (key) => html("span", {}, html("span", { class: "swatch", style: colour(key) }), label(key));
  const idle = keys.has("experts") && html("span", {}, "Hatched: experts that a token leaves idle");
  return keys.size > 0 && html("p", { class: "legend" }, html("strong", {}, "Breakdown"), [...keys].map(entry), idle);
}

export function breakdownSection({ counts: { estimated }, param_source: source }) {
  const title = "Where the parameters are";
  if (!estimated?.total) return section(title, note("There is no breakdown, because this model's shapes are unknown."));
  const row = ([key, count]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, html("span", { class: "swatch", style: colour(key) }), label(key)),
      html("td", { class: "number" }, integer(count)),
      html("td", { class: "number" }, percent(count / estimated.total)),
    );
  const idle = estimated.language - estimated.active;
  return section(
    title,
    source === "manual_override" && note("This is the count from the shapes. The overrides file sets the total above."),
    breakdownBar(estimated),
    html(
      "table",
      { class: "ledger", "aria-label": "Parameters by block" },
      html("tbody", {}, Object.entries(estimated.breakdown).map(row)),
    ),
    idle > 0 &&
      note(
        `Hatched: the ${compact(idle)} parameters in experts that a given token leaves idle. They still take memory.`,
      ),
  );
}
