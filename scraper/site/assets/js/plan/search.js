// Which layout, and how many replicas of it, an operator would run: search.py.

import { MAX_COUNT, MIN_SPEED_SHARE, SAME_SPEED, SURELY_ON_GPUS } from "./constants.js";
import { bisect, isPowerOfTwo, largest, minBy, range, sortedBy } from "./numbers.js";
import { hasTargets, isShared, lengthsOf } from "./request.js";
import { Candidate, Server, gpusOf } from "./core/candidate.js";
import { tightestGpu } from "./core/capacity.js";

const isDeepEnough = (each) => each.isSafe && !(each.rate && each.shortfall > 1);

function preferring(candidates, isBetter) {
  const better = candidates.filter(isBetter);
  return better.length > 0 ? better : candidates;
}

export class Search {
  constructor(profile, engine, request) {
    const { hardware } = request;
    Object.assign(this, { profile, engine, request, lengths: lengthsOf(request, profile.max_context) });
    this.offloads = engine.offloads(profile, request);
    this.maxStages = hardware.isLaptop ? 1 : engine.maxStages(profile, request);
    this.candidates = this.#candidates();
    this.best = this.#best();
  }

  /** What the request allows, whether or not it fits. */
  #candidates() {
    const { count, hasOneServer } = this.request.hardware;
    if (!hasOneServer)
      return count ? [...this.#layoutsFor(count), ...this.#layoutsWithIdleGpus(count)] : this.#layoutsToOrder();
    return count > this.engine.maxStages(this.profile, this.request)
      ? []
      : [this.candidate({ tp: 1, pp: count, dp: 1 })];
  }

  /** The fewest GPUs that meet the targets, or the fastest on those given; else the nearest. Null if none fits. */
  #best() {
    const { count } = this.request.hardware;
    const fitting = preferring(
      this.candidates.filter((each) => each.fits),
      (each) => each.keepsUp,
    );
    if (fitting.length === 0) return null;
    let meeting = fitting.filter((each) => each.shortfall <= 1);
    if (meeting.length === 0) {
      const nearest = Math.min(...fitting.map((each) => this.leastShortfall(each)));
      meeting = fitting.filter((each) => this.leastShortfall(each) * SAME_SPEED <= nearest);
    }
    if (count) return this.#fastest(meeting);
    meeting = preferring(meeting, (each) => each.isSafe);
    const fewest = Math.min(...meeting.map((each) => each.gpus));
    const tied = meeting.filter((each) => each.gpus === fewest);
    if (fewest > 1 && tied[0].shortfall <= 1)
      tied.push(...[...this.#layoutsFor(fewest)].filter((each) => each.isSafe && each.shortfall <= 1));
    return this.#fastest(tied);
  }

  /** With further replicas, if it misses the targets and their number is open. */
  leastShortfall(candidate) {
    return (this.request.hardware.count || candidate.shortfall <= 1 ? candidate : candidate.unloaded).shortfall;
  }

  /** Targets never make an order smaller than it is without them. */
  #layoutsToOrder() {
    const { profile, engine, request } = this;
    if (!hasTargets(request)) return this.#layoutsWithoutTargets();
    const plain = new Search(profile, engine, { ...request, min_speed: null, max_ttft: null }).best;
    const sized = this.#sizedLayouts(MAX_COUNT, true);
    if (plain) sized.push(this.#withReplicasForTargets(plain.with({ request }), MAX_COUNT));
    return sized.filter((each) => each.gpus >= (plain?.gpus ?? 0) || !each.fits);
  }

  /** An unusual one must save a machine. */
  #layoutsWithoutTargets() {
    const usual = this.#sizedLayouts(MAX_COUNT, false);
    const first = usual.find((each) => each.isSafe);
    const machines = ({ gpus }) => Math.ceil(gpus / this.request.hardware.gpu.gpus_per_node);
    if (!first || machines(first) === 1) return usual;
    const smaller = this.#sizedLayouts(MAX_COUNT, true).filter((each) => machines(each) < machines(first));
    return [...usual, ...smaller.filter((each) => each.isSafe && each.userSpeed >= MIN_SPEED_SHARE * first.userSpeed)];
  }

  /** The ways to use exactly so many GPUs that could be the best. */
  *#layoutsFor(count) {
    const depths = range(1, Math.max(1, Math.min(count, this.maxStages)) + 1);
    const widths = this.engine.singleStageLayouts(this.profile, this.request, count);
    const isAlone = !(isShared(this.request) || hasTargets(this.request));
    let fastest = 0;
    for (const width of sortedBy(widths, ({ tp, dp }) => [dp, -tp])) {
      const layouts = (width.dp === 1 ? depths : [1]).map((pp) => ({ ...width, pp }));
      const whole = layouts
        .map((layout) => ({ layout, replicas: count / gpusOf(layout) }))
        .filter(({ replicas }) => Number.isInteger(replicas));
      for (const { layout, replicas } of sortedBy(whole, (each) => this.#ease(each))) {
        const found = this.candidate(layout, replicas);
        yield found;
        if (!isDeepEnough(found)) continue;
        if (isAlone && found.userSpeed < SAME_SPEED * fastest) return;
        if (isAlone) fastest = Math.max(fastest, found.userSpeed);
        break;
      }
    }
  }

