// What refreshes have added, corrected, renamed and removed, by day.

import { radioGroup, stateForm } from "../ui/controls.js";
import { fill, html } from "../ui/dom.js";
import { RECENT } from "../data/files.js";
import { keepingFocus } from "../ui/focus.js";
import { date, integer, plural } from "../data/format.js";
import { corrections, summary } from "./history.js";
import { need } from "../data/load.js";
import { backLink, modelLink, note } from "../ui/parts.js";
import { CHANGES } from "../data/state.js";

const EVENTS_AT_A_TIME = 100;

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

function eventItem(event) {
  const laterName = event.latest_id !== event.id && note(`It was ${event.id} then.`);
  return html(
    "li",
    { "data-change": event.change },
    html("div", {}, modelLink({ id: event.latest_id }), laterName),
    html("div", {}, summary(event), corrections(event)),
  );
}

function daySection({ day, counts, events }) {
  const tally = CHANGES.filter((kind) => counts[kind]).map((kind) => `${integer(counts[kind])} ${kind}`);
  return html(
    "section",
    { class: "section" },
    html("header", { class: "tagged" }, html("h2", {}, date(day)), note(tally.join(", "))),
    html("ul", { class: "events" }, events.map(eventItem)),
  );
}

/** The days that have any of the first `limit` events of these kinds, with only those events. */
function firstEvents(days, kinds, limit) {
  let room = limit;
  return days.flatMap((day) => {
    const events = day.events.filter(({ change }) => kinds.includes(change)).slice(0, room);
    room -= events.length;
    return events.length > 0 ? [{ ...day, events }] : [];
  });
}

const countEvents = (days) => days.reduce((sum, { events }) => sum + events.length, 0);

export function changesView({ metadata }) {
  const choices = [["", "All"], ...CHANGES.map((kind) => [kind, capitalised(kind)])];
  const form = stateForm({ class: "change-kinds" }, radioGroup("change", "Show", choices));
  const [back, status, body] = [html("nav"), html("p", { role: "status", class: "note" }), html("div")];
  let limit = EVENTS_AT_A_TIME;

  function update(state) {
    const { values: [recent] = [], placeholder } = need("the changes", RECENT);
    fill(back, backLink());
    form.sync(state);
    if (placeholder) return fill(body, placeholder);
    const kinds = state.change ? [state.change] : CHANGES;
    const total = kinds.reduce((sum, kind) => sum + (recent.counts[kind] ?? 0), 0);
    const [days, available] = [
      firstEvents(recent.days, kinds, limit),
      countEvents(firstEvents(recent.days, kinds, total)),
    ];
    const click = () => {
      limit += EVENTS_AT_A_TIME;
      keepingFocus(() => update(state));
    };
    fill(
      status,
      total > 0
        ? `${plural(total, "change")}, newest first.`
        : `No change${state.change ? " of this kind" : ""} is recorded yet.`,
    );
    fill(
      body,
      days.map(daySection),
      available > limit
        ? html("p", { class: "older" }, html("button", { class: "button", on: { click } }, "Show more"))
        : total > available &&
            html("p", { class: "older note" }, `The other ${integer(total - available)} are in the download above.`),
    );
  }

  const updated = date(metadata.updated_at);
  const header = html(
    "header",
    { class: "model-header" },
    html(
      "div",
      {},
      html("h1", { tabindex: -1 }, "What changed"),
      updated && html("p", { class: "lede" }, `The dataset was last updated on ${updated}.`),
    ),
    html(
      "div",
      { class: "actions" },
      html("a", { class: "button", href: "feed.xml" }, "Atom feed"),
      html("a", { class: "button", href: "changes.jsonl", download: true }, "Download the history"),
    ),
  );
  const element = html("div", {}, back, header, form.element, status, body);
  return { title: "What changed", element, update, files: () => [RECENT[0]] };
}
