// What the charts share: scales, axes, and a canvas of points that a pointer or the arrow keys can read.

import { fill, html, svg } from "./dom.js";

const MARGIN = { top: 12, right: 20, bottom: 42, left: 72 };

function scale({ low, high, logarithmic }, start, end) {
  const warp = logarithmic ? Math.log : (value) => value;
  return (value) =>
    Math.round((start + ((warp(value) - warp(low)) / (warp(high) - warp(low))) * (end - start)) * 10) / 10;
}

/** An axis that spans the two values, with ticks at round numbers. */
export function logarithmicAxis(least, most) {
  const [first, last] = [Math.floor(Math.log10(least)), Math.floor(Math.log10(most))];
  const steps = last - first > 2 ? [1] : [1, 2, 5];
  const all = Array.from({ length: last - first + 2 }, (_, index) =>
    steps.map((step) => step * 10 ** (first + index)),
  ).flat();
  const below = all.findLastIndex((tick) => tick < least);
  const ticks = all.slice(Math.max(0, below), all.findIndex((tick) => tick > most) + 1);
  return { low: ticks[0], high: ticks.at(-1), logarithmic: true, ticks };
}

export const seriesKey = (index) => html("span", { class: `line-key series-${index}` });
export const legendEntry = (key, ...label) => html("span", {}, key, label);

/** Every nth tick, so that neighbours are at least `gap` pixels apart. */
function thin(ticks, length, gap) {
  const stride = Math.ceil((ticks.length - 1) / Math.max(1, Math.floor(length / gap))) || 1;
  return ticks.filter((_, index) => index % stride === 0);
}

/** Scales and drawn axes. An axis is `{low, high, logarithmic, ticks, format, title}`. */
export function frame(width, height, across, up) {
  const box = { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
  const x = scale(across, box.left, box.right);
  const y = scale(up, box.bottom, box.top);
  const axes = svg(
    "g",
    { class: "axes" },
    thin(across.ticks, box.right - box.left, 44).map((tick) => [
      svg("line", { x1: x(tick), x2: x(tick), y1: box.top, y2: box.bottom }),
      svg("text", { x: x(tick), y: box.bottom + 16, "text-anchor": "middle" }, across.format(tick)),
    ]),
    thin(up.ticks, box.bottom - box.top, 24).map((tick) => [
      svg("line", { x1: box.left, x2: box.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: box.left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    ]),
    svg(
      "text",
      { class: "title", x: (box.left + box.right) / 2, y: height - 6, "text-anchor": "middle" },
      across.title,
    ),
    svg(
      "text",
      { class: "title", transform: `translate(12 ${(box.top + box.bottom) / 2}) rotate(-90)`, "text-anchor": "middle" },
      up.title,
    ),
  );
  return { x, y, box, axes };
}

export const pathThrough = (points) => points.map(([x, y], index) => `${index ? "L" : "M"}${x} ${y}`).join("");

const STEPS = {
  ArrowRight: 1,
  ArrowUp: 1,
  ArrowLeft: -1,
  ArrowDown: -1,
  PageUp: 10,
  PageDown: -10,
  End: Infinity,
  Home: -Infinity,
};

/**
 * A chart that fills its element. `draw(width, height)` gives `{shapes, points}`, where a point is `{x, y}` with
 * `describe()` for its tooltip, and perhaps `choose()` for a click or Enter. A pointer reaches `reach` pixels.
 */
export function plot(label, reach) {
  const drawing = svg("svg", { "aria-hidden": "true" });
  const tooltip = html("div", { class: "tooltip", role: "status" });
  const cursor = svg("circle", { class: "cursor", r: 7 });
  const description = `${label}. The arrow keys move between points.`;
  const element = html(
    "div",
    { class: "plot", tabindex: 0, role: "application", "aria-label": description },
    drawing,
    tooltip,
  );
  let draw = null;
  let points = [];
  let current = null;

  function highlight(point) {
    current = point;
    element.classList.toggle("reading", Boolean(point));
    element.classList.toggle("choosing", Boolean(point?.choose));
    fill(tooltip, point?.describe());
    if (!point) return;
    cursor.setAttribute("transform", `translate(${point.x} ${point.y})`);
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${Math.max(0, Math.min(point.x - width / 2, element.clientWidth - width))}px`;
    tooltip.style.top = `${point.y > height + 12 ? point.y - height - 12 : point.y + 14}px`;
  }

  function nearest(event) {
    const { left, top } = element.getBoundingClientRect();
    const distance = ({ x, y }) => Math.hypot(x + left - event.clientX, y + top - event.clientY);
    const best = points.reduce((a, b) => (distance(b) < distance(a) ? b : a), points[0]);
    return best && distance(best) <= reach ? best : null;
  }

  function redraw() {
    if (!draw || !element.clientWidth) return;
    const picture = draw(element.clientWidth, element.clientHeight);
    points = picture.points;
    fill(drawing, picture.shapes, cursor);
    highlight(null);
  }

  // A finger can't hover, so its first tap reads a point and its second chooses it.
  element.addEventListener("pointermove", (event) => event.pointerType === "touch" || highlight(nearest(event)));
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || highlight(null));
  element.addEventListener("click", (event) => {
    const point = nearest(event);
    if (point && point === current) point.choose?.();
    else highlight(point);
  });
  element.addEventListener("blur", () => highlight(null));
  element.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") current?.choose?.();
    if (event.key === "Escape") highlight(null);
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    const from = current || STEPS[event.key] > 0 ? points.indexOf(current) : points.length;
    highlight(points[Math.max(0, Math.min(from + STEPS[event.key], points.length - 1))] ?? null);
  });
  new ResizeObserver(redraw).observe(element);

  return {
    element,
    show(drawer) {
      draw = drawer;
      redraw();
    },
  };
}
