// The page's whole state lives in the query string. A value that makes no sense there is set aside with a notice.

import { LAUNCHERS, TASKS } from "./constants.js";
import * as units from "./units.js";

export const MAX_COMPARED = 4;
export const MAX_TOKENS = 2 ** 27;
export const CACHE_BITS = [16, 8, 4];
export const PUBLISHED = "published";
export const CHANGES = ["added", "corrected", "renamed", "removed"];
const SORTS = ["name", "total", "active", "kind", "context", "weights", "cache", "license", "created", "downloads"];
const SORTS_OF_PLANS = ["recommended", "speed", "wait", "cost", "gpus", "used", "users"];

const text = { read: (raw) => raw };
const oneOf = (...choices) => ({
  read: (raw) => choices.find((choice) => String(choice) === raw.toLowerCase()) ?? null,
  hint: `Use ${choices.join(" or ")}.`,
});
const within = (read, low, high) => (raw) => {
  const value = read(raw);
  return value !== null && value >= low && value <= high ? value : null;
};
const whole = (most) => ({
  read: (raw) => (Number.isInteger(units.readCount(raw)) ? within(units.readCount, 1, most)(raw) : null),
  hint: `Use a whole number from 1 to ${most.toLocaleString("en")}.`,
});
const size = { read: units.readBillions, hint: "Write it like 70B, 1.5T or 500M." };
const length = { read: within(units.readTokens, 1, MAX_TOKENS), hint: "Write it like 8192, 32k or 1M, up to 128M." };
// Kept as text, because what its k stands for depends on the model.
const context = {
  ...length,
  read: (raw) => length.read(raw) && (/\d\s*[km]/i.test(raw) ? raw.toLowerCase() : String(length.read(raw))),
};
const positive = (read, example) => ({ read: within(read, 0.001, 1e6), hint: `Write it like ${example}.` });
const day = {
  read: (raw) => (/^\d{4}-\d\d-\d\d$/.test(raw) && !Number.isNaN(Date.parse(raw)) ? raw : null),
  hint: "Write it like 2026-01-31.",
};
const order = {
  read: (raw) =>
    [...SORTS, ...SORTS_OF_PLANS].includes(raw.toLowerCase().replace(/^-/, "")) ? raw.toLowerCase() : null,
  hint: `Use one of ${SORTS.join(", ")}.`,
};

const FIELDS = {
  model: text,
  view: oneOf("compare", "changes"),
  change: oneOf(...CHANGES),
  gpu: text,
  gpu_memory_gb: positive(units.readGigabytes, "24 or 24 GB"),
  gpu_bandwidth_gbs: positive(units.readBandwidth, "900 or 900 GB/s"),
  gpus: whole(2 ** 12),
  ram_gb: positive(units.readGigabytes, "64 or 64 GB"),
  ram_bandwidth_gbs: positive(units.readBandwidth, "90 or 90 GB/s"),
  cpu_cores: whole(2 ** 12),
  context,
  input_tokens: length,
  output_tokens: length,
  // Kept as text, because what a share stands for depends on the prompt.
  cached_tokens: {
    read: (raw) => (units.readCached(raw, 1) === null ? null : raw),
    hint: "Write it like 3000 or 90%.",
  },
  rate: { read: within(units.readRate, 1e-6, 1e6), hint: "Write it like 5, 300/min or 2M/day." },
  min_speed: positive(units.readSpeed, "30 or 30 tok/s"),
  max_ttft: positive(units.readSeconds, "2, 2s or 500ms"),
  price: positive(units.readDollars, "2.50 or $2.50"),
  users: { ...whole(2 ** 16), usual: 1 },
  quant: text,
  cache_bits: { ...oneOf(...CACHE_BITS), usual: 16 },
  launcher: { ...oneOf(...LAUNCHERS), usual: "shell" },
  q: text,
  task: oneOf(...TASKS),
  commercial: oneOf("yes"),
  kind: oneOf("dense", "moe"),
  min: size,
  max: size,
  since: day,
  unknown: oneOf("shown"),
  copies: oneOf("unfolded"),
  misfits: oneOf("shown"),
  sort: order,
  page: { ...whole(2 ** 30), usual: 1 },
};
const LISTS = ["publisher", "license", "compare"];
// Every other key changes which rows the list has, or their order.
const KEEP_THE_PAGE = ["model", "view", "change", "compare", "page", "launcher"];
// Keys of the first release, and the key that each one now sets.
const FORMER = { batch: "users", min_context: "context" };

