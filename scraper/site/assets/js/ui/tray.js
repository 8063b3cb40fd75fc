// The bar that collects the models to compare.

import { html } from "./dom.js";
import { name } from "../data/format.js";
import { route } from "./parts.js";
import { toggle } from "../data/state.js";

export const removeButton = (id, attributes = {}) =>
  html(
    "button",
    {
      class: "remove",
      "aria-label": `Remove ${id}`,
      "data-key": `remove ${id}`,
      on: { click: () => toggle("compare", id) },
      ...attributes,
    },
    "×",
  );

/** The names alone, unless two are the same. */
export function shortNames(ids) {
  const names = ids.map((id) => name({ id }));
  return new Set(names).size === names.length ? names : ids;
}

export function compareTray({ compare, model }) {
  if (compare.length === 0) return null;
  // The tray goes with its last model, and the focus returns to the control that adds one.
  const successor = compare.length === 1 && (model ? "compare" : `compare ${compare[0]}`);
  const chip = (label, index) =>
    html("li", {}, html("span", {}, label), removeButton(compare[index], { "data-successor": successor }));
  return html(
    "aside",
    { class: "tray", "aria-label": "Models to compare" },
    html("ul", {}, shortNames(compare).map(chip)),
    route(
      { view: "compare", model: null, change: null },
      { class: "button primary", "data-key": "tray" },
      `Compare ${compare.length}`,
    ),
  );
}
