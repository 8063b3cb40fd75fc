// From the address to a request, and from an attempt of plan/choose.js to words and figures with their caveats.

import { CPU, USUAL_RAM_GB, hardwareInWords, readCards } from "../data/devices.js";
import { html } from "../ui/dom.js";
import { bytes, dollars, integer, plural, rate, seconds, tokens } from "../data/format.js";
import { caution, figure } from "../ui/parts.js";
import { ENGINE_FACTS } from "../plan/constants.js";
import { meetsAtSlowEnd } from "../plan/describe.js";
import { hasTargets, requestOf } from "../plan/request.js";
import { unusedValues } from "../data/workload.js";

export function requestFor(catalog, state) {
  const cards = state.gpu ? readCards(catalog, state.gpu) : null;
  const ram = state.ram_gb ?? (state.gpu === CPU ? USUAL_RAM_GB : null);
  const { defaults } = catalog.hardware;
  const unused = Object.fromEntries(unusedValues(state, defaults).map(([key]) => [key, null]));
  return requestOf({ ...state, ram_gb: ram, ...unused }, cards, defaults);
}

export const isHypothetical = (choice) => choice.source === "quantized" && choice.must_be_made;

const SOURCE_CAVEATS = { estimated: "estimated", quantized: "estimated", assumed: "assumed" };

/** A plan rests on the weights and the cache, and on the headline where that is doubted. */
export function caveatsOf(model, menu, choice) {
  const { parameters, weights, cache } = model.caveats;
  return [
    SOURCE_CAVEATS[choice.source],
    isHypothetical(choice) && "hypothetical",
    ...[parameters, weights].flat().filter((caveat) => caveat !== "estimated"),
    ...cache,
    menu.has_cache && (!menu.has_shapes || menu.doubt) && "coarse",
  ];
}

export const choiceBytes = (model, menu, choice) => figure(bytes(choice.stored_bytes), caveatsOf(model, menu, choice));

/** Whether there is a target or a rate that its speed is too little known to check. */
export const isUntimed = (best) => best?.shortfall === Infinity;

function speedCaveat(best) {
  if (isUntimed(best)) return "speed unknown";
  if (best.shortfall > 1) return "too slow";
  return hasTargets(best.request) && !meetsAtSlowEnd(best) ? "may miss" : null;
}

/** The badges of an attempt that has a plan, wherever there is no room for its warnings. */
export const planCautions = ({ choice: { support }, request, best }) => [
  !best.isSafe && caution("tight"),
  request.hardware.isLimitRaised && caution("raised limit"),
  support.level === "fallback" && caution("may not start", support.reason),
  speedCaveat(best) && caution(speedCaveat(best)),
];

/** The hardware that a plan takes. */
export const planHardware = ({ request, gpus }) => hardwareInWords(request.hardware, gpus);

/** Such as `2 replicas of tp 4 × pp 2`. Null for one device. */
export function layoutInWords({ placement, layout: { tp, pp, dp }, replicas }) {
  const sizes = Object.entries({ tp, pp, dp }).filter(([, size]) => size > 1);
  const isByLayers = ENGINE_FACTS[placement.engine].splits_by_layers && pp > 1;
  const replica = isByLayers ? `${pp}-way split` : sizes.map((size) => size.join(" ")).join(" × ");
  return replicas > 1 ? `${plural(replicas, "replica")}${replica && ` of ${replica}`}` : replica || null;
}

/** What stays in RAM beside a GPU. Null if no layer does. */
export function offloadInWords({ layout: { offload }, request }) {
  if (request.hardware.cards.length === 0) return null;
  if (offload.layers)
    return `${plural(offload.layers, "layer")}${offload.expertLayers ? " and all experts" : ""} in RAM`;
  return offload.expertLayers ? `the experts of ${plural(offload.expertLayers, "layer")} in RAM` : null;
}

export const howItRuns = (best) =>
  [ENGINE_FACTS[best.placement.engine].title, layoutInWords(best), offloadInWords(best)].filter(Boolean).join(", ");

export function requestsASecond(requests) {
  const count = Number(requests.toPrecision(3));
  return `${count} ${count === 1 ? "request" : "requests"} a second`;
}

export const demandInWords = ({ users, rate: requests }) =>
  requests ? requestsASecond(requests) : plural(users, "user");

export const loadInWords = (request, { held }) => `${demandInWords(request)} at ${tokens(held)} tokens`;

export const requestInWords = ({ input, output, cached }) =>
  `${integer(input)} tokens in${cached ? ` (${integer(cached)} cached)` : ""} and ${integer(output)} out`;

/** An expected figure, and the range in which most measurements fall. Null if it is unknown. */
export const ranged = (estimate, format = rate) =>
  estimate
    ? [
        html("span", { class: "expected" }, format(estimate.expected)),
        " ",
        estimate.low < estimate.high &&
          html("small", { class: "range" }, `${rate(estimate.low)} to ${format(estimate.high)}`),
      ]
    : null;

export const firstToken = (best) => ranged(best?.speed?.firstToken, seconds);

export const priced = (amount, cost) => figure(dollars(amount), cost?.typicalSource && "typical");
