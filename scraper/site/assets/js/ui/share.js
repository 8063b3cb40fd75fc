// A button that passes on the page's address, which holds every choice.

import { fill, html } from "./dom.js";

/** It opens the system's share sheet or copies the address. Where neither is allowed, it shows the address. */
export function shareButton() {
  const outcome = html("span", { role: "status" });
  let url = null;

  async function click() {
    url = location.href;
    fill(outcome);
    try {
      if (navigator.share) return await navigator.share({ title: document.title, url });
      await navigator.clipboard.writeText(url);
      fill(outcome, "Link copied");
    } catch (error) {
      if (error.name === "AbortError") return;
      const address = html("input", { readonly: true, value: url, "aria-label": "Link to this page" });
      fill(outcome, address);
      address.focus();
      address.select();
    }
  }

  return {
    element: html("span", { class: "share" }, html("button", { class: "button", on: { click } }, "Share"), outcome),
    /** What it said holds only for the address that was shared. */
    sync: () => url === location.href || fill(outcome),
  };
}