export const defaultOf = (key) => (LISTS.includes(key) ? [] : (FIELDS[key].usual ?? null));

/** `{value}`, with the default for an empty text, or else `{hint}`. */
export function parse(key, raw) {
  if (!raw.trim()) return { value: defaultOf(key) };
  const value = FIELDS[key].read(key === "q" ? raw : raw.trim());
  return value === null ? { hint: FIELDS[key].hint } : { value };
}

let settle = null;
let render = null;

/** The state, with `notices` about what in the address could not be taken as it was. */
export function stateOf(query) {
  const notices = [];
  const read = (key, field = key) => {
    const { value = defaultOf(field), hint } = parse(field, query.get(key) ?? "");
    if (hint) notices.push(`The address has ${key}=${query.get(key)}, which is ignored. ${hint}`);
    return value;
  };
  const state = Object.fromEntries(Object.keys(FIELDS).map((key) => [key, read(key)]));
  for (const [former, key] of Object.entries(FORMER)) {
    const value = read(former, key);
    if (units.readTokens(String(value)) > units.readTokens(String(state[key]))) state[key] = value;
  }
  for (const key of LISTS) state[key] = query.getAll(key).filter((value) => value.trim());
  return settle({ ...state, notices }, query.get("weight_bits"));
}

function address(state) {
  const single = Object.keys(FIELDS).filter((key) => state[key] !== null && state[key] !== defaultOf(key));
  const pairs = [...single.map((key) => [key, state[key]]), ...LISTS.flatMap((key) => state[key].map((v) => [key, v]))];
  const query = new URLSearchParams(pairs).toString();
  return query ? `?${query.replaceAll("%2F", "/")}` : "./";
}

let shown = null;

/** The address after `changes`. One that changes the list's rows goes back to its first page. */
export function href(changes) {
  const movesRows = Object.keys(changes).some((key) => !KEEP_THE_PAGE.includes(key) && changes[key] !== shown[key]);
  return address({ ...shown, ...(movesRows && { page: 1 }), ...changes });
}

function refresh(isReturn = false) {
  shown = stateOf(new URLSearchParams(location.search));
  render(shown, isReturn);
}

/** Draw the page again, when something other than the state has changed. */
export const redraw = () => render(shown);

/** Go to `url`. Consecutive visits with the same `gesture`, such as typing in one field, share a history entry. */
function visit(url, gesture = null) {
  if (new URL(url, location.href).href === location.href) return;
  const continues = gesture !== null && history.state?.gesture === gesture;
  if (!continues) history.replaceState({ scrollY }, "");
  history[continues ? "replaceState" : "pushState"]({ gesture }, "", url);
  refresh();
}

export const update = (changes, gesture = null) => visit(href(changes), gesture);

/** Like `update`, but in the same history entry. */
export function replace(changes) {
  history.replaceState(history.state, "", href(changes));
  refresh();
}

const SCROLL_PAUSE_MS = 100;

/** Keep the scroll position in the history entry while `isSettled()`. On a reload the browser's own comes too early. */
export function rememberScroll(isSettled) {
  let timer = null;
  const save = () => isSettled() && history.replaceState({ ...history.state, scrollY }, "");
  history.scrollRestoration = "manual";
  addEventListener("beforeunload", save);
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SCROLL_PAUSE_MS);
  });
}

/** Add `value` to one of the lists, or take it out. */
export function toggle(key, value) {
  const values = shown[key];
  update({ [key]: values.includes(value) ? values.filter((v) => v !== value) : [...values, value] });
}

/**
 * Call `listener(state, isReturn)` now and whenever the state changes. A return is to a history entry that has a
 * scroll position. `settleNames` gives each name its own spelling.
 */
export function watchState(settleNames, listener) {
  [settle, render] = [settleNames, listener];
  addEventListener("popstate", () => refresh(history.state?.scrollY !== undefined));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-route]");
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    visit(link.href);
  });
  refresh();
}
