// The form that narrows the list.

import { TASKS } from "../data/constants.js";
import { checkbox, entry, field, menu, multiChoice, radioGroup, stateForm } from "../ui/controls.js";
import { fill, html } from "../ui/dom.js";
import { sentenceCase } from "../data/format.js";
import { defaultOf } from "../data/state.js";

export const FILTER_KEYS = ["q", "task", "commercial", "publisher", "license", "kind", "min", "max", "since"];

const KINDS = [
  ["", "All"],
  ["dense", "Dense"],
  ["moe", "MoE"],
];

/** Those of `keys` that are not at their default. */
export const inForce = (keys, state) => keys.filter((key) => String(state[key]) !== String(defaultOf(key)));

const size = (name, label) => entry(name, label, { "aria-label": `Size ${label.toLowerCase()}` });

const group = (legend, className, controls) =>
  html("fieldset", { class: "field" }, html("legend", {}, legend), html("div", { class: className }, controls));

export function filterForm({ models, facets }) {
  const isDated = models.some((model) => model.created_on !== null);
  const choices = [
    multiChoice("publisher", "Publishers", facets.publisher),
    multiChoice("license", "Licences", facets.license),
  ];
  const since = field("Created since", html("input", { name: "since", type: "date", max: "9999-12-31" }));
  const tasks = [["", "Any"], ...TASKS.map((task) => [task, sentenceCase(task)])];
  const purpose = [field("Task", menu("task", tasks)), checkbox("commercial", "yes", "For commercial use")];
  const summary = html("summary");
  const more = html(
    "details",
    { class: "more" },
    summary,
    html("div", { class: "purpose" }, purpose),
    html(
      "div",
      { class: "fields" },
      choices.map(({ element }) => element),
      radioGroup("kind", "Architecture", KINDS),
      group("Size, such as 7B", "pair", [size("min", "From"), size("max", "To")]),
      since,
    ),
  );
  const wide = matchMedia("(min-width: 44rem)");
  more.open = wide.matches;
  wide.addEventListener("change", () => (more.open = wide.matches));
  const search = entry("q", "qwen coder 4-bit, llama3.1:70b, or a Hub address", { type: "search" });
  const form = stateForm({ class: "filters", role: "search" }, [field("Search", search), more]);

  function sync(state) {
    const active = inForce(FILTER_KEYS, state).filter((key) => key !== "q").length;
    form.sync(state);
    for (const choice of choices) choice.sync(state);
    since.hidden = !isDated && state.since === null;
    fill(summary, active ? `Filters (${active})` : "Filters");
  }

  return { element: form.element, sync };
}
