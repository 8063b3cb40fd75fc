// Numbers as people type them, after scraper/common/quantities.py. Each reader gives null for anything else.

import { HOURS_IN_A_MONTH } from "./constants.js";

const QUANTITY = /^([1-9]\d{0,2}(?:[,_]\d{3})+(?:\.\d+)?|\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?(\D*)$/;

/** `units` has the factor of each unit, in lower case and without spaces. A bare number needs none. */
function quantity(text, units = {}) {
  const [, digits, exponent = "", suffix] = QUANTITY.exec(text.trim().toLowerCase()) ?? [];
  const unit = suffix?.replace(/\s/g, "");
  if (unit !== "" && !Object.hasOwn(units, unit)) return null;
  return Number(digits.replace(/[,_]/g, "") + exponent) * (units[unit] ?? 1);
}

const worth = (factor, ...units) => Object.fromEntries(units.map((unit) => [unit, factor]));

/** `1.000` is a thousand in much of the world, so it is not taken for 1. */
const hasBarePoint = (text) => text.includes(".") && !/\d\s*(k|m|thousand)/i.test(text);

/** `32k` is 32,768, as context lengths are named, unless `thousand` differs. */
export function readTokens(text, thousand = 1024) {
  const units = { tokens: 1, ...worth(thousand, "k", "ktokens"), ...worth(thousand ** 2, "m", "mtokens") };
  const count = quantity(text, units);
  return count === null || hasBarePoint(text) ? null : Math.floor(count);
}

const ROUNDING_TOKENS = 500;

/** A context for a model with that `limit`. Cards write `128k` for a limit of 128,000, and `131k` for 131,072. */
export function readContext(text, limit) {
  const [context, decimal] = [readTokens(text), readTokens(text, 1000)];
  return limit && decimal < context && decimal - ROUNDING_TOKENS <= limit && limit < context ? limit : context;
}

const BILLIONS = { k: 1e-6, thousand: 1e-6, m: 1e-3, million: 1e-3, b: 1, billion: 1, t: 1e3, trillion: 1e3 };
const PLAIN_COUNT_FROM = 1e6;

/** `70`, `70B`, `500M`, `1T` or `7,000,000,000`, in billions. */
export function readBillions(text) {
  const bare = quantity(text);
  const size = bare >= PLAIN_COUNT_FROM ? bare / 1e9 : (bare ?? quantity(text, BILLIONS));
  return size === null ? null : Number(size.toPrecision(12));
}

/** Memory as it is sold, for which makers write GB and mean GiB: `24`, `24 GB` and `24 GiB` are all 24. */
export const readGigabytes = (text) =>
  quantity(text, { ...worth(1 / 1024, "mb", "mib"), ...worth(1, "g", "gb", "gib"), ...worth(1024, "t", "tb", "tib") });

export const readCount = (text) => (hasBarePoint(text) ? null : quantity(text, worth(1e3, "k", "thousand")));

export const readSeconds = (text) =>
  quantity(text, { ms: 1e-3, ...worth(1, "s", "sec", "second", "seconds"), min: 60 });

export const readSpeed = (text) =>
  quantity(text, worth(1, "/s", "t/s", "tps", "tok/s", "tok/sec", "tokens/s", "tokens/sec"));

export const readBandwidth = (text) =>
  quantity(text, { ...worth(1, "gb/s", "gbs", "gb"), ...worth(1000, "tb/s", "tbs", "tb") });

export const readDollars = (text) => quantity(text.replace(/^\$|(\$|usd)?\s*(\/(h|hr|hour))?$/gi, ""));

/** Of a prompt's tokens, those that `3000`, `90%` or `0.9` stands for. */
export function readCached(text, prompt) {
  const [plain, percent] = [quantity(text), quantity(text, worth(0.01, "%", "percent"))];
  const share = plain === null ? percent : plain < 1 ? plain : null;
  if (share === null) return readTokens(text);
  return share <= 1 ? Math.round(share * prompt) : null;
}

const PERIODS = {
  ...worth(1, "s", "sec", "second", "seconds"),
  ...worth(60, "min", "minute", "minutes"),
  ...worth(3600, "h", "hr", "hour", "hours"),
  ...worth(24 * 3600, "d", "day", "days"),
  week: 7 * 24 * 3600,
  month: HOURS_IN_A_MONTH * 3600,
};
const RATE = /^(.+?)(?:req|requests?)?(?:[rq]ps|(?:\/|per)([\d.]*)([a-z]+))?$/;

/** Requests a second: `5`, `300/min`, `2M/day` or `500k/8h`. */
export function readRate(text) {
  const [, amount = "", periods, period] = RATE.exec(text.toLowerCase().replace(/\s(?!\d)|(?<!\d)\s/g, "")) ?? [];
  const count = quantity(amount, { ...worth(1e3, "k", "thousand"), ...worth(1e6, "m", "million") });
  const seconds = quantity(`${periods || 1}${period ?? "s"}`, PERIODS);
  return count && seconds ? count / seconds : null;
}
