// What would make a model run on the GPUs at hand: `suggestions` in advice.py.

import { choose } from "./choose.js";
import { MIN_USEFUL_CONTEXT, MIN_USEFUL_SPEED, RAM_SIZES_GB, SYSTEM_BYTES, SYSTEM_SHARE } from "./constants.js";
import { usageOf } from "./core/capacity.js";
import { isOffloaded } from "./describe.js";
import { GIB, minBy } from "./numbers.js";
import { hasRequestTokens, withHardware } from "./request.js";

/**
 * For a model that doesn't run, or takes several desktop cards unasked. Each of these is there if it would help: an
 * attempt with `other` weights, a shorter `context`, and more `ram` as `{attempt, gb}`.
 */
export function remediesFor({ menu, choice, search, refusal }, request) {
  const shown = search && (search.best ?? minBy(search.candidates, (each) => [-each.maxContext, -each.maxUsers]));
  const { count, gpu, ramGb } = request.hardware;
  const takesSeveral = !(count || gpu.datacenter) && shown?.gpus > 1;
  if (!shown || (shown.fits && !refusal && !takesSeveral)) return {};
  const here = withHardware(request, { count: count ?? 1 });
  const other = running(menu, { ...here, quant: null });
  const isOther = other && (other.choice.label !== choice.label || other.choice.engine !== choice.engine);
  const mayShorten = !(shown.fits || refusal || hasRequestTokens(request)) && shown.gpus <= here.hardware.count;
  const longest = mayShorten ? Math.min(shown.maxContext, shown.lengths.context) : 0;
  return {
    other: isOther ? other : null,
    context: longest >= MIN_USEFUL_CONTEXT ? longest - (longest % MIN_USEFUL_CONTEXT) : null,
    ram: gpu.unified_memory || (other && ramGb) ? null : withMoreRam(menu, here, Boolean(other)),
  };
}

/** At the weights that were asked for, if llama.cpp takes them, or else at the smallest good ones. */
function withMoreRam(menu, request, hasOther) {
  const roomy = withHardware(request, { ramGb: RAM_SIZES_GB.at(-1) });
  const attempt = running(menu, roomy) ?? (hasOther ? null : running(menu, { ...roomy, quant: null }));
  if (!attempt || !isOffloaded(attempt.best.layout)) return null;
  const { placement, lengths, sequences } = attempt.best;
  const host = usageOf(placement, placement.loads.at(-1), lengths, sequences);
  const used = host.load.weightBytes + host.overhead + host.cache;
  const needed = Math.max(used + SYSTEM_BYTES, used / (1 - SYSTEM_SHARE));
  return { attempt, gb: RAM_SIZES_GB.find((size) => size * GIB >= needed) ?? RAM_SIZES_GB.at(-1) };
}

function running(menu, request) {
  const attempt = choose(menu, request);
  const best = attempt?.best;
  return best?.shortfall <= 1 && !(best.speed && best.userSpeed < MIN_USEFUL_SPEED) ? attempt : null;
}
