// Replicas of one placement serving a request: core/candidate.py.

import { CONTEXT_MULTIPLE, MAX_COUNT, MAX_LOAD, MIN_BUSY_SHARE, PEAK_DEVIATIONS } from "../constants.js";
import { holds, longestRequest, maxContext, maxSequences, tightestGpu } from "./capacity.js";
import { Replica, estimateSpeed } from "./speed.js";

export const gpusOf = ({ tp, pp, dp }) => tp * pp * dp;

/** One replica for one size of request, whatever the load. */
export class Server {
  #maxSequences;
  #safeSequences;
  #timing;

  constructor(placement, lengths) {
    Object.assign(this, { placement, lengths });
  }

  get maxSequences() {
    return (this.#maxSequences ??= maxSequences(this.placement, this.lengths));
  }

  get safeSequences() {
    const { placement, lengths } = this;
    return (this.#safeSequences ??= maxSequences(placement, lengths, placement.safeSpare) || this.maxSequences);
  }

  /** Null if not even one sequence fits, or a device's bandwidth is unknown. */
  get timing() {
    const isKnown = this.placement.loads.every(({ device }) => device.bandwidth_gbs) && this.maxSequences > 0;
    return (this.#timing ??= isKnown ? new Replica(this.placement, this.maxSequences, this.lengths) : null);
  }
}

export class Candidate {
  #fits;
  #maxContext;
  #speed;

  constructor({ server, request, users, rate, replicas }) {
    const { placement, lengths } = server;
    const { layout } = placement;
    Object.assign(this, { server, placement, request, lengths, users, rate, replicas, layout });
    this.gpus = gpusOf(layout) * replicas;
    this.leastSequences = Math.ceil(users / (layout.dp * replicas));
  }

  with(changes) {
    return new Candidate({ ...this, ...changes });
  }

  /** In the fullest cache. At a rate, in a peak. */
  get sequences() {
    if (!(this.rate && this.server.timing)) return this.leastSequences;
    const mean = this.server.timing.runningAt(this.rate / this.replicas / MAX_LOAD) / this.layout.dp;
    return Math.min(Math.ceil(mean + PEAK_DEVIATIONS * Math.sqrt(mean)), this.server.safeSequences);
  }

  /** The requests under way, on average. */
  get running() {
    const timing = this.rate && this.server.timing;
    return timing ? Math.ceil(this.replicas * timing.runningAt(this.rate / this.replicas)) : this.users;
  }

  get fits() {
    return (this.#fits ??= holds(this.placement, this.lengths, this.leastSequences));
  }

  get isSafe() {
    return this.fits && holds(this.placement, this.lengths, this.leastSequences, this.placement.safeSpare);
  }

  get usage() {
    return tightestGpu(this.placement, this.lengths, this.sequences);
  }

  get maxSequences() {
    return this.server.maxSequences;
  }

  get maxUsers() {
    return this.layout.dp * this.replicas * this.maxSequences;
  }

  /** Up to the model's own limit, or `MAX_COUNT`. */
  get maxContext() {
    const limit = Math.min(this.placement.profile.max_context || MAX_COUNT, MAX_COUNT);
    return (this.#maxContext ??= maxContext(this.placement, this.sequences, limit));
  }

  /** What the command lets in. */
  get longestRequest() {
    const limit = Math.min(this.placement.profile.max_context, MAX_COUNT);
    if (this.request.context || !limit) return this.lengths.context;
    const tokens = longestRequest(this.placement, this.lengths, this.server.safeSequences, limit);
    return Math.max(this.lengths.context, tokens === limit ? tokens : tokens - (tokens % CONTEXT_MULTIPLE));
  }

  /** Null if not even one sequence fits, or a device's figures are unknown. */
  get speed() {
    const { timing } = this.server;
    return (this.#speed ??= timing && estimateSpeed(timing, this.replicas, this.users, this.rate));
  }

  get userSpeed() {
    return this.speed?.perUser.expected ?? 0;
  }

  get maxRate() {
    return this.replicas * (this.server.timing?.maxRate ?? 0);
  }

  get keepsUp() {
    return !this.rate || this.rate < this.maxRate;
  }

  /** The factor by which it misses the hardest of the targets and the room to leave at a rate; else at most 1. */
  get shortfall() {
    const load = this.rate ? this.rate / (MAX_LOAD * this.maxRate) : 0;
    return this.keepsUp ? Math.max(load, this.targetShortfall) : load;
  }

  get targetShortfall() {
    const { min_speed: minSpeed, max_ttft: maxWait } = this.request;
    if (!(minSpeed || maxWait)) return 0;
    if (!this.speed || (maxWait && !this.speed.firstToken)) return Infinity;
    return Math.max((minSpeed ?? 0) / this.userSpeed, maxWait ? this.speed.firstToken.expected / maxWait : 0);
  }

  withEnoughReplicas() {
    const timing = this.rate && this.server.timing;
    if (timing) return this.with({ replicas: Math.ceil(this.rate / (MAX_LOAD * timing.maxRate)) });
    const inEach = this.layout.dp * this.server.safeSequences;
    return this.with({ replicas: inEach ? Math.ceil(this.users / inEach) : 1 });
  }

  /** With so many replicas that a request has one to itself. */
  get unloaded() {
    const timing = this.rate && this.server.timing;
    const seconds = timing && timing.output / timing.forUsers(1).total;
    return this.with({ replicas: timing ? Math.ceil((this.rate * seconds) / MIN_BUSY_SHARE) : this.users });
  }
}
