// The history's events in words, and those of one model as a section of its page.

import { html } from "../ui/dom.js";
import { historyFile } from "../data/files.js";
import { billions, bytes, date, tokens } from "../data/format.js";
import { need } from "../data/load.js";
import { forVisitors } from "../data/messages.js";
import { note, section } from "../ui/parts.js";
import { LABELS, TERMS } from "../data/wording.js";

const CHANGES_IN_VIEW = 4;

const [labels, terms] = [new Map(LABELS), new Map(TERMS)];
const order = LABELS.map(([, [text]]) => text);
const NUMBER_FORMATS = { billions, bytes, tokens };

/** `[text, format]`. A part of a labelled field has that field's words, but not its format. */
function labelOf(path) {
  if (labels.has(path)) return labels.get(path);
  const [text] = labelOf(path.split(".").slice(0, -1).join("."));
  return [text, null];
}

const rank = ({ field }) => order.indexOf(labelOf(field)[0]);

function inWords(value, format) {
  if (typeof value === "number") return NUMBER_FORMATS[format]?.(value) ?? value.toLocaleString("en");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join(", ") || "none";
  if (format === "date") return date(value) ?? "unknown";
  return (format === "term" && terms.get(value)) || (value ?? "unknown");
}

function correction({ field, old, new: now }) {
  const [label, format] = labelOf(field);
  const isHiddenByRounding = format !== "date" && inWords(old, format) === inWords(now, format);
  const [before, after] = [old, now].map((value) => inWords(value, isHiddenByRounding ? null : format));
  return format && before !== after ? `${label} ${before} → ${after}` : `${label} changed`;
}

/** The fields that an event corrected, each from what to what. */
export function corrections({ changes = [] }) {
  const phrases = new Set(changes.toSorted((a, b) => rank(a) - rank(b)).map(correction));
  const items = [...phrases].map((phrase) => html("li", {}, phrase));
  const rest = items.splice(CHANGES_IN_VIEW);
  const more = html("details", {}, html("summary", {}, `${rest.length} more`), html("ul", {}, rest));
  return items.length > 0 && html("div", { class: "note" }, html("ul", {}, items), rest.length > 0 && more);
}

export function summary({ change, parameters_billion: size, renamed_from: former, reason }) {
  if (change === "added") return `Added${size ? ` with ${billions(size)} parameters` : ""}`;
  if (change === "renamed") return `Renamed from ${former}`;
  return change === "removed" ? `Removed${reason ? `: ${forVisitors(reason)}` : ""}` : "Corrected";
}

const entry = (event) =>
  html(
    "li",
    {},
    html("span", { class: "note" }, date(event.at) ?? "Undated"),
    html("div", {}, summary(event), corrections(event)),
  );

export function historySection(model) {
  if (!model.has_history) return section("History", note("No change is recorded."));
  const { values: [events] = [], placeholder } = need("its history", historyFile(model));
  return section("History", placeholder ?? html("ul", { class: "history" }, events.toReversed().map(entry)));
}