  *#layoutsWithIdleGpus(count) {
    for (const width of this.engine.singleStageLayouts(this.profile, this.request, count)) {
      if (isPowerOfTwo(count) && count % gpusOf(width) === 0) continue;
      const deepest = width.dp === 1 ? Math.min(this.maxStages, Math.floor(count / gpusOf(width))) : 1;
      for (const pp of range(Math.max(1, this.#leastStages(width)), deepest + 1)) {
        const replicas = Math.floor(count / (gpusOf(width) * pp));
        const fullest = Math.min(deepest, Math.floor(count / (gpusOf(width) * replicas)));
        const found = this.candidate({ ...width, pp }, replicas);
        if (found.fits)
          yield* [found, this.candidate({ ...width, pp: fullest }, replicas)].filter((each) => each.gpus < count);
        if (isDeepEnough(found)) break;
      }
    }
  }

  #leastStages(width) {
    const memory = this.request.hardware.gpu.memory_bytes;
    return Math.floor((SURELY_ON_GPUS * this.profile.loaded_bytes) / gpusOf(width) / memory);
  }

  /** With as little in RAM as lets the GPUs hold the users, if any amount does. */
  candidate(layout, replicas = 1) {
    const { profile, request, lengths, offloads } = this;
    const sequences = request.hardware.count ? Math.ceil(request.users / (layout.dp * replicas)) : 1;
    const placed = (step) => this.engine.place(profile, { ...layout, offload: offloads[step] }, request);
    const least = bisect(0, offloads.length - 1, (step) => tightestGpu(placed(step), lengths, sequences).spare >= 0);
    const { users, rate } = request;
    return new Candidate({ server: new Server(placed(least), lengths), request, users, rate, replicas });
  }

  #withReplicasForTargets(candidate, maxGpus) {
    const enough = candidate.withEnoughReplicas();
    if (!(enough.fits && hasTargets(this.request))) return enough;
    const most = Math.min(enough.unloaded.replicas, Math.floor(maxGpus / gpusOf(enough.layout)));
    if (most <= enough.replicas || enough.with({ replicas: most }).shortfall > 1) return enough;
    return enough.with({
      replicas: bisect(enough.replicas, most, (replicas) => enough.with({ replicas }).shortfall <= 1),
    });
  }

  /** What one would order, each with the replicas that it needs. */
  #sizedLayouts(maxGpus, triesEveryWidth) {
    const widths = this.engine.singleStageLayouts(this.profile, this.request, maxGpus);
    const found = widths.filter(({ tp }) => isPowerOfTwo(tp)).map((layout) => this.candidate(layout));
    for (const widest of found.filter(({ layout }) => layout.dp === 1).reverse()) {
      found.push(...this.#pipelines(widest, maxGpus));
      const holding = found.filter((each) => each.maxSequences);
      if (holding.length > 0 && !triesEveryWidth) break;
      if (holding.length > 0) maxGpus = 2 * Math.min(...holding.map((each) => each.gpus));
    }
    let bound = MAX_COUNT;
    const enough = found.map((each) => {
      const sized = this.#withReplicasForTargets(each, bound);
      if (sized.isSafe && sized.shortfall <= 1) bound = Math.min(bound, 2 * sized.gpus);
      return sized;
    });
    return sortedBy(enough, (each) => [each.gpus, ...this.#ease(each)]);
  }

  *#pipelines(candidate, maxGpus) {
    const deepest = Math.min(this.maxStages, Math.floor(maxGpus / candidate.gpus));
    for (const pp of range(Math.max(2, Math.min(this.#leastStages(candidate.layout), deepest)), deepest + 1)) {
      const { spare, room, load } = tightestGpu(candidate.placement, this.lengths, 1);
      if (spare >= (candidate.placement.safeSpare ?? 0) && 2 * room >= load.budgetBytes) return;
      candidate = this.candidate({ ...candidate.layout, pp });
      yield candidate;
    }
  }

  #fastest(candidates) {
    if (candidates.length === 1) return candidates[0];
    const fastest = largest(candidates, (each) => each.userSpeed);
    return minBy(
      candidates.filter((each) => each.userSpeed >= SAME_SPEED * fastest),
      (each) => [!each.isSafe, -each.gpus, ...this.#ease(each)],
    );
  }

  #ease({ layout, replicas }) {
    const { rate, users, hardware } = this.request;
    return this.engine.tieBreakKey(layout, rate ? 0 : Math.max(0, replicas - users), hardware.gpu);
  }
}
