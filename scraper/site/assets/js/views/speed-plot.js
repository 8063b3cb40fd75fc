// How the speed for each user falls, and that of all together rises, as users are added.

import { fill, html, svg } from "../ui/dom.js";
import { compact, integer, plural, rate, seconds } from "../data/format.js";
import { frame, legendEntry, logarithmicAxis, pathThrough, plot, seriesKey } from "../ui/plot.js";
import { LIMITS } from "./verdict.js";

const SERIES = [
  ["perUser", "Each user"],
  ["total", "All users"],
];

/** From one user to twice what the cache holds, with the users that were asked for among them. */
function sample(best) {
  const counts = new Set([best.running, best.maxUsers, 2 * best.maxUsers]);
  for (let users = 1; users < 2 * best.maxUsers; users *= 2) counts.add(users);
  return [...counts].sort((a, b) => a - b).map((users) => ({ users, ...best.with({ users, rate: null }).speed }));
}

const describe = ({ users, perUser, total, firstToken, limit }) => [
  html("strong", {}, plural(users, "user")),
  html("span", {}, `${rate(perUser.expected)} tokens a second each, and ${rate(total.expected)} in all. `),
  html("span", {}, firstToken && `First token: ${seconds(firstToken.expected)}. `, `Limit: ${LIMITS[limit]}.`),
];

export function speedPlot() {
  const [chart, legend] = [plot("Chart of speed against users", Infinity), html("p", { class: "legend" })];
  const caption = html("figcaption", {}, html("h3", {}, "Speed as users are added"), legend);
  const element = html("figure", { class: "speed" }, caption, chart.element);

  function show(best) {
    element.hidden = !best?.speed;
    if (element.hidden) return;
    const line = sample(best);
    const speeds = line.flatMap(({ perUser, total }) => [perUser.low, perUser.high, total.low, total.high]);
    const up = {
      ...logarithmicAxis(Math.min(...speeds), Math.max(...speeds)),
      format: compact,
      title: "Tokens a second (log scale)",
    };
    const ticks = line.map(({ users }) => users).filter((users) => Number.isInteger(Math.log2(users)));
    const across = {
      low: 1,
      high: line.at(-1).users,
      logarithmic: true,
      ticks,
      format: integer,
      title: "Users at once (log scale)",
    };
    fill(
      legend,
      SERIES.map(([, label], index) => legendEntry(seriesKey(index), label)),
      legendEntry(html("span", { class: "line-key budget" }), "The cache is full"),
      legendEntry(html("span", { class: "dot-key" }), `At ${plural(best.running, "user")}`),
    );
    chart.show((width, height) => {
      const { x, y, box, axes } = frame(width, height, across, up);
      const through = (key, end) => line.map((point) => [x(point.users), y(point[key][end])]);
      const curve = ([key], index) =>
        svg(
          "g",
          { class: `curve series-${index}` },
          svg("path", { class: "spread", d: pathThrough([...through(key, "low"), ...through(key, "high").reverse()]) }),
          svg("path", { d: pathThrough(through(key, "expected")) }),
          svg("circle", { cx: x(best.running), cy: y(best.speed[key].expected), r: 4.5 }),
        );
      const full = svg("path", {
        class: "guide",
        d: pathThrough([box.top, box.bottom].map((end) => [x(best.maxUsers), end])),
      });
      const points = line.map((point) => ({
        x: x(point.users),
        y: y(point.perUser.expected),
        describe: () => describe(point),
      }));
      return { shapes: [axes, full, SERIES.map(curve)], points };
    });
  }

  return { element, show };
}
