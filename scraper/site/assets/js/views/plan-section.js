// What to order for one model: the plan of `size`, its speed, each device's memory, and the command.

import { contextWarning, lengthsFor, planFor, planWarnings, whyUnknown } from "./advice.js";
import { announce } from "../ui/announce.js";
import { commandsFor } from "./command-box.js";
import { fill, html } from "../ui/dom.js";
import { bytes } from "../data/format.js";
import { memoryBars } from "./memory-bars.js";
import { memoryPlot } from "./memory-plot.js";
import { caveatsOf, loadInWords } from "./outcome.js";
import { facts, figure, noticeList } from "../ui/parts.js";
import { usageOf } from "../plan/core/capacity.js";
import { cacheBytes } from "../plan/describe.js";
import { contextLimit } from "../data/rows.js";
import { isService } from "../data/workload.js";
import { speedPlot } from "./speed-plot.js";
import { missVerdict, planFigures, planVerdict, verdict } from "./verdict.js";

const PARTS = [
  ["weights", "Weights"],
  ["overhead", "Engine"],
  ["cache", "KV cache"],
];

/** `update(question)` takes the model with its `record`, `menu` and `request`, and gives the chosen weights. */
export function planSection() {
  const [memory, speed] = [memoryPlot(), speedPlot()];
  const answer = html("div", { class: "verdict", role: "status" });
  const [figures, cautions, commands, bars] = [
    html("div"),
    html("div"),
    html("div"),
    html("div", { class: "devices" }),
  ];

  function showPlan(question, planned) {
    const { best } = planned;
    fill(answer, planVerdict(question, planned));
    fill(figures, planFigures(question, best));
    fill(bars, memoryBars(best));
    fill(commands, commandsFor(question, planned));
    const { load } = best.usage;
    const sizes = (context) => {
      const { overhead, cache } = usageOf(best.placement, load, { context, held: context }, best.sequences);
      return [load.weightBytes, overhead, cache];
    };
    const series = { label: "One device", index: 0, limit: contextLimit(question.model), sizes };
    const options = { context: best.lengths.held, parts: PARTS, budget: load.budgetBytes };
    memory.show("The fullest device as the context grows", [series], options);
  }

  function showTotals(question, choice) {
    const [{ model, record, menu, request }, lengths] = [question, lengthsFor(question)];
    const sizes = (context) => [choice.loaded_bytes, cacheBytes(record, request, context)];
    const [weights, cache] = sizes(lengths.held);
    const total = figure(bytes(weights + cache), ...caveatsOf(model, menu, choice));
    const detail = `${choice.label} weights and the cache of ${loadInWords(request, lengths)}, before an engine adds its own.`;
    const next = "Choose a device for a plan and its command, or give your users or requests for the cheapest to rent.";
    fill(answer, verdict([total, " in all"], detail, !isService(question.state) && next));
    const pieces = [PARTS[0], PARTS[2]];
    const row = ([key, label], index) => [
      [html("span", { class: `swatch ${key}` }), label],
      bytes([weights, cache][index]),
    ];
    fill(bars, facts("parts", pieces.map(row)));
    const series = { label: "In all", index: 0, limit: contextLimit(model), sizes };
    memory.show("Memory as the context grows", [series], { context: lengths.held, parts: pieces });
  }

  function update(question) {
    const planned = planFor(question);
    const { choice, best } = planned;
    const isMiss = question.request.hardware ? !best : Boolean(whyUnknown(question, choice));
    for (const part of [figures, bars, commands]) fill(part);
    memory.element.hidden = isMiss;
    speed.show(best);
    if (isMiss) fill(answer, missVerdict(question, planned));
    else if (best) showPlan(question, planned);
    else showTotals(question, choice);
    const warnings = [contextWarning(question), question.menu?.doubt, ...(best ? planWarnings(question, planned) : [])];
    fill(cautions, noticeList("About this plan", warnings.filter(Boolean)));
    announce(
      answer,
      [...answer.children]
        .slice(0, 2)
        .map((line) => line.textContent)
        .join(". "),
    );
    return choice;
  }

  const pictures = html("div", { class: "pictures" }, speed.element, memory.element);
  return { element: html("div", { class: "plan" }, answer, figures, cautions, commands, bars, pictures), update };
}
