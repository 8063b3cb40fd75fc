// The choice of the list's rows: filter, fit, sort and fold.

import { ancestors, collator, licences, precisionOf } from "./catalog.js";
import { allowsCommerce } from "./descriptions.js";
import { hasDevice } from "./devices.js";
import { instant, publisher, tokens } from "./format.js";
import { meaningOf, search } from "./search.js";
import { readContext } from "./units.js";
import { contextFor } from "./workload.js";

/** The context that a model is known to support, or null. */
export const contextLimit = (model) => model.max_seq_length || model.stated_context || null;

/** For each reason to leave a model out: how a row says it, and how a count of rows does. */
export const MISSES = {
  too_large: [() => "Too large", "too large"],
  too_slow: [() => "Too slow", "too slow"],
  short: [(model) => `Its context ends at ${tokens(contextLimit(model))}`, "with a shorter context"],
  unloadable: [() => "No engine starts it here", "that no engine starts here"],
  unpublished: [() => "Not offered at this precision", "not offered at this precision"],
  no_download: [() => "No known download fits", "with no known download that fits"],
  blind: [() => "Its files here take no images", "whose files here take no images"],
  unknown: [() => "Memory unknown", "of unknown memory"],
  unknown_context: [() => "Context unknown", "of unknown context"],
};

function anyOf(wanted) {
  const keys = wanted.map((name) => name.toLowerCase());
  return (names) => names.some((name) => keys.includes(name?.toLowerCase()));
}

/** The filters in force, each as `[what it needs to know, that value of a model, whether a known value passes]`. */
function activeFilters({ publisher: publishers, license, kind, min, max, since, task, commercial }) {
  const [key, fact] = task === "vision" ? ["input_modalities", "kind of input"] : ["tool_calling", "chat format"];
  const licencesOrNull = (model) => (licences(model).length > 0 ? licences(model) : null);
  const tasksOrNull = (model) => (model[key] === null && !model.tasks.includes(task) ? null : model.tasks);
  return [
    task !== null && [fact, tasksOrNull, (tasks) => tasks.includes(task)],
    commercial !== null && ["commercial use", (model) => model.commercial_use, allowsCommerce],
    publishers.length > 0 && ["publisher", (model) => [publisher(model)], anyOf(publishers)],
    license.length > 0 && ["licence", licencesOrNull, anyOf(license)],
    kind !== null && ["architecture", (model) => model.architecture, (value) => value === kind],
    (min ?? max) !== null && [
      "size",
      (model) => model.parameters_billion,
      (size) => size >= (min ?? 0) && size <= (max ?? Infinity),
    ],
    since !== null && ["creation date", (model) => instant(model.created_on), (time) => time >= instant(since)],
  ].filter(Boolean);
}

/**
 * The `rows` that no filter rules out, each as `{model, score, lacks}`, and what else `search` says.
 * `lacks` names the first value that a filter asks for and the model doesn't have.
 */
export function filterRows(catalog, state, originals) {
  const options = { originals, isPlanned: hasDevice(state) };
  const { scores = null, ...searched } = state.q === null ? {} : search(catalog, state.q, options);
  const filters = activeFilters(state);
  const rows = catalog.models
    .filter((model) => scores?.has(model) ?? true)
    .filter((model) => filters.every(([, valueOf, passes]) => valueOf(model) === null || passes(valueOf(model))))
    .map((model) => ({
      model,
      score: scores?.get(model) ?? 1,
      lacks: filters.find(([, valueOf]) => valueOf(model) === null)?.[0],
    }));
  return { rows, ...searched };
}

/** The `task`, the `context` and the `quant` to plan the list for, and whether the search gives that precision. */
export function impliedByFilters(catalog, state) {
  const { task, precisions } = meaningOf(state.q ?? "");
  const quant = precisions.map((word) => precisionOf(catalog, word, state)).find(Boolean);
  const tasked = { ...state, task: state.task ?? task };
  return {
    task: tasked.task,
    context: contextFor(tasked),
    quant: quant ?? state.quant,
    isQuantSearched: Boolean(quant),
  };
}

/** Without a device, all that a workload asks of a model is its context. A task's own leaves out no unknown one. */
export function contextJudge({ context, isContextImplied }) {
  return (model) => {
    if (context === null || contextLimit(model) >= readContext(context, model.max_seq_length)) return {};
    if (contextLimit(model) === null) return isContextImplied ? {} : { miss: "unknown_context" };
    return { miss: "short" };
  };
}

/** Each row with its `rank`, by `value(row)`. Unknown values come last in either direction. */
function ranked(rows, { value, descending }) {
  const order = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
  const byValue = (a, b) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return descending ? order(b, a) : order(a, b);
  };
  const keyed = rows.map((row) => ({ ...row, key: value(row), copies: [] }));
  // Among equals, the order of `fit` if there is hardware, or else the most used and then the largest.
  const tie = (a, b) =>
    a.place - b.place ||
    b.model.downloads - a.model.downloads ||
    b.model.parameters_billion - a.model.parameters_billion;
  keyed.sort((a, b) => byValue(a.key, b.key) || tie(a, b));
  for (const [index, row] of keyed.entries()) {
    row.rank = index > 0 && row.key === keyed[index - 1].key ? keyed[index - 1].rank : index;
  }
  return keyed;
}

/**
 * The rows in order, each copy in the `copies` of its furthest base among them. A copy keeps its own row where it
 * outranks that base, unless the order is by something that the two `share`, or where it fits and the base doesn't.
 */
export function arrangeRows(rows, order, baseOf) {
  const byModel = new Map(ranked(rows, order).map((row) => [row.model, row]));
  const hostOf = (row) =>
    ancestors(row.model, baseOf)
      .map((model) => byModel.get(model))
      .findLast((base) => base && (order.shared || base.rank <= row.rank) && (row.miss || !base.miss));
  const top = [];
  for (const row of byModel.values()) (hostOf(row)?.copies ?? top).push(row);
  return top;
}
