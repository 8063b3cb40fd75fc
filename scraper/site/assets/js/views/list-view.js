// The front page: the hardware, the filters, and the table and the chart of what passes both.

import { announce } from "../ui/announce.js";
import { columnChooser } from "./columns.js";
import { checkbox, stateForm } from "../ui/controls.js";
import { hasDevice, isCountable } from "../data/devices.js";
import { fill, html } from "../ui/dom.js";
import { ORIGINALS, planFiles } from "../data/files.js";
import { FILTER_KEYS, filterForm, inForce } from "./filters.js";
import { date, integer, plural } from "../data/format.js";
import { need, script } from "../data/load.js";
import { message, note, route } from "../ui/parts.js";
import { MISSES, arrangeRows, contextJudge, filterRows, impliedByFilters } from "../data/rows.js";
import { scatterChart } from "./scatter.js";
import { repositoryIn } from "../data/search.js";
import { PUBLISHED, defaultOf, redraw } from "../data/state.js";
import { modelTable } from "../ui/table.js";
import { readTokens } from "../data/units.js";
import { WORKLOAD_KEYS, isService } from "../data/workload.js";
import { workloadForm } from "./workload-form.js";

const ORDER =
  "The order favours models that are tuned to follow instructions, large, recent, widely used and fast enough to read along. It says nothing of their quality.";

/** A link that resets `keys`, if any of them is set. */
function clearLink(state, keys, label) {
  const cleared = Object.fromEntries(inForce(keys, state).map((key) => [key, defaultOf(key)]));
  return Object.keys(cleared).length > 0 && route(cleared, { "data-key": label }, label);
}

/** On a phone, only the device is asked for at first, and this button shows the rest of `form`. */
function workloadToggle(form) {
  const click = () => (button.ariaExpanded = String(form.classList.toggle("expanded")));
  const button = html("button", { class: "workload-toggle", "aria-expanded": "false", on: { click } });

  function sync(state) {
    const set = inForce(WORKLOAD_KEYS, state).filter((key) => !["gpu", "gpu_memory_gb"].includes(key)).length;
    fill(button, `RAM, users, precision and more${set ? ` (${set} set)` : ""}`);
  }

  return { element: button, sync };
}

function provenance({ metadata: { status, updated_at: updated, source }, models }) {
  const stale = models.filter((model) => Object.values(model.caveats).flat().includes("stale")).length;
  const gaps = [
    status === "partial" && "The last refresh was partial.",
    stale > 0 && `${plural(stale, "record is", "records are")} from an earlier one, and marked stale.`,
  ].filter(Boolean);
  return [
    gaps.length > 0 && html("p", { class: "notice" }, gaps.join(" ")),
    note(`Updated ${date(updated) ?? updated}. Source: ${source}`),
  ];
}

function introduction({ models, facets }) {
  return html(
    "header",
    { class: "introduction" },
    html("h1", { tabindex: -1 }, "What can I run?"),
    html(
      "p",
      { class: "lede" },
      `${plural(models.length, "open language model")} from ${plural(facets.publisher.size, "publisher")}. `,
      html("span", { class: "secondary" }, "Open one to see what to order."),
    ),
  );
}

function headline({ models }, fitted, count) {
  const all = plural(models.length, "model");
  if (!fitted) return html("strong", {}, count === models.length ? all : `${integer(count)} of ${all}`);
  return [html("strong", {}, `${plural(count, "model fits", "models fit")} ${fitted.hardware}`), ` for ${fitted.load}`];
}

function withoutDevice(state) {
  if (isService(state)) return "Open a model for the cheapest GPUs to rent for this load, or choose a device.";
  const isIdle = inForce(WORKLOAD_KEYS, state).some((key) => key !== "context");
  return isIdle && "Apart from the context, the workload applies once you choose a device.";
}

