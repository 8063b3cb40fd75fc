// From a placement to what its devices hold: core/capacity.py.

import { bisect, minBy, roundUp, sum } from "../numbers.js";

function sequenceBytes({ stateBytes, cache }, tokens) {
  const reserved = (cost) => roundUp(Math.min(tokens, cost.maxTokens || tokens), cost.blockTokens);
  return Math.ceil(stateBytes + sum(cache, (cost) => cost.bytesPerToken * reserved(cost)));
}

function overheadBytes({ slots, maxSlots }, { overhead }, context, sequences) {
  const { fixed, graphs = 0, peak, peakPerSlot = 0, peakPerContextToken = 0 } = overhead;
  const running = Math.max(slots, Math.min(sequences, maxSlots));
  return fixed + graphs + Math.max(peak, peakPerSlot * running, peakPerContextToken * context);
}

/** One device's bytes while it serves some sequences. `room` is what is left for the cache. */
export function usageOf(placement, load, { context, held }, sequences) {
  const overhead = overheadBytes(placement, load, context, sequences);
  const sequence = sequenceBytes(load, held);
  const cache = Math.max(sequences * sequence, held === context ? 0 : sequenceBytes(load, context));
  const room = load.budgetBytes - load.weightBytes - overhead;
  return { load, overhead, room, sequence, cache, spare: room - cache };
}

const sequencesIn = ({ room, sequence }) => room / Math.max(1, sequence);

/** The GPU that has room for the fewest sequences, or the host if there is no GPU. */
export function tightestGpu(placement, lengths, sequences) {
  const gpus = placement.loads.filter((load) => !load.isHost);
  const usages = (gpus.length > 0 ? gpus : placement.loads).map((load) => usageOf(placement, load, lengths, sequences));
  return minBy(usages, (usage) => [sequencesIn(usage)]);
}

export const holds = (placement, lengths, sequences, spare = 0) =>
  sequences <= placement.maxSlots &&
  placement.loads.every((load) => usageOf(placement, load, lengths, sequences).spare >= (load.isHost ? 0 : spare));

const mostThat = (works, most) => (works(most) ? most : bisect(1, most, (size) => !works(size)) - 1);

export function maxSequences(placement, lengths, spare = 0) {
  const most = Math.min(...placement.loads.map((load) => sequencesIn(usageOf(placement, load, lengths, 1))));
  const ceiling = Math.max(0, Math.min(Math.floor(most), placement.maxSlots));
  return mostThat((count) => holds(placement, lengths, count, spare), ceiling);
}

export const maxContext = (placement, sequences, limit) =>
  mostThat((tokens) => holds(placement, { context: tokens, held: tokens }, sequences), limit);

export const longestRequest = (placement, { held }, sequences, limit) =>
  mostThat((context) => holds(placement, { context, held }, sequences, placement.safeSpare), limit);
