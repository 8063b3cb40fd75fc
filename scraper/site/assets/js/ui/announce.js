// An answer that changes while it is off screen is repeated at the top of the window, until the next key or touch.

import { fill, html } from "./dom.js";

// Screen readers already hear the answer itself.
const banner = html("p", { class: "announcement", "aria-hidden": "true", hidden: true });
const said = new WeakMap();
document.body.append(banner);
for (const event of ["pointerdown", "keydown", "wheel", "popstate"]) {
  addEventListener(event, () => (banner.hidden = true), { capture: true, passive: true });
}

/** Call it whenever `element` has been drawn, with its answer in words. */
export function announce(element, text) {
  const hasChanged = said.has(element) && said.get(element) !== text;
  said.set(element, text);
  if (!hasChanged) return;
  // By the next frame, the rest of the page has its new height.
  requestAnimationFrame(() => {
    const { top, height } = element.getBoundingClientRect();
    fill(banner, text).hidden = height === 0 || (top >= 0 && top + Math.min(height, 40) <= visualViewport.height);
  });
}