function remarks(state, misses, folded) {
  const counts = Object.entries(MISSES)
    .map(([miss, [, words]]) => [misses.filter((row) => row.miss === miss).length, words])
    .filter(([count]) => count > 0)
    .map(([count, words]) => `${integer(count)} ${words}`);
  return [
    counts.length > 0 && `${state.misfits ? "Also shown" : "Left out"}: ${counts.join(", ")}. `,
    folded > 0 && `${plural(folded, "quantised copy is", "quantised copies are")} folded. `,
    !hasDevice(state) && withoutDevice(state),
  ];
}

/** What the search and the filters could not decide. */
function filterRemarks(state, { ignored = [], original, isByName }, undecided) {
  const counts = [...new Set(undecided.map(({ lacks }) => lacks))].map(
    (what) => `${plural(undecided.filter(({ lacks }) => lacks === what).length, "model")} whose ${what} is unknown`,
  );
  const words = ignored.map((word) => `“${word}”`).join(" or ");
  return [
    original && `That is a copy of ${original.id}. `,
    isByName && "That repository is not in the dataset, so the search goes by its name. ",
    state.commercial && "Commercial use is a guide from the licence, and not legal advice. ",
    words && `No match is known to be ${words}, so the search leaves that out. `,
    counts.length > 0 && `${state.unknown ? "This includes" : "A filter leaves out"} ${counts.join(" and ")}. `,
  ];
}

