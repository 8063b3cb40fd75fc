// What a plan costs in a month, and what the same requests cost at a provider: plan/cost.py.

import { HOURS_IN_A_MONTH } from "../data/constants.js";
import { html } from "../ui/dom.js";
import { dollars, rate } from "../data/format.js";
import { costOf } from "../plan/describe.js";
import { minBy } from "../plan/numbers.js";

export const perMonth = (cost) => cost.perHour * HOURS_IN_A_MONTH;

/** The cheapest `provider` that takes such requests, and its price `perRequest` and `perMonth`. Null if none is known. */
export function hostedCost({ hosted }, { lengths, request, speed }) {
  const longest = request.context ? lengths.context : lengths.input + lengths.output;
  const offers = (hosted ?? []).flatMap((each) => {
    const [prompt, answer] = [each.input_dollars_per_million_tokens, each.output_dollars_per_million_tokens];
    const isUsable =
      prompt !== null && answer !== null && prompt + answer > 0 && (each.max_context || longest) >= longest;
    const perRequest = (prompt * lengths.input + answer * lengths.output) / 1e6;
    return isUsable ? [{ provider: each.provider, perRequest }] : [];
  });
  if (!speed || offers.length === 0) return null;
  const cheapest = minBy(offers, ({ perRequest, provider }) => [perRequest, provider]);
  const requests = request.rate ?? speed.total.expected / lengths.output;
  return { ...cheapest, perMonth: cheapest.perRequest * requests * 3600 * HOURS_IN_A_MONTH };
}

/** Null without a price. */
export function moneyInWords(record, best) {
  const [cost, hosted] = [costOf(best), hostedCost(record, best)];
  if (!cost) return null;
  const monthly = (amount) => html("strong", {}, `${dollars(amount)} a month`);
  const own = ["It costs ", monthly(perMonth(cost)), cost.typicalSource ? " at a typical rent. " : " at your price. "];
  if (!hosted) return [own, best.speed && "No hosted price is known for such requests."];
  const busy = best.request.rate ? "" : ", if the users are always active";
  const undiscounted = best.lengths.cached ? ", with no discount for cached tokens" : "";
  const breakEven = cost.perHour / 3600 / hosted.perRequest;
  const reach = breakEven > best.maxRate ? ", which these GPUs can't answer" : "";
  return [
    own,
    ["Hosted at ", hosted.provider, ", the same requests cost ", monthly(hosted.perMonth), `${busy}${undiscounted}. `],
    `Your own is cheaper from ${rate(breakEven)} requests a second${reach}.`,
  ];
}
