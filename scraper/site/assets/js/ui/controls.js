// Form controls. Each is named after the key of the state that it edits.

import { fill, html } from "./dom.js";
import { billions, integer } from "../data/format.js";
import { defaultOf, parse, toggle, update } from "../data/state.js";

export const field = (label, control, className = "") =>
  html("label", { class: `field ${className}` }, html("span", {}, label), control);

export const options = (pairs) => pairs.map(([value, label]) => html("option", { value }, label));

export const menu = (name, pairs) => html("select", { name }, options(pairs));

/** Text rather than a number, so that `32k` and `1T` arrive as they were typed. */
export const entry = (name, placeholder, attributes = {}) =>
  html("input", { name, type: "text", placeholder, spellcheck: "false", autocapitalize: "off", ...attributes });

export const checkbox = (name, value, label) =>
  html("label", { class: "check" }, html("input", { type: "checkbox", name, value }), label);

/** One of a few `[value, label]` choices, side by side. */
export function radioGroup(name, legend, choices) {
  const choice = ([value, label]) => html("label", {}, html("input", { type: "radio", name, value }), label);
  return html(
    "fieldset",
    { class: "field" },
    html("legend", {}, legend),
    html("div", { class: "switch" }, choices.map(choice)),
  );
}

const SEARCHED_FROM = 8;

/** A box that hides the `items` whose name doesn't contain its text. Enter ticks the first that is left. */
function choiceSearch(label, names, items) {
  const none = html("p", { class: "note", role: "status" });
  const input = () => {
    const wanted = box.value.trim().toLowerCase();
    for (const [index, item] of items.entries()) item.hidden = !names[index].includes(wanted);
    fill(none, items.every((item) => item.hidden) && "None has that name.");
  };
  const keydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    const exact = items[names.indexOf(box.value.trim().toLowerCase())];
    (exact ?? items.find((item) => !item.hidden))?.control.click();
  };
  const box = entry(null, "Find…", {
    type: "search",
    "aria-label": `Find ${label.toLowerCase()}`,
    on: { input, keydown },
  });
  return [box, none];
}

/** Any number of a facet's names, ticked in a list that drops down. */
export function multiChoice(key, label, facet) {
  const summary = html("summary");
  const boxes = [...facet.values()].map(({ name }) =>
    html("input", { type: "checkbox", value: name, on: { change: () => toggle(key, name) } }),
  );
  const items = [...facet.values()].map(({ name, count }, index) =>
    html("label", { class: "check" }, boxes[index], html("span", {}, name), html("small", {}, count)),
  );
  const search = facet.size >= SEARCHED_FROM && choiceSearch(label, [...facet.keys()], items);
  const list = html("details", { class: "choices" }, summary, html("div", { tabindex: -1 }, search, items));
  const closeUnlessWithin = (target) => {
    if (!list.contains(target)) list.open = false;
  };
  addEventListener("click", ({ target }) => closeUnlessWithin(target));
  addEventListener("focusin", ({ target }) => closeUnlessWithin(target));
  list.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    list.open = false;
    summary.focus();
  });

  function sync(state) {
    fill(summary, html("span", { class: "unseen" }, `${label}: `), state[key].join(", ") || "Any");
    for (const box of boxes) box.checked = state[key].includes(box.value);
    element.hidden = facet.size === 0 && state[key].length === 0;
  }

  const element = html("fieldset", { class: "field" }, html("legend", {}, label), list);
  return { element, sync };
}

/** A value as one would type it, where that reads back the same. */
function typed(key, value) {
  if (value === null || value === defaultOf(key)) return "";
  const short = { context: integer, min: billions, max: billions }[key]?.(value);
  return short && parse(key, short).value === value ? short : String(value);
}

// The fields that hold a bad text. They count as empty: on the way to `32kk` one said `3`, which nobody meant.
const stuck = new Set();
addEventListener("click", ({ target }) => target.closest("a[data-route]") && stuck.clear(), { capture: true });

/** A form that writes its controls to the state, with `alsoChange(key, value)`, and shows the state on `sync`. */
export function stateForm(attributes, children, alsoChange = () => ({})) {
  const problem = html("p", { class: "problem", role: "alert" });
  const controls = () => [...element.querySelectorAll("[name]")];
  const isTyped = (control) => control.matches("input:not([type=radio], [type=checkbox])");

  function complain() {
    for (const control of controls()) control.ariaInvalid = stuck.has(control) ? "true" : null;
    const complaint = (control) => {
      const label = control.ariaLabel ?? control.closest(".field").firstChild.textContent;
      return `${label}: “${control.value}” is not in use. ${parse(control.name, control.value).hint} `;
    };
    fill(
      problem,
      controls()
        .filter((control) => stuck.has(control))
        .map(complaint),
    );
  }

  function edit({ target }) {
    if (!target.name) return;
    const { value, hint } = parse(target.name, target.type === "checkbox" && !target.checked ? "" : target.value);
    stuck.delete(target);
    if (hint) stuck.add(target);
    const changes = { ...alsoChange(target.name, value), [target.name]: hint ? defaultOf(target.name) : value };
    update(changes, isTyped(target) ? target.name : null);
    complain();
  }

  const on = { input: edit, submit: (event) => event.preventDefault() };
  const element = html("form", { autocomplete: "off", ...attributes, on }, children, problem);

  function sync(state) {
    for (const control of controls()) {
      const value = state[control.name];
      if (value !== defaultOf(control.name)) stuck.delete(control);
      if (control.matches("[type=radio], [type=checkbox]")) control.checked = control.value === (value ?? "");
      else if (!isTyped(control)) control.value = value ?? "";
      else if (!stuck.has(control) && parse(control.name, control.value).value !== value) {
        control.value = typed(control.name, value);
      }
    }
    complain();
  }

  return { element, sync };
}