export function listView(catalog) {
  if (catalog.models.length === 0) {
    const advice = html("p", {}, "The dataset is empty. Refresh it, then build the site again.");
    return { element: message("No models yet", advice), update() {} };
  }
  const [workload, filters] = [workloadForm(catalog, "1"), filterForm(catalog)];
  const [chart, table, chooseColumns] = [scatterChart(), modelTable(), columnChooser(catalog)];
  const [count, clear, details, standIn] = [
    html("p", { role: "status" }),
    html("span", { class: "clear" }),
    note(),
    html("div"),
  ];
  const method = note();
  const moreWorkload = workloadToggle(workload.element);
  const [unfold, misfits, unknown] = [
    checkbox("copies", "unfolded", "Unfold copies"),
    checkbox("misfits", "shown", "Show what doesn't fit"),
    checkbox("unknown", "shown", "Include unknown"),
  ];
  const switches = stateForm({ class: "switches" }, [misfits, unknown, unfold]);
  unfold.hidden = catalog.baseOf.size === 0;
  let [plannedFor, fitted] = [null, null];

  /** `{placeholder}` while the plans are on their way. They are kept for as long as the workload is. */
  function prepare(state) {
    if (!hasDevice(state)) return { judge: contextJudge(state) };
    const sources = [script("views/fit-list"), ...planFiles(catalog)];
    const { values: [planner, ...files] = [], placeholder } = need("what each model needs", ...sources);
    if (placeholder) return { placeholder };
    const workloadKey = [...WORKLOAD_KEYS, "task"].map((key) => state[key]).join();
    if (plannedFor !== workloadKey) {
      plannedFor = workloadKey;
      fitted?.stop();
      fitted = planner.fitList(catalog, files, state, redraw);
    }
    if (fitted.error) throw fitted.error;
    if (fitted.outcomes) return { judge: (model) => fitted.outcomes.get(model), fitted };
    return { placeholder: html("div", { class: "message loading" }, html("p", {}, "Working out what fits…")) };
  }

  /** The rows that pass the filters. The copies' ids are fetched only for a repository that has no record. */
  function narrow(state) {
    const repository = repositoryIn(state.q ?? "");
    const isUnlisted = repository && !catalog.find(repository);
    const { values: [originals] = [], placeholder } = isUnlisted ? need("the copies", ORIGINALS) : {};
    return placeholder ? { placeholder } : filterRows(catalog, state, originals);
  }

  function update(state) {
    const { isQuantSearched, task, ...implied } = impliedByFilters(catalog, state);
    const usualContext = implied.context ? readTokens(implied.context) : undefined;
    workload.sync({ ...state, quant: implied.quant }, { usualContext, isQuantFixed: isQuantSearched });
    for (const form of [moreWorkload, filters, switches]) form.sync(state);
    fill(
      clear,
      clearLink(state, [...FILTER_KEYS, "unknown"], "Clear filters"),
      clearLink(state, [...WORKLOAD_KEYS, "misfits"], "Clear hardware"),
    );
    const planned = { ...state, ...implied, task, isContextImplied: state.context === null };
    const { judge, fitted, placeholder: planning } = prepare(planned);
    const { rows: candidates = [], placeholder = planning, ...searched } = planning ? {} : narrow(state);
    const judged = (row) => ({ ...row, ...judge(row.model) });
    const judgedRows = candidates.map(judged);
    const undecided = judgedRows.filter((row) => row.lacks && (state.misfits || !row.miss));
    const all = state.unknown ? judgedRows : judgedRows.filter((row) => !row.lacks);
    const [passed, misses] = [all.filter((row) => !row.miss), all.filter((row) => row.miss)];
    const shown = state.misfits ? all : passed;
    const chosen = chooseColumns(state, fitted?.columns, new Set(shown.map((row) => row.score)).size > 1);
    // A copy that runs as it is published is an answer of its own.
    const isUnfolded = state.copies || (fitted && implied.quant === PUBLISHED);
    const rows = arrangeRows(shown, chosen.order, isUnfolded ? new Map() : catalog.baseOf);
    const advice = [
      misses.length > 0 && "“Show what doesn't fit” lists those that were left out. ",
      undecided.length > 0 && "“Include unknown” lists those that a filter can't decide.",
    ].filter(Boolean);
    const nothing = [
      html("h2", {}, misses.length > 0 && fitted ? "Nothing fits" : "No model matches"),
      html("p", {}, advice.length > 0 ? advice : "Try fewer words or fewer filters."),
    ];
    misfits.hidden = misses.length === 0 && !state.misfits;
    unknown.hidden = undecided.length === 0 && !state.unknown;
    // As in `fit`, a copy isn't counted beside its base.
    const running = new Set(passed.map((row) => row.model));
    const isFolded = (row) => fitted && !isUnfolded && running.has(catalog.baseOf.get(row.model));
    const [counted, missed] = [passed, misses].map((each) => each.filter((row) => !isFolded(row)));
    const folded = shown.length - rows.length + (state.misfits ? 0 : misses.length - missed.length);
    fill(count, !placeholder && headline(catalog, fitted, counted.length));
    if (!placeholder) announce(count, count.textContent);
    fill(method, fitted && rows.length > 0 && [fitted.method, chosen.order.key === "recommended" && ORDER]);
    fill(
      details,
      fitted && isQuantSearched && `Planned as ${implied.quant}, which the search names. `,
      fitted?.timing,
      filterRemarks(state, searched, undecided),
      remarks(state, state.misfits ? misses : missed, folded),
    );
    fill(standIn, placeholder ?? (rows.length === 0 && html("div", { class: "message" }, nothing)));
    // The model's view takes an empty number for as many as it needs, and this one for one.
    const gpus = fitted && isCountable(catalog, state) ? (state.gpus ?? 1) : state.gpus;
    const linkChanges = { ...implied, ...(task === "vision" && { task }), gpus, page: state.page };
    table.show(rows, { ...chosen, state, isPlanned: Boolean(fitted), linkChanges });
    const everyRow = placeholder ? [] : catalog.models.map((model) => judged({ model }));
    chart.show(counted, everyRow, linkChanges, fitted?.chart);
  }

  const element = html(
    "div",
    { class: "overview" },
    html("div", { class: "questions" }, introduction(catalog), workload.element, moreWorkload.element, filters.element),
    html(
      "div",
      { class: "results" },
      html("div", { class: "tally" }, html("div", {}, count, clear, details), switches.element, table.tools),
      table.element,
      standIn,
      method,
      provenance(catalog),
    ),
    chart.element,
  );
  return { element, update, pageOf: table.pageOf };
}
