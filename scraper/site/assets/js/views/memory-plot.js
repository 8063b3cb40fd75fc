// Memory against context, for one model in its parts or for a few as lines. It is only read, and changes nothing.

import { fill, html, svg } from "../ui/dom.js";
import { bytes, gibibytes, tokens } from "../data/format.js";
import { GIB, range, sum } from "../plan/numbers.js";
import { frame, legendEntry, logarithmicAxis, pathThrough, plot, seriesKey } from "../ui/plot.js";
import { MAX_TOKENS } from "../data/state.js";

const SHORTEST = 256;
const LONGEST_IF_UNKNOWN = 2 ** 17;
const SAMPLES_PER_DOUBLING = 4;

function contextAxis(contexts) {
  const low = 2 ** Math.floor(Math.log2(Math.min(SHORTEST, ...contexts)));
  const high = Math.max(4 * low, ...contexts);
  const ticks = range(0, Math.floor(Math.log2(high / low)) + 1).map((index) => low * 2 ** index);
  return { low, high, logarithmic: true, ticks, format: tokens, title: "Context in tokens (log scale)" };
}

function linearAxis(most, unit, format) {
  const magnitude = unit * 10 ** Math.floor(Math.log10(most / unit / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => size * 5 > most);
  const ticks = range(0, Math.floor((most * 1.05) / step) + 2).map((index) => index * step);
  return { low: 0, high: ticks.at(-1), ticks, format: (tick) => (tick ? format(tick) : "0"), title: "Memory" };
}

function sample({ sizes, limit }, low, chosen, most) {
  const high = Math.max(Math.min(limit || LONGEST_IF_UNKNOWN, MAX_TOKENS), chosen);
  const steps = Math.ceil(Math.log2(high / low) * SAMPLES_PER_DOUBLING);
  const even = range(0, steps).map((index) => Math.round(low * 2 ** (index / SAMPLES_PER_DOUBLING)));
  const line = [...new Set([...even, chosen, high])]
    .filter((context) => context >= low)
    .sort((a, b) => a - b)
    .map((context) => ({ context, sizes: sizes(context), total: sum(sizes(context)) }));
  // Far past the GPU's memory, the rest would only flatten what matters.
  const beyond = line.findIndex(({ context, total }) => context > chosen && total > most);
  return beyond < 0 ? line : line.slice(0, beyond + 1);
}

function bands(line, parts, { x, y }) {
  const band = ([className], index) => {
    const top = line.map(({ context, sizes }) => [x(context), y(sum(sizes.slice(0, index + 1)))]);
    const outline = [[top[0][0], y(0)], ...top, [top.at(-1)[0], y(0)]];
    return svg("path", { class: `band ${className}`, d: pathThrough(outline) });
  };
  return parts.map(band).reverse();
}

function curve({ line, index }, chosen, { x, y }) {
  const position = ({ context, total }) => [x(context), y(total)];
  const [cx, cy] = position(line.find(({ context }) => context === chosen));
  return svg(
    "g",
    { class: `curve series-${index}` },
    svg("path", { d: pathThrough(line.map(position)) }),
    svg("circle", { cx, cy, r: 4.5 }),
  );
}

const readablePoints = ({ label, line }, { x, y }, format) =>
  line
    .filter(({ context }, index) => Number.isInteger(Math.log2(context)) || index === line.length - 1)
    .map(({ context, total }) => ({
      x: x(context),
      y: y(total),
      describe: () => [html("strong", {}, label), html("span", {}, `${format(total)} at ${tokens(context)} tokens`)],
    }));

export function memoryPlot() {
  const chart = plot("Chart of memory against context", Infinity);
  const [title, legend] = [html("h3"), html("p", { class: "legend" })];
  const element = html("figure", { class: "memory" }, html("figcaption", {}, title, legend), chart.element);

  /**
   * A series is `{label, index, limit, sizes(context)}`, or `{label, reason}` if it can't be drawn. With `parts`, the
   * `[className, label]` of each size, the one series is stacked. `budget` is one GPU's usable memory.
   */
  function show(heading, series, { context: chosen, parts = null, budget = null }) {
    const drawn = series.filter(({ sizes }) => sizes);
    const low = contextAxis([chosen, ...drawn.map(({ limit }) => limit || chosen)]).low;
    const curves = drawn.map((one) => ({ ...one, line: sample(one, low, chosen, 1.3 * (budget ?? Infinity)) }));
    const keys = parts
      ? parts.map(([className, label]) => legendEntry(html("span", { class: `swatch ${className}` }), label))
      : series.map(({ label, index, reason }) =>
          reason ? legendEntry(null, `${label} has no line: ${reason}`) : legendEntry(seriesKey(index), label),
        );
    fill(title, heading);
    fill(
      legend,
      keys,
      budget && legendEntry(html("span", { class: "line-key budget" }), "Usable memory"),
      drawn.length > 0 && legendEntry(html("span", { class: "dot-key" }), `At ${tokens(chosen)}`),
    );
    chart.element.hidden = drawn.length === 0;
    if (drawn.length === 0) return;

    const points = curves.flatMap(({ line }) => line);
    const totals = [...points.map(({ total }) => total), ...(budget ? [budget] : [])];
    const across = contextAxis(points.map(({ context }) => context));
    const [least, most] = [Math.min(...totals), Math.max(...totals)];
    const up = parts
      ? linearAxis(most, ...(budget ? [GIB, gibibytes] : [1, bytes]))
      : { ...logarithmicAxis(least, most), format: bytes, title: "Memory (log scale)" };
    chart.show((width, height) => {
      const layout = frame(width, height, across, up);
      const level = budget && [layout.box.left, layout.box.right].map((x) => [x, layout.y(budget)]);
      return {
        shapes: [
          layout.axes,
          parts && bands(curves[0].line, parts, layout),
          curves.map((one) => curve(one, chosen, layout)),
          level && svg("path", { class: "guide", d: pathThrough(level) }),
        ],
        points: curves.flatMap((one) => readablePoints(one, layout, up.format)),
      };
    });
  }

  return { element, show };
}
