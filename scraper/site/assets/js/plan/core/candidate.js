// Replicas of one placement serving a request: core/candidate.py.

import { MAX_COUNT } from "../constants.js";
import { holds, maxContext, maxSequences, tightestGpu } from "./capacity.js";
import { estimateSpeed } from "./speed.js";

export const gpusOf = ({ tp, pp, dp }) => tp * pp * dp;

export class Candidate {
  #fits;
  #maxSequences;
  #maxContext;
  #speed;

  constructor({ placement, request, lengths, users, replicas }) {
    const { layout } = placement;
    Object.assign(this, { placement, request, lengths, users, replicas, layout });
    this.gpus = gpusOf(layout) * replicas;
    this.sequences = Math.ceil(users / (layout.dp * replicas));
  }

  with(changes) {
    return new Candidate({ ...this, ...changes });
  }

  get fits() {
    return (this.#fits ??= holds(this.placement, this.lengths, this.sequences));
  }

  get usage() {
    return tightestGpu(this.placement, this.lengths, this.sequences);
  }

  get maxSequences() {
    return (this.#maxSequences ??= maxSequences(this.placement, this.lengths));
  }

  get maxUsers() {
    return this.layout.dp * this.replicas * this.maxSequences;
  }

  /** Up to the model's own limit, or `MAX_COUNT`. */
  get maxContext() {
    const limit = Math.min(this.placement.profile.max_context || MAX_COUNT, MAX_COUNT);
    return (this.#maxContext ??= maxContext(this.placement, this.sequences, limit));
  }

  /** Null if not even one sequence fits, or a device's figures are unknown. */
  get speed() {
    const room = this.maxSequences;
    return (this.#speed ??= room ? estimateSpeed(this.placement, this.replicas, this.users, room, this.lengths) : null);
  }

  get userSpeed() {
    return this.speed?.perUser.expected ?? 0;
  }

  /** The factor by which the expected figures miss the harder target: at most 1 if they meet both. */
  get shortfall() {
    const { min_speed: minSpeed, max_ttft: maxWait } = this.request;
    if (!(minSpeed || maxWait)) return 0;
    if (!this.speed || (maxWait && !this.speed.firstToken)) return Infinity;
    return Math.max((minSpeed ?? 0) / this.userSpeed, maxWait ? this.speed.firstToken.expected / maxWait : 0);
  }

  withEnoughReplicas() {
    const inEach = this.layout.dp * this.maxSequences;
    return this.with({ replicas: inEach ? Math.ceil(this.users / inEach) : 1 });
  }
}
