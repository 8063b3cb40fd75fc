// The parts of an answer that follow from a plan: describe.py, ranking.py and compare.py.

import { MAX_USUAL_TTFT, READING_SPEED, THREE_BIT_POINTS } from "./constants.js";
import { usageOf } from "./core/capacity.js";
import { roundUp } from "./numbers.js";
import { hasTargets } from "./request.js";

export const isOffloaded = ({ offload }) => Object.values(offload).some(Boolean);

/** Each stage's usage, and the host's if it has RAM or holds more than the embedding. */
export function deviceUsages({ placement, lengths, sequences, layout, request }) {
  const usesHost = request.hardware.ramGb || isOffloaded(layout);
  return placement.loads
    .filter((load) => !load.isHost || usesHost || load.layers.size === 0)
    .map((load) => usageOf(placement, load, lengths, sequences));
}

/** Null without a price. */
export function costOf({ request: { hardware, price: given }, gpus, speed }) {
  const price = given ?? hardware.typicalPrice;
  if (!price) return null;
  const perMillionTokens = speed && (1e6 * price * gpus) / 3600 / speed.total.expected;
  return { price, perHour: price * gpus, perMillionTokens, typicalSource: given ? null : hardware.gpu.price_source };
}

export const meetsAtSlowEnd = ({ request, speed }) =>
  speed.perUser.low >= (request.min_speed ?? 0) && !(speed.firstToken?.high > (request.max_ttft ?? Infinity));

/** A floor, for a model whose cache is unknown: the weights split evenly. */
function leastGpus({ engine, choice, profile, request }) {
  const [offload] = engine.offloads(profile, request);
  const [{ budgetBytes }] = engine.place(profile, { tp: 1, pp: 1, dp: 1, offload }, request).loads;
  return Math.ceil(choice.loaded_bytes / Math.max(1, budgetBytes));
}

/** GPUs are ordered in powers of two, and then in whole nodes. */
export function gpusForWeights(attempt) {
  const [least, node] = [leastGpus(attempt), attempt.request.hardware.gpu.gpus_per_node];
  return least > node ? roundUp(least, node) : Math.min(node, 2 ** Math.ceil(Math.log2(least)));
}

export function holdsWeights(attempt) {
  const { isOwnMachine, count } = attempt.request.hardware;
  return isOwnMachine ? !attempt.isTooLarge : leastGpus(attempt) <= (count ?? Infinity);
}

/** The order of `fit`. Base models come last, and within each half, those too slow to read along. */
export const recommendedKey = ({ isBaseModel, points }, speed, id, isLastResort) => [
  isBaseModel,
  speed > 0 && speed < READING_SPEED,
  (isLastResort ? THREE_BIT_POINTS : 0) - points,
  id,
];

const isFastEnough = ({ request, keepsUp, targetShortfall, speed, userSpeed }) =>
  keepsUp && targetShortfall <= 1 && Boolean(request.min_speed || !speed || userSpeed >= READING_SPEED);

const isDesktopCluster = ({ engine, best: { gpus, replicas }, request: { hardware } }) =>
  (gpus > hardware.gpu.gpus_per_node && !hardware.gpu.datacenter) || (replicas > 1 && !engine.FACTS.for_servers);

const startsLate = ({ request, speed }) => speed?.firstToken?.expected > MAX_USUAL_TTFT && !request.max_ttft;

/** The order of `compare`: what runs, meets the targets and is practical, cheapest first. */
export const comparisonKey = ({ attempt, best }) => [
  !best,
  Boolean(best) && hasTargets(best.request) && (best.targetShortfall > 1 || !best.keepsUp),
  Boolean(best) && !isFastEnough(best),
  Boolean(best) && isDesktopCluster(attempt),
  Boolean(best) && startsLate(best),
  (best && costOf(best)?.perHour) ?? Infinity,
  best?.gpus ?? 0,
];

/** Cache and state with nothing copied or padded, as in size.py. Null if unknown. */
export function cacheBytes({ memory }, { users, cache_bits: bits }, tokens) {
  if (memory.cache === null) return null;
  const kept = (term) => term.bytes_per_token * Math.min(tokens, term.window || tokens);
  const atBits = (bytes) => Math.ceil((users * bytes * bits) / 16);
  const sequence = memory.cache.reduce((total, term) => total + kept(term), 0);
  return atBits(sequence) + atBits(tokens * (memory.index_bytes_per_token ?? 0)) + users * (memory.state_bytes ?? 0);
}
