// The speed that an engine is expected to reach: core/speed.py.

import { minBy } from "../numbers.js";
import { StepTimer, batch, constantsFor } from "./step-time.js";

const [MAX_ROOT_STEPS, ROOT_TOLERANCE] = [60, 1e-9];

/** `perUser`, `total` and `firstToken`, each as `{expected, low, high}`, and the `limit`. */
export function estimateSpeed(replica, replicas, users, rate) {
  const [{ placement }, each] = [replica, Math.max(1, users / replicas)];
  const { loads } = placement;
  const expected = rate ? replica.atRate(rate / replicas) : replica.forUsers(each);
  const constants = constantsFor(placement, loads.at(replica.timer.host ? -1 : 0));
  const hasPeaks = loads.every((load) => load.isHost || load.device.bf16_tflops);
  const isTested = hasPeaks && expected.limit !== "cache" && isLikeTheMeasurements(placement);
  const widening = isTested ? 1 : constants.untested_spread_power;
  const ranged = (figure, spread, maxSpeedup = spread) => ({
    expected: figure,
    low: figure / spread,
    high: figure * Math.min(spread, maxSpeedup),
  });
  const tokenRate = (figure, spread) =>
    ranged(figure, spread ** Math.max(widening, expected.widening), expected.maxSpeedup);
  const waitSpread = constants[rate || each > 1 ? "first_token_spread" : "prompt_spread"];
  const total = expected.total * (rate ? replicas : users / each);
  return {
    perUser: tokenRate(expected.perUser, constants.user_spread),
    total: rate && expected.firstToken ? ranged(total, 1) : tokenRate(total, constants.total_spread),
    firstToken: hasPeaks && expected.firstToken ? ranged(expected.firstToken, waitSpread ** widening) : null,
    limit: expected.limit,
  };
}

function isLikeTheMeasurements(placement) {
  const [{ tp, pp, dp }, [first]] = [placement.layout, placement.loads];
  return (
    (first.isHost || ["nvidia", "amd", "apple"].includes(first.device.vendor)) &&
    tp * pp <= first.device.gpus_per_node &&
    dp === 1 &&
    (pp === 1 || !constantsFor(placement, first).overlaps_stages) &&
    (tp === 1 || ["nvlink", "xgmi"].includes(first.device.link))
  );
}

/** By the Illinois method. */
function root(valueAt, low, high) {
  let [other, atOther, last, atLast] = [low, valueAt(low), high, valueAt(high)];
  for (let step = 0; step < MAX_ROOT_STEPS && Math.abs(atLast) > ROOT_TOLERANCE * last; step++) {
    const guess = last - (atLast * (last - other)) / (atLast - atOther);
    const atGuess = valueAt(guess);
    [other, atOther] = atGuess * atLast < 0 ? [last, atLast] : [other, atOther / 2];
    [last, atLast] = [guess, atGuess];
  }
  return last;
}

/** Times one server, for one size of request. */
export class Replica {
  constructor(placement, room, lengths) {
    const [timer, { pp, dp }] = [new StepTimer(placement, lengths), placement.layout];
    const [stages, uncached] = [timer.constants.overlaps_stages ? pp : 1, Math.max(1, lengths.input - lengths.cached)];
    const [output, chunks] = [Math.max(1, lengths.output), Math.ceil(uncached / placement.batchedTokens)];
    Object.assign(this, { placement, timer, stages, output, chunks, chunk: uncached / chunks, room: dp * room });
    this.promptsInAStep = placement.batchedTokens / uncached;
    this.maxRunning = Math.min(this.room, dp * (1 + stages * output * this.promptsInAStep));
    this.maxRate = this.maxRunning / this.#steps(this.maxRunning).seconds;
  }

  runningAt(rate) {
    const excess = (running) => running - rate * this.#steps(Math.min(running + 1, this.maxRunning)).seconds;
    return rate >= this.maxRate ? this.maxRunning : root(excess, 0, this.maxRunning);
  }

  forUsers(users) {
    const [running, { constants }] = [Math.min(users, this.maxRunning), this.timer];
    const [steps, wave] = [this.#steps(running), Math.max(1, this.promptsInAStep) ** constants.wave_power];
    const ahead = constants.queue_share * wave * Math.log(1 + steps.delays / wave);
    const firstToken = steps.ownPrompt + ahead * steps.delay + (users / running - 1) * steps.seconds;
    return this.#predict(steps, steps.delays - ahead, firstToken, running / steps.seconds, users > this.room);
  }

  atRate(rate) {
    const [{ maxRate, maxRunning }, load] = [this, rate / this.maxRate];
    const steps = this.#steps(load >= 1 ? maxRunning : Math.min(this.runningAt(rate) + 1, maxRunning));
    if (load >= 1) return this.#predict(steps, steps.delays, null, maxRate, maxRunning === this.room);
    const busy = (steps.delays * steps.delay) / steps.seconds;
    const forPrompts = (steps.delay * busy) / (2 * (1 - busy));
    const forRoom = load ** (Math.sqrt(2 * (maxRunning + 1)) - 1) / (2 * (1 - load) * maxRate);
    return this.#predict(steps, steps.delays, steps.ownPrompt + forPrompts + forRoom, rate, false);
  }

  #steps(running) {
    const [{ placement, timer, stages, output, chunks, chunk }, { dp }] = [this, this.placement.layout];
    const batches = Math.min(running, dp * stages);
    const [sequences, ranks] = [running / batches, Math.min(running, dp)];
    const promptChance = Math.min(1, (sequences * chunks) / output);
    const promptsAtOnce = (batches * promptChance) / (1 - (1 - promptChance) ** batches);
    const decode = timer.step(batch(sequences, 0, sequences * ranks));
    const shared = timer.step(batch(sequences, chunk, sequences * ranks + chunk * Math.min(promptsAtOnce, dp)));
    const promptStep = running > 1 ? shared : timer.step(batch(0, chunk, chunk));
    const start = placement.profile.layers.length * timer.constants.start_layer_us * 1e-6;
    const ownPrompt = start + ((chunks + stages - 1) / stages) * promptStep.seconds;
    const [delays, delay] = [(running - 1) / promptsAtOnce, chunks * (shared.seconds - decode.seconds)];
    return { decode, shared, ownPrompt, delays, delay, seconds: ownPrompt + delays * delay + output * decode.seconds };
  }

  #predict({ decode, shared, delays, delay }, whileDecoding, firstToken, rate, isFull) {
    const token = decode.seconds + (whileDecoding * delay) / this.output;
    const withPrompt = delays ? Math.min(1, ((delays + 1) * this.chunks) / this.output) : 0;
    const time = (part) => decode[part] + withPrompt * (shared[part] - decode[part]);
    const { isBandwidthAssumed, constants } = this.timer;
    return {
      perUser: 1 / token,
      total: rate * this.output,
      firstToken,
      limit: isFull ? "cache" : minBy(["bandwidth", "arithmetic", "links"], (part) => [-time(part)]),
      maxSpeedup: isBandwidthAssumed ? Infinity : token / (decode.bandwidth * constants.bandwidth_share || token),
      widening: Math.max(1 + 2 * (1 - decode.seconds / token), isBandwidthAssumed ? constants.untested_spread_power : 0),
    };
  }
}
