// What a link to a model shows when the dataset doesn't have it.

import { fill, html } from "../ui/dom.js";
import { REMOVED } from "../data/files.js";
import { billions, date, forVisitors } from "../data/format.js";
import { need } from "../data/load.js";
import { backLink, route } from "../ui/parts.js";
import { hubId } from "../data/search.js";

/** `{removal, text}`: when and why the model went, if it was ever here. Or `{placeholder}` until that is known. */
export function whyMissing(id) {
  const { values: [removals] = [], placeholder } = need("the history", REMOVED);
  if (placeholder) return { placeholder };
  const isIt = (name) => name.toLowerCase() === (hubId(id) ?? id).toLowerCase();
  const removal = removals.find((each) => isIt(each.id)) ?? removals.findLast(({ ids }) => ids.some(isIt));
  if (!removal) return { text: `“${id}” is not in this dataset.` };
  const sentences = [
    !isIt(removal.id) && `${id} was renamed to ${removal.id}.`,
    `${removal.id} was removed on ${date(removal.at) ?? removal.at}.`,
    removal.reason && `Reason: ${forVisitors(removal.reason).replace(/\.$/, "")}.`,
    removal.parameters_billion && `It had ${billions(removal.parameters_billion)} parameters.`,
  ];
  return { removal, text: sentences.filter(Boolean).join(" ") };
}

export function missingView(id) {
  const [heading, body, links] = [html("h1", { tabindex: -1 }), html("div"), html("p")];

  function update() {
    const { removal, text, placeholder } = whyMissing(id);
    const title = removal ? "This model was removed" : "No such model";
    fill(heading, placeholder ? id : title);
    fill(body, placeholder ?? html("p", {}, text));
    fill(
      links,
      route({ model: null, q: id }, { class: "button", "data-key": "search" }, "Search for it"),
      " ",
      backLink(),
    );
  }

  return {
    title: id,
    element: html("div", { class: "message" }, heading, body, links),
    update,
    files: () => [REMOVED[0]],
  };
}
