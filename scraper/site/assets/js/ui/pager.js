// The controls that turn the table's pages. They are built once, so that a redraw never interrupts typing.

import { fill, html } from "./dom.js";
import { integer } from "../data/format.js";
import { update } from "../data/state.js";

/** `turned(label)` is called once the page has changed, with the label of the control that changed it. */
export function pager(place, turned = () => {}) {
  let [page, pages] = [1, 1];

  function go(target, label) {
    const next = Math.min(Math.max(target, 1), pages);
    number.value = page;
    if (!Number.isInteger(next) || next === page) return;
    update({ page: next });
    turned(label);
  }

  const turn = (label, step) =>
    html(
      "button",
      {
        class: `button ${label.toLowerCase()}`,
        "aria-label": label,
        "data-key": `${place} ${label}`,
        on: { click: () => go(page + step, label) },
      },
      label,
    );
  const [previous, next, total] = [turn("Previous", -1), turn("Next", 1), html("span")];
  const number = html("input", {
    type: "text",
    inputmode: "numeric",
    enterkeyhint: "go",
    "aria-label": "Page",
    "data-key": `${place} Page`,
    on: { change: () => go(Number(number.value.trim() || page), "Page"), focus: () => number.select() },
  });
  const attributes = { class: `pager ${place}`, "aria-label": `Pages, ${place} the table` };
  const element = html("nav", attributes, previous, number, total, next);

  function show(current, count) {
    if (current !== page || !number.value) number.value = current;
    [page, pages] = [current, count];
    element.hidden = pages <= 1;
    previous.ariaDisabled = String(page === 1);
    next.ariaDisabled = String(page === pages);
    fill(total, `of ${integer(pages)}`);
  }

  return { element, show };
}
