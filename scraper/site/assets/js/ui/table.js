// The table of models, a page at a time so that its cost doesn't grow with the dataset.

import { options } from "./controls.js";
import { fill, html } from "./dom.js";
import { keepingFocus, keyed } from "./focus.js";
import { billions, integer } from "../data/format.js";
import { pager } from "./pager.js";
import { abilityMarks, badges, modelLink, totalSize } from "./parts.js";
import { MAX_COMPARED, toggle, update } from "../data/state.js";

const PAGE_ROWS = 50;

const descendsFirst = (column) => !(column.text || column.lessIsBetter);
const sortValue = (column, descending) => (descending ? "-" : "") + column.key;

function heading(column, { order }, className) {
  const sorted = column.key === order.key;
  const click = () => update({ sort: sortValue(column, sorted ? !order.descending : descendsFirst(column)) });
  return html(
    "th",
    { scope: "col", class: className, "aria-sort": sorted && (order.descending ? "descending" : "ascending") },
    html("button", { "data-key": `sort ${column.key}`, on: { click } }, column.label),
  );
}

/** Not every column's heading is on show, so the order has a menu too, and a button that reverses it. */
function sortControls() {
  let [current, offered] = [null, null];
  const change = () => update({ sort: select.value || null });
  const select = html("select", { class: "sort", "aria-label": "Order", on: { change } });
  const click = () => update({ sort: sortValue(current, !current.descending) });
  const reverse = html("button", { class: "button reverse", on: { click } });

  function show({ sortable, order }) {
    const choices = sortable.map((column) => [
      sortValue(column, column.key === order.key ? order.descending : descendsFirst(column)),
      column.key === "recommended" ? column.label : `By ${column.label.toLowerCase()}`,
    ]);
    if (!order.key) choices.unshift(["", "Best match"]);
    if (offered !== choices.join()) fill(select, options(choices));
    offered = choices.join();
    current = order;
    select.value = order.key ? sortValue(order, order.descending) : "";
    reverse.hidden = !order.key;
    reverse.ariaLabel = reverse.title = order.descending ? "Sort ascending" : "Sort descending";
    fill(reverse, order.descending ? "↓" : "↑");
  }

  return { element: html("div", { class: "order" }, select, reverse), show };
}

function compareBox(model, { compare }) {
  const checked = compare.includes(model.id);
  const box = html("input", {
    type: "checkbox",
    checked,
    disabled: !checked && compare.length >= MAX_COMPARED,
    "aria-label": `Compare ${model.id}`,
    "data-key": `compare ${model.id}`,
    on: { change: () => toggle("compare", model.id) },
  });
  return html("td", { class: "column-compare" }, html("label", { title: `Compare up to ${MAX_COMPARED} models` }, box));
}

export function modelTable() {
  const [holder, sorting, above] = [html("div"), sortControls(), pager("above")];
  const tools = html("div", { class: "tools" }, sorting.element, above.element);
  // The pager below the table hands the focus to the top of the new page.
  const below = pager("below", (label) => {
    element.parentElement.scrollIntoView();
    keyed(`above ${label}`).focus({ preventScroll: true });
  });
  const element = html("div", { class: "listing" }, holder, below.element);
  const expanded = new Set();
  let listed = [];

  /** The page that has the model's row, or the row that it is folded under. Null if none has. */
  function pageOf(id) {
    const index = listed.findIndex((row) => [row, ...row.copies].some(({ model }) => model.id === id));
    return index < 0 ? null : Math.floor(index / PAGE_ROWS) + 1;
  }

  function nameCell({ model, copies, abilities }, { linkChanges }, redraw) {
    const click = () => {
      if (!expanded.delete(model)) expanded.add(model);
      keepingFocus(redraw);
    };
    const fold = {
      class: "fold",
      "aria-expanded": String(expanded.has(model)),
      "data-key": `fold ${model.id}`,
      on: { click },
    };
    return html(
      "th",
      { scope: "row", class: "column-name" },
      html(
        "div",
        { class: "tagged" },
        modelLink(model, linkChanges),
        billions(model.parameters_billion) && html("span", { class: "size" }, totalSize(model)),
        badges(model),
        copies.length > 0 && html("button", fold, `${integer(copies.length)} quantised`),
      ),
      abilityMarks(model, abilities),
    );
  }

  /** `view` has the `state`, the `columns`, the `order` and what the cells need. An open fold adds to its page. */
  function show(rows, view) {
    const { state, columns, kept, isPlanned } = view;
    const pages = Math.ceil(rows.length / PAGE_ROWS);
    const page = Math.min(state.page, pages);
    const lines = rows
      .slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS)
      .flatMap((row) => [
        row,
        ...(expanded.has(row.model) ? row.copies : []).map((copy) => ({ ...copy, folded: true })),
      ]);
    const classOf = (column) =>
      [`column-${column.key}`, !column.text && "number", column.show && !kept.includes(column) && "secondary"]
        .filter(Boolean)
        .join(" ");
    const line = (row) =>
      html(
        "tr",
        { class: row.folded && "folded" },
        compareBox(row.model, state),
        nameCell(row, view, () => show(rows, view)),
        columns.slice(1).map((column) => html("td", { class: classOf(column) }, column.show(row, view))),
      );
    const headings = [
      html(
        "th",
        { scope: "col", class: "column-compare", "aria-label": "Compare" },
        html("span", { class: "secondary" }, "Compare"),
      ),
      columns.map((column) => heading(column, view, classOf(column))),
    ];
    const table = html(
      "table",
      { class: `models ${isPlanned ? "planned" : ""}`, "aria-label": "Models" },
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, lines.map(line)),
    );
    listed = rows;
    sorting.show(view);
    tools.hidden = rows.length <= 1;
    for (const each of [above, below]) each.show(page, pages);
    fill(holder, rows.length > 0 && table);
  }

  return { element, tools, show, pageOf };
}
