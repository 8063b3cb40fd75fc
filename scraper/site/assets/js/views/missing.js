// What a link to a model shows when the dataset doesn't have it.

import { fill, html } from "../ui/dom.js";
import { ORIGINALS, REMOVED } from "../data/files.js";
import { billions, date } from "../data/format.js";
import { forVisitors } from "../data/messages.js";
import { need } from "../data/load.js";
import { backLink, modelLink, route } from "../ui/parts.js";
import { hubId, repositoryIn } from "../data/search.js";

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

export function missingView(catalog, id) {
  const [heading, body, links] = [html("h1", { tabindex: -1 }), html("div"), html("p")];

  function update() {
    const { values: [originals] = [], placeholder: loading } = need("the copies", ORIGINALS);
    const { removal, text, placeholder = loading } = whyMissing(id);
    const original = catalog.find(originals?.get(repositoryIn(id)));
    const title = removal ? "This model was removed" : original ? "This is a copy" : "No such model";
    const ofOriginal = original && html("p", {}, "Its figures and plans are under ", modelLink(original), ".");
    fill(heading, placeholder ? id : title);
    fill(body, placeholder ?? [(removal || !original) && html("p", {}, text), ofOriginal]);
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
