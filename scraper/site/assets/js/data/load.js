// Fetches the site's files when a view first needs them, with progress, and a retry that names what failed.

import { fill, html } from "../ui/dom.js";
import { bytes } from "./format.js";

const STALL_SECONDS = 15;

const requests = new Map();
let changed = () => {};

/** Call `listener` whenever a file has arrived or failed. */
export function watchFiles(listener) {
  changed = listener;
}

class Unusable extends Error {}

/** For a reader of a file: refuse it unless `holds`. */
export function demand(holds, complaint) {
  if (!holds) throw new Unusable(complaint);
}

/** A slow download may take any time, but one in which nothing arrives for `STALL_SECONDS` is given up. */
async function download(file, report) {
  const stall = new AbortController();
  let timer = null;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stall.abort(), 1000 * STALL_SECONDS);
  };
  const interrupted = () => {
    if (stall.signal.aborted) throw new Error(`Nothing of ${file} has arrived for ${STALL_SECONDS} seconds.`);
    throw new Error(`The server could not be reached for ${file}.`);
  };
  restartTimer();
  try {
    // Revalidated, so that a weekly refresh shows at once.
    const response = await fetch(`./${file}`, { cache: "no-cache", signal: stall.signal }).catch(interrupted);
    if (!response.ok) throw new Error(`The server answered ${response.status} for ${file}.`);
    // The length of a compressed reply says nothing of what it unpacks to.
    const expected = response.headers.has("content-encoding") ? 0 : Number(response.headers.get("content-length"));
    let received = 0;
    const counter = new TransformStream({
      transform(chunk, stream) {
        restartTimer();
        received += chunk.length;
        report(received, expected);
        stream.enqueue(chunk);
      },
    });
    return await new Response(response.body.pipeThrough(counter)).text().catch(interrupted);
  } finally {
    clearTimeout(timer);
  }
}

function interpret(file, text, read) {
  try {
    return read(JSON.parse(text));
  } catch (error) {
    if (error instanceof SyntaxError) throw new Error(`${file} is not valid JSON.`);
    throw new Error(`${file} ${error instanceof Unusable ? error.message : "is damaged"}.`);
  }
}

/** A source for `need`: one of the page's modules that the first view does without. */
export const script = (name) => [`js/${name}.js`];

const UNLOADED = "could not be loaded";

function startScript(file) {
  const request = {};
  const fail = () => (request.error = new Error(`${file} or a script that it needs ${UNLOADED}.`));
  const timer = setTimeout(() => {
    fail();
    changed();
  }, 2000 * STALL_SECONDS);
  import(`../../${file}`)
    .then((module) => Object.assign(request, { value: module, error: null }), fail)
    .finally(() => clearTimeout(timer))
    .then(changed);
  return request;
}

function start(file, read) {
  if (!read) return startScript(file);
  const [bar, amount] = [html("progress", { "aria-label": file }), html("span", { "aria-hidden": "true" })];
  const request = { progress: html("p", { class: "progress" }, bar, amount) };
  const report = (received, expected) => {
    if (expected) Object.assign(bar, { max: expected, value: received });
    fill(amount, bytes(received));
  };
  download(file, report)
    .then((text) => (request.value = interpret(file, text, read)))
    .catch((error) => (request.error = error))
    .then(changed);
  return request;
}

export const failure = (text, retry) =>
  html(
    "div",
    { class: "message", role: "alert" },
    html("h2", {}, "This could not be shown"),
    html("p", {}, text),
    html("button", { class: "button", "data-key": "retry", on: { click: retry } }, "Try again"),
  );

export const OUTDATED = "is from another build of the site than list/models.json";

/**
 * `{values}` once every `[file, read]` is here, where `read` checks the JSON and gives its value.
 * Until then `{placeholder}`, an element that says how `what` is coming along.
 */
export function need(what, ...sources) {
  for (const [file, read] of sources) if (!requests.has(file)) requests.set(file, start(file, read));
  const wanted = sources.map(([file]) => requests.get(file));
  const failed = wanted.find(({ error }) => error);
  if (failed) {
    const retry = () => {
      // A browser remembers that a script failed until the page is loaded again.
      if ([OUTDATED, UNLOADED].some((words) => failed.error.message.includes(words))) return location.reload();
      for (const [file, { error }] of requests) if (error) requests.delete(file);
      changed();
    };
    return { placeholder: failure(failed.error.message, retry) };
  }
  const pending = wanted.findLast(({ value }) => value === undefined);
  if (!pending) return { values: wanted.map(({ value }) => value) };
  const status = html("p", { role: "status" }, `Loading ${what}…`);
  // With the key of "Try again", it holds that button's focus until the file has arrived or failed.
  const attributes = { class: "message loading", tabindex: -1, "data-key": "retry" };
  return { placeholder: html("div", attributes, status, pending.progress) };
}
