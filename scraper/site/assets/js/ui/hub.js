// Links to the Hub. An address in a record is untrusted: only a web address becomes a link.

import { html, printable } from "./dom.js";
import { wrappable } from "./parts.js";

export function pageUrl(model) {
  try {
    const url = new URL(model.huggingface_url);
    return ["https:", "http:"].includes(url.protocol) ? url.origin + url.pathname.replace(/\/$/, "") : null;
  } catch {
    return null;
  }
}

/** The address of `path` at the record's revision; `kind` is `blob` for a file and `tree` for a folder. */
export function revisionUrl(model, kind, path = "") {
  const page = pageUrl(model);
  const segments = [kind, model.revision ?? "main", ...path.split("/").filter(Boolean)];
  return page && `${page}/${segments.map((segment) => encodeURIComponent(printable(segment))).join("/")}`;
}

export const hubLink = (url, text, className = "") =>
  url && html("a", { href: url, rel: "noopener noreferrer", class: `external ${className}` }, text);

/** Another repository on the Hub that `record` is from, as a link if that is known. */
export function repositoryLink(record, id) {
  const page = pageUrl(record);
  const path = id.split("/").map((segment) => encodeURIComponent(printable(segment)));
  return page ? hubLink(`${new URL(page).origin}/${path.join("/")}`, wrappable(id)) : id;
}
