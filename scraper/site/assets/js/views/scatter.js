// Total against active parameters. A series is one path, so the chart's size doesn't grow with the dataset.

import { fill, html, svg } from "../ui/dom.js";
import { compact, name, plural } from "../data/format.js";
import { activeSize, kind, totalSize } from "../ui/parts.js";
import { frame, pathThrough, plot } from "../ui/plot.js";
import { update } from "../data/state.js";

const MARKS = {
  dense: ({ x, y }) => `M${x} ${y}m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0`,
  moe: ({ x, y }) => `M${x} ${y}m0-4.6l4.6 4.6-4.6 4.6-4.6-4.6z`,
};
const GUIDES = [
  [1, "all active"],
  [10, "1 in 10 active"],
];

const plottable = (model) => model.parameters_billion > 0 && model.active_parameters_billion > 0;
const series = (model) =>
  model.architecture ?? (model.active_parameters_billion < model.parameters_billion ? "moe" : "dense");

function axis(sizes, title) {
  const logs = (sizes.length ? sizes : [1, 100]).map(Math.log10);
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b)) - 0.01);
  const high = Math.max(low + 1, logs.reduce((a, b) => Math.max(a, b)) + 0.25);
  const ticks = Array.from({ length: Math.floor(high) - low + 1 }, (_, index) => 10 ** (low + index));
  return { low: 10 ** low, high: 10 ** high, logarithmic: true, ticks, format: (size) => compact(size * 1e9), title };
}

/** The line on which one parameter in `ratio` is active, labelled along its upper end. */
function guide([ratio, label], across, up, { x, y }) {
  const [from, to] = [Math.max(across.low, up.low * ratio), Math.min(across.high, up.high * ratio)];
  const [[x1, y1], [x2, y2]] = [from, to].map((total) => [x(total), y(total / ratio)]);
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

function point(model, { x, y }, linkChanges) {
  return {
    model,
    x: x(model.parameters_billion),
    y: y(model.active_parameters_billion),
    describe: () => [
      html("strong", {}, name(model)),
      html("span", {}, totalSize(model), " total · ", activeSize(model), " active"),
    ],
    choose: () => update({ ...linkChanges, model: model.id }),
  };
}

/** The axes span `allModels`, so that they hold still while the filters change. */
export function scatterChart(allModels) {
  const extent = allModels.filter(plottable);
  const across = axis(
    extent.map((model) => model.parameters_billion),
    "Total parameters (log scale)",
  );
  const up = axis(
    extent.map((model) => model.active_parameters_billion),
    "Active per token (log scale)",
  );
  const chart = plot("Chart of total against active parameters, where Enter opens a model", 24);
  const omitted = html("span");
  const legend = html(
    "p",
    { class: "legend" },
    kind({ architecture: "dense" }),
    kind({ architecture: "moe" }),
    omitted,
  );
  const caption = html("figcaption", {}, html("h2", {}, "Total against active parameters"), legend);

  function show(models, linkChanges) {
    const shown = models.filter(plottable).sort((a, b) => a.parameters_billion - b.parameters_billion);
    fill(omitted, shown.length < models.length && `${plural(models.length - shown.length, "model")} not plotted`);
    chart.show((width, height) => {
      const layout = frame(width, height, across, up);
      const points = shown.map((model) => point(model, layout, linkChanges));
      const marks = Object.entries(MARKS).map(([key, mark]) =>
        svg("path", {
          class: `marks ${key}`,
          d: points
            .filter(({ model }) => series(model) === key)
            .map(mark)
            .join(""),
        }),
      );
      return { points, shapes: [layout.axes, GUIDES.map((line) => guide(line, across, up, layout)), marks] };
    });
  }

  return { element: html("figure", { class: "scatter" }, caption, chart.element), show };
}
