// Keeps the keyboard's focus through a redraw. A control that is built anew is known again by its `data-key`.

const main = document.querySelector("main");
const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

export const keyed = (key) => main.querySelector(`[data-key="${CSS.escape(key)}"]`);

const isUsable = (element) => Boolean(element?.isConnected) && !element.disabled && element.checkVisibility();

/** The element itself, or the one that was built in its place. */
const survivorOf = (element) =>
  [element, element.dataset.key && keyed(element.dataset.key)].find((one) => one && isUsable(one));

/** The control that now stands where `lost` stood among `before`, unless its `data-successor` names another. */
function successorOf(lost, before) {
  const named = lost.dataset.successor && keyed(lost.dataset.successor);
  if (named && isUsable(named)) return named;
  const anchor = before.slice(0, before.indexOf(lost)).findLast(survivorOf);
  if (!anchor) return main.querySelector("h1") ?? [...main.querySelectorAll(CONTROLS)].find(isUsable);
  const now = [...main.querySelectorAll(CONTROLS)];
  return now.slice(now.indexOf(survivorOf(anchor)) + 1).find(isUsable) ?? survivorOf(anchor);
}

/** Run `redraw`, and then give the focus back to its control, or to the nearest one if that has gone. */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  if (focused === main || !main.contains(focused)) return void redraw();
  const [before, byKeyboard] = [[...main.querySelectorAll(CONTROLS)], focused.matches(":focus-visible")];
  redraw();
  const survivor = survivorOf(focused);
  // Focusing a date field again would restart the part that is being typed.
  if (survivor === document.activeElement) return;
  if (survivor) survivor.focus({ preventScroll: true });
  else successorOf(focused, before)?.focus({ preventScroll: !byKeyboard });
}

/** Keep the focused control out from under `bar`, which sticks to the bottom of the window. */
export function keepClearOf(bar) {
  function uncover() {
    const focused = document.activeElement;
    if (!bar.offsetHeight || bar.contains(focused) || !focused.matches(`:is(${CONTROLS}):focus-visible`)) return;
    const [control, cover] = [focused, bar].map((element) => element.getBoundingClientRect());
    if (control.bottom > cover.top && control.top < cover.bottom) focused.scrollIntoView({ block: "nearest" });
  }
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--bar-height", `${bar.offsetHeight}px`);
    uncover();
  }).observe(bar);
  main.addEventListener("focusin", () => requestAnimationFrame(uncover));
}
