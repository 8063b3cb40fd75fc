// Size against speed, or without hardware against active parameters.
// A series is one path, so the chart's size doesn't grow with the dataset.

import { fill, html, svg } from "../ui/dom.js";
import { compact, name, plural } from "../data/format.js";
import { activeSize, kind, totalSize } from "../ui/parts.js";
import { frame, pathThrough, plot } from "../ui/plot.js";
import { update } from "../data/state.js";

const MARKS = {
  dense: ({ x, y }) => `M${x} ${y}m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0`,
  moe: ({ x, y }) => `M${x} ${y}m0-4.6l4.6 4.6-4.6 4.6-4.6-4.6z`,
};
const PARAMETERS = { format: (size) => compact(size * 1e9) };
/** What is plotted against size. A guide is `[its value at a size, its label]`. */
const ACTIVE = {
  title: "Total against active parameters",
  up: { ...PARAMETERS, title: "Active per token (log scale)" },
  value: ({ model }) => model.active_parameters_billion,
  describe: ({ model }) => [activeSize(model), " active"],
  guides: [
    [(size) => size, "all active"],
    [(size) => size / 10, "1 in 10 active"],
  ],
};

const series = (model) =>
  model.architecture ?? (model.active_parameters_billion < model.parameters_billion ? "moe" : "dense");

function axis(sizes, labels) {
  const logs = (sizes.length ? sizes : [1, 100]).map(Math.log10);
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b)) - 0.01);
  const high = Math.max(low + 1, logs.reduce((a, b) => Math.max(a, b)) + 0.25);
  const ticks = Array.from({ length: Math.floor(high) - low + 1 }, (_, index) => 10 ** (low + index));
  return { low: 10 ** low, high: 10 ** high, logarithmic: true, ticks, ...labels };
}

/** The part of a straight line that is within the axes, labelled along its right end. */
function guide([valueAt, label], across, up, { x, y }) {
  const sizes = Array.from({ length: 101 }, (_, step) => across.low * (across.high / across.low) ** (step / 100));
  const within = sizes.filter((size) => valueAt(size) >= up.low && valueAt(size) <= up.high);
  if (within.length === 0) return null;
  const [[x1, y1], [x2, y2]] = [within[0], within.at(-1)].map((size) => [x(size), y(valueAt(size))]);
  if (x2 - x1 < 90) return null;
  const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return [
    svg("path", {
      class: "guide",
      d: pathThrough([
        [x1, y1],
        [x2, y2],
      ]),
    }),
    svg(
      "text",
      {
        class: "annotation",
        transform: `translate(${x2} ${y2}) rotate(${degrees})`,
        x: -6,
        y: -8,
        "text-anchor": "end",
      },
      label,
    ),
  ];
}

function point(row, measure, { x, y }, linkChanges) {
  const { model } = row;
  return {
    model,
    x: x(model.parameters_billion),
    y: y(measure.value(row)),
    describe: () => [
      html("strong", {}, name(model)),
      html("span", {}, totalSize(model), " total · ", measure.describe(row)),
    ],
    choose: () => update({ ...linkChanges, model: model.id }),
  };
}

export function scatterChart() {
  const chart = plot("Chart of the listed models, where Enter opens one", 24);
  const [title, omitted] = [html("h2"), html("span")];
  const legend = html(
    "p",
    { class: "legend" },
    kind({ architecture: "dense" }),
    kind({ architecture: "moe" }),
    omitted,
  );

  /** The axes span `allRows`, so that they hold still while the filters change. */
  function show(rows, allRows, linkChanges, measure = ACTIVE) {
    const size = ({ model }) => model.parameters_billion;
    const isPlottable = (row) => size(row) > 0 && measure.value(row) > 0;
    const extent = allRows.filter(isPlottable);
    const across = axis(extent.map(size), { ...PARAMETERS, title: "Total parameters (log scale)" });
    const up = axis(extent.map(measure.value), measure.up);
    const shown = rows.filter(isPlottable).sort((a, b) => size(a) - size(b));
    fill(title, measure.title);
    fill(omitted, shown.length < rows.length && `${plural(rows.length - shown.length, "model")} not plotted`);
    chart.show((width, height) => {
      const layout = frame(width, height, across, up);
      const points = shown.map((row) => point(row, measure, layout, linkChanges));
      const marks = Object.entries(MARKS).map(([key, mark]) =>
        svg("path", {
          class: `marks ${key}`,
          d: points
            .filter(({ model }) => series(model) === key)
            .map(mark)
            .join(""),
        }),
      );
      return { points, shapes: [layout.axes, measure.guides.map((line) => guide(line, across, up, layout)), marks] };
    });
  }

  return { element: html("figure", { class: "scatter" }, html("figcaption", {}, title, legend), chart.element), show };
}
