// Which layout, and how many replicas of it, an operator would run: search.py.

import { MAX_COUNT, SAME_SPEED, SURELY_ON_GPUS } from "./constants.js";
import { bisect, isPowerOfTwo, largest, minBy, range, sortedBy } from "./numbers.js";
import { hasTargets, lengthsOf } from "./request.js";
import { Candidate, gpusOf } from "./core/candidate.js";
import { tightestGpu } from "./core/capacity.js";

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
      return count ? [...this.#layoutsFor(count)] : this.#sizedLayouts(MAX_COUNT, hasTargets(this.request));
    return count > this.engine.maxStages(this.profile, this.request)
      ? []
      : [this.candidate({ tp: 1, pp: count, dp: 1 })];
  }

  /** The fewest GPUs that meet the targets, or else what comes nearest to them. Null if nothing fits. */
  #best() {
    const { count, hasOneServer } = this.request.hardware;
    let fitting = this.candidates.filter((each) => each.fits);
    if (count && !isPowerOfTwo(count) && !hasOneServer && fitting.length === 0) {
      fitting = this.#sizedLayouts(count - 1, false).filter((each) => each.fits && each.gpus < count);
    }
    if (fitting.length === 0) return null;
    const nearest = Math.min(...fitting.map((each) => each.shortfall));
    const meeting = fitting.filter((each) =>
      nearest <= 1 ? each.shortfall <= 1 : each.shortfall * SAME_SPEED <= nearest,
    );
    const fewest = Math.min(...meeting.map((each) => each.gpus));
    const tied = meeting.filter((each) => each.gpus === fewest);
    if (!count && fewest > 1) {
      const goal = Math.max(1, ...tied.map((each) => each.shortfall));
      tied.push(...[...this.#layoutsFor(fewest)].filter((each) => each.fits && each.shortfall <= goal));
    }
    return this.#fastest(tied);
  }

  /** The ways to use exactly so many GPUs that could be the best. */
  *#layoutsFor(count) {
    const depths = range(1, Math.max(1, Math.min(count, this.maxStages)) + 1);
    const widths = this.engine.singleStageLayouts(this.profile, this.request, count);
    const isAlone = this.request.users === 1 && !hasTargets(this.request);
    let fastest = 0;
    for (const width of sortedBy(widths, ({ tp, dp }) => [dp, -tp])) {
      const layouts = (width.dp === 1 ? depths : [1]).map((pp) => ({ ...width, pp }));
      const whole = layouts
        .map((layout) => ({ layout, replicas: count / gpusOf(layout) }))
        .filter(({ replicas }) => Number.isInteger(replicas));
      for (const { layout, replicas } of sortedBy(whole, (each) => this.#ease(each))) {
        const found = this.candidate(layout, replicas);
        yield found;
        if (!found.fits) continue;
        if (isAlone && found.userSpeed < SAME_SPEED * fastest) return;
        if (isAlone) fastest = Math.max(fastest, found.userSpeed);
        break;
      }
    }
  }

  /** With as little in RAM as lets the GPUs hold the users, if any amount does. */
  candidate(layout, replicas = 1) {
    const { profile, request, lengths, offloads } = this;
    const sequences = request.hardware.count ? Math.ceil(request.users / (layout.dp * replicas)) : 1;
    const placed = (step) => this.engine.place(profile, { ...layout, offload: offloads[step] }, request);
    const least = bisect(0, offloads.length - 1, (step) => tightestGpu(placed(step), lengths, sequences).spare >= 0);
    return new Candidate({ placement: placed(least), request, lengths, users: request.users, replicas });
  }

  #withReplicasForTargets(candidate, maxGpus) {
    const enough = candidate.withEnoughReplicas();
    const most = Math.min(Math.ceil(enough.users / enough.layout.dp), Math.floor(maxGpus / gpusOf(enough.layout)));
    if (!(enough.fits && hasTargets(this.request)) || most <= enough.replicas) return enough;
    const utmost = enough.with({ replicas: most });
    if (utmost.shortfall > 1) return utmost.shortfall < Infinity ? utmost : enough;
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
      if (sized.fits && sized.shortfall <= 1) bound = Math.min(bound, 2 * sized.gpus);
      return sized;
    });
    return sortedBy(enough, (each) => [each.gpus, ...this.#ease(each)]);
  }

  *#pipelines(candidate, maxGpus) {
    const deepest = Math.min(this.maxStages, Math.floor(maxGpus / candidate.gpus));
    const shallowest = Math.floor(
      (SURELY_ON_GPUS * this.profile.loaded_bytes) / candidate.gpus / this.request.hardware.gpu.memory_bytes,
    );
    for (const pp of range(Math.max(2, Math.min(shallowest, deepest)), deepest + 1)) {
      const { spare, room, load } = tightestGpu(candidate.placement, this.lengths, 1);
      if (spare >= 0 && 2 * room >= load.budgetBytes) return;
      candidate = this.candidate({ ...candidate.layout, pp });
      yield candidate;
    }
  }

  #fastest(candidates) {
    if (candidates.length === 1) return candidates[0];
    const fastest = largest(candidates, (each) => each.userSpeed);
    return minBy(
      candidates.filter((each) => each.userSpeed >= SAME_SPEED * fastest),
      (each) => this.#ease(each),
    );
  }

  #ease({ layout, replicas }) {
    return this.engine.tieBreakKey(layout, Math.max(0, replicas - this.request.users), this.request.hardware.gpu);
  }
}
