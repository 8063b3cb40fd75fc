// The table's columns: what each shows, what it sorts by, and when it is there.

import { html } from "../ui/dom.js";
import * as format from "../data/format.js";
import * as parts from "../ui/parts.js";
import { contextLimit } from "../data/rows.js";

// A column is left out unless this share of the models has a value for it.
const LEAST_KNOWN = 0.1;
// These make room for the columns of a plan, the first ones first.
const YIELD_TO_A_PLAN = ["kind", "cache", "created", "active", "downloads", "license"];

/** A column that shows one fact of a model. `shared` says that a quantised copy has the same as its base. */
const fact = (key, label, value, show, more = {}) => ({
  key,
  label,
  value: ({ model }) => value(model),
  show: ({ model }) => parts.orUnknown(show(model)),
  ...more,
});

const SHARED = { shared: true };
const NAME = { key: "name", label: "Model", text: true, shared: true, value: ({ model }) => format.name(model) };
const TOTAL = fact("total", "Total", (model) => model.parameters_billion, parts.totalSize, SHARED);
const SIZES = [
  TOTAL,
  fact("active", "Active", (model) => model.active_parameters_billion, parts.activeSize, SHARED),
  fact("kind", "Type", (model) => model.architecture, parts.modelType, { text: true, shared: true }),
];
const CONTEXT = fact("context", "Context", contextLimit, parts.longestContext);
const leastBytes = (model) => model.weight_bytes ?? (Object.values(model.variant_mb ?? {})[0] * 1e6 || null);
const WEIGHTS = fact("weights", "Weights", leastBytes, parts.publishedBytes);
const CACHE = fact("cache", "Cache / token", (model) => model.kv_bytes_per_token, parts.cachePerToken);
const REPOSITORY = [
  fact(
    "license",
    "Licence",
    (model) => model.license,
    (model) => parts.marked(model, ["license"], model.license && html("span", { title: model.license }, model.license)),
    { text: true },
  ),
  fact(
    "created",
    "Created",
    (model) => format.instant(model.created_on),
    (model) => parts.marked(model, ["created_at"], format.date(model.created_on)),
  ),
  fact(
    "downloads",
    "Downloads",
    (model) => model.downloads,
    (model) => parts.marked(model, ["downloads"], format.compact(model.downloads)),
  ),
];

// The order of `fit`. Copies fold under their base, as they do there.
const RECOMMENDED = { key: "recommended", label: "Recommended", shared: true, value: ({ place }) => -place };

/**
 * A function from the state to the `columns`, those that are `sortable`, and the rows' `order`.
 * With hardware, it also takes the columns of the plans. `hasBestMatch` says that a search prefers some of its rows.
 */
export function columnChooser({ models }) {
  const isWorthShowing = ({ value }) =>
    models.filter((model) => value({ model }) !== null).length >= LEAST_KNOWN * models.length;
  const sparse = [...SIZES.slice(1), CONTEXT, CACHE, ...REPOSITORY].filter((column) => !isWorthShowing(column));

  return (state, planned, hasBestMatch) => {
    const key = state.sort?.replace(/^-/, "");
    const all = [
      NAME,
      ...(planned ? [RECOMMENDED, ...planned, ...SIZES] : [...SIZES, CONTEXT, WEIGHTS]),
      CACHE,
      ...REPOSITORY,
    ];
    const sortable = all.filter((column) => !sparse.includes(column) || column.key === key);
    const chosen = sortable.find((column) => column.key === key);
    const unsearched = planned ? RECOMMENDED : TOTAL;
    const usual = hasBestMatch ? { key: null, value: (row) => row.score } : unsearched;
    const yielding = planned ? YIELD_TO_A_PLAN.slice(0, planned.length - 1) : [];
    return {
      sortable,
      columns: sortable.filter((each) => each !== RECOMMENDED && (each === chosen || !yielding.includes(each.key))),
      // What the narrowest screen keeps: the answer, and what the rows were sorted by.
      kept: planned
        ? [planned[0], chosen?.show && chosen !== planned[0] ? chosen : planned[1]]
        : [TOTAL, chosen?.show && chosen !== TOTAL ? chosen : WEIGHTS],
      order: { ...(chosen ?? usual), descending: !chosen || state.sort.startsWith("-") },
    };
  };
}
