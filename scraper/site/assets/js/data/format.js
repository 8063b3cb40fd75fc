// Numbers and names for people. Each function returns null for an unknown value.

export const UNKNOWN = "unknown";

const known = (format) => (value) => (value === null || value === undefined ? null : format(value));
const numbers = (options) => new Intl.NumberFormat("en-US", options).format;
const threeDigits = numbers({ maximumSignificantDigits: 3 });
const oneDecimal = numbers({ maximumFractionDigits: 1 });
const twoDecimals = numbers({ maximumFractionDigits: 2 });
const cents = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });

export const integer = known(numbers({ maximumFractionDigits: 0 }));
export const compact = known(numbers({ notation: "compact", maximumSignificantDigits: 3 }));
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);
export const plural = (count, noun, nouns = `${noun}s`) => `${integer(count)} ${count === 1 ? noun : nouns}`;

export const sentenceCase = (text) => text.replace(/^./, (first) => first.toUpperCase());

export const billions = known((size) => {
  if (size >= 1000) return `${twoDecimals(size / 1000)}T`;
  if (size >= 10) return `${oneDecimal(size)}B`;
  return size >= 1 ? `${threeDigits(size)}B` : compact(size * 1e9);
});

/** Exact, but in multiples of 1,024 where the count is one, as model cards write it. */
export const tokens = known((count) => {
  if (count > 0 && count % 2 ** 20 === 0) return `${integer(count / 2 ** 20)}M`;
  return count > 0 && count % 1024 === 0 && count % 1000 !== 0 ? `${integer(count / 1024)}K` : integer(count);
});

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

export const bytes = known((count) => {
  const power = Math.max(
    0,
    BYTE_UNITS.findLastIndex((_, index) => count >= 1000 ** index),
  );
  const amount = count / 1000 ** power;
  return `${amount >= 10 ? oneDecimal(amount) : twoDecimals(amount)}\u00a0${BYTE_UNITS[power]}`;
});

const GIB = 2 ** 30;

/** A GPU's memory is counted as `size` and the engines count it, which is close to how it is marketed. */
export const gibibytes = (count) => `${(count >= 10 * GIB ? oneDecimal : twoDecimals)(count / GIB)} GiB`;

const days = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/** Milliseconds since the epoch of an ISO 8601 date. */
export function instant(text) {
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(time) ? null : time;
}

export const date = (text) => known(days.format)(instant(text));

export const publisher = (model) => (model.id.includes("/") ? model.id.split("/")[0] : null);
export const name = (model) => model.id.slice(model.id.indexOf("/") + 1) || model.id;

export const quantisation = ({ quantization: format, bits }) =>
  format === "gguf" ? "GGUF" : format && (bits ? `${bits}-bit` : format);

const twoDigits = numbers({ maximumSignificantDigits: 2 });

/** Predictions have no more digits than they deserve. */
export const rate = known((speed) => (speed < 100 ? twoDigits : threeDigits)(speed));
export const seconds = known((time) => `${rate(time)}\u00a0s`);
export const dollars = known((amount) => {
  if (amount < 0.1) return `$${twoDigits(amount)}`;
  return `$${amount < 100 ? cents(amount) : integer(amount)}`;
});

export const experts = ({ moe_top_k: used, moe_num_experts: all }) =>
  all ? `${integer(used) ?? UNKNOWN} of ${integer(all)}` : null;

const SOURCES = {
  manual_override: "a manual override",
  stated: "the model card",
  safetensors: "the weight files",
  gguf: "the GGUF files",
  base_model: "the base model",
};

/** Where a record's shapes were read. A repository of GGUF files often has no config. */
export function shapesSource({ quantization, provenance, counts }) {
  if (provenance.config_file || quantization?.format !== "gguf") return "the config";
  return counts.base_model ? "the base model's config" : "the GGUF header";
}

export const source = (record) =>
  record.param_source === "estimated" ? shapesSource(record) : (SOURCES[record.param_source] ?? null);

export const flops = known((count) => `${threeDigits(count / 1e9)} GFLOP`);
