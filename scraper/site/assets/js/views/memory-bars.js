// A bar for each device of a replica, with what lies in its memory.

import { html } from "../ui/dom.js";
import { gibibytes, integer } from "../data/format.js";
import { facts } from "../ui/parts.js";
import { deviceUsages } from "../plan/describe.js";

function pieces({ load, overhead, cache, spare }, hasLimit) {
  return [
    ["weights", "Weights", load.weightBytes],
    ["overhead", "Engine", overhead],
    ["cache", "KV cache", cache],
    hasLimit && ["spare", "Spare", spare],
    hasLimit && [
      "reserved",
      load.isHost ? "System" : "Not given to the engine",
      load.device.memory_bytes - load.budgetBytes,
    ],
  ].filter((piece) => piece && (piece[2] > 0 || piece[0] === "spare"));
}

function bar(usage, number, { layout, replicas, request }) {
  const [{ device, isHost }, alike] = [usage.load, layout.tp * layout.dp];
  const hasLimit = !isHost || request.hardware.ramGb;
  const parts = pieces(usage, hasLimit);
  const title = [
    !isHost && layout.pp > 1 && `${alike > 1 ? "Stage" : "GPU"} ${number + 1}: `,
    isHost
      ? "RAM"
      : alike > 1
        ? `${layout.pp > 1 ? "each" : "Each"} of ${integer(alike)} × ${device.name}`
        : device.name,
    replicas > 1 && " in each replica",
    hasLimit && `, ${gibibytes(device.memory_bytes)}`,
  ];
  const segment = ([key, , size]) => html("span", { class: key, style: { "flex-grow": size / 1e6 } });
  const entry = ([key, label, size]) => [
    [html("span", { class: `swatch ${key}` }), label],
    html("data", { value: size, "data-part": key }, gibibytes(size)),
  ];
  return html(
    "figure",
    { class: "gpu" },
    html("figcaption", {}, html("h3", {}, title)),
    html("div", { class: "bar", "aria-hidden": "true" }, parts.map(segment)),
    facts("parts", parts.map(entry)),
  );
}

export const memoryBars = (best) => deviceUsages(best).map((usage, number) => bar(usage, number, best));
