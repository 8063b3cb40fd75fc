// The history's events in words, and those of one model as a section of its page.

import { html } from "../ui/dom.js";
import { historyFile } from "../data/files.js";
import { billions, bytes, date, forVisitors, tokens } from "../data/format.js";
import { need } from "../data/load.js";
import { note, section } from "../ui/parts.js";

const CHANGES_IN_VIEW = 4;

// The fields that people plan by, in the order in which they are shown. Any other goes by its path in the record.
const FIELDS = new Map([
  ["parameters_billion", ["Total parameters", billions]],
  ["active_parameters_billion", ["Active parameters", billions]],
  ["memory.weight_bytes", ["Weights", bytes]],
  ["memory.kv_bytes_per_token", ["Cache per token", bytes]],
  ["max_seq_length", ["Longest context", tokens]],
  ["license", ["Licence"]],
  ["architecture", ["Type"]],
  ["gated", ["Gated"]],
  ["num_layers", ["Layers"]],
  ["created_at", ["Created"]],
  ["base_model", ["Base model"]],
]);
const rank = ({ field }) => (FIELDS.has(field) ? [...FIELDS.keys()].indexOf(field) : FIELDS.size);

function inWords(value, format) {
  if (typeof value === "number") return format?.(value) ?? value.toLocaleString("en");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return forVisitors(Array.isArray(value) ? value.join(", ") || "none" : (value ?? "unknown"));
}

function fieldChange({ field, old = null, new: now = null }) {
  const [label = html("code", {}, field), format] = FIELDS.get(field) ?? [];
  // Exact where rounding would hide the difference.
  const telling = inWords(old, format) === inWords(now, format) ? undefined : format;
  const values = old === null && now === null ? "changed" : `${inWords(old, telling)} → ${inWords(now, telling)}`;
  return html("li", {}, label, " ", values);
}

/** The fields that an event corrected, each from what to what. */
export function corrections({ changes = [] }) {
  const items = changes.toSorted((a, b) => rank(a) - rank(b)).map(fieldChange);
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
    html("span", { class: "note" }, date(event.at) ?? event.at),
    html("div", {}, summary(event), corrections(event)),
  );

export function historySection(model) {
  if (!model.has_history) return section("History", note("No change is recorded."));
  const { values: [events] = [], placeholder } = need("its history", historyFile(model));
  return section("History", placeholder ?? html("ul", { class: "history" }, events.toReversed().map(entry)));
}
