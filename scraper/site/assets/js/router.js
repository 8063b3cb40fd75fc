// Shows the view that the address asks for.

import { createCatalog, settleNames } from "./data/catalog.js";
import { fill, html, printable } from "./ui/dom.js";
import { HARDWARE, INDEX } from "./data/files.js";
import { keepClearOf, keepingFocus, keyed } from "./ui/focus.js";
import { listView } from "./views/list-view.js";
import { failure, need, script, watchFiles } from "./data/load.js";
import { noticeList } from "./ui/parts.js";
import { href, redraw, rememberScroll, replace, watchState } from "./data/state.js";
import { compareTray } from "./ui/tray.js";

const main = document.querySelector("main");

function showFailure(files, error) {
  const text = `${files.join(" or ")} holds something that this page cannot read (${error.message}).`;
  keepingFocus(() =>
    fill(
      main,
      failure(text, () => location.reload()),
    ),
  );
}

/** Put the page where it was left in this history entry, or else at the link to the model that was open. */
function restorePlace({ scrollY, cameFrom }) {
  const link = cameFrom && keyed(`open ${cameFrom}`);
  if (link) link.focus({ preventScroll: true });
  if (link && scrollY === undefined) link.scrollIntoView({ block: "center" });
  else scrollTo(0, scrollY ?? 0);
}

function run(catalog) {
  const list = listView(catalog);
  const [notices, tray] = [html("div", { role: "status" }), html("div")];
  let [view, shown, model, changes] = [null, null, null, null];
  // Set from a change of view until its files are here, because only then has the page its full height.
  let arrival = null;
  keepClearOf(tray);
  rememberScroll(() => arrival === null);

  function open(state, module) {
    if (state.view === "changes") return (changes ??= module.changesView(catalog));
    if (state.view === "compare") return module.compareView(catalog);
    return state.model === null ? list : module.modelView(catalog, state.model);
  }

  function render(state, isReturn) {
    const name = state.view ?? (state.model && "model");
    const { values: [module] = [], placeholder } = name ? need("the page", script(`views/${name}-view`)) : {};
    if (placeholder) {
      // The place in the last view is already saved, and must outlast this shorter page.
      [shown, arrival, model] = [shown && "loading", {}, state.model];
      return keepingFocus(() => fill(main, placeholder));
    }
    const wanted = state.view ?? `model ${state.model ?? ""}`;
    const navigated = shown !== null && wanted !== shown;
    if (isReturn) arrival = { scrollY: history.state.scrollY };
    keepingFocus(() => {
      if (wanted !== shown) {
        [view, shown] = [open(state, module), wanted];
        arrival = { scrollY: history.state?.scrollY, cameFrom: [list, changes].includes(view) ? model : null };
        fill(main, notices, view.element, tray);
        document.title = view.title ? `${printable(view.title)} · Model Census` : "Model Census";
      }
      fill(notices, noticeList("About the address", state.notices));
      view.update(state);
      fill(tray, state.view !== "compare" && compareTray(state));
    });
    document.getElementById("changes-link").href = href({ view: "changes", model: null });
    model = state.model;
    if (navigated) main.querySelector("h1")?.focus({ preventScroll: true });
    if (navigated || isReturn) scrollTo(0, 0);
    if (arrival === null || main.querySelector(".loading")) return;
    // Other hardware may have been chosen on the model's page, which moves its row.
    const page = arrival.scrollY === undefined && view.pageOf?.(arrival.cameFrom);
    if (page && page !== state.page) return replace({ page });
    // Whoever has begun to scroll meanwhile is left where they are.
    if (scrollY === 0) restorePlace(arrival);
    arrival = null;
  }

  watchState(settleNames.bind(null, catalog), (state, isReturn) => {
    try {
      render(state, isReturn);
    } catch (error) {
      shown = null;
      showFailure([...(view?.files?.(state) ?? ["a file in plans/"]), INDEX[0]], error);
    }
  });
  watchFiles(redraw);
}

export function start(index, hardware) {
  try {
    run(createCatalog(index, hardware));
  } catch (error) {
    showFailure([INDEX[0], HARDWARE[0]], error);
  }
}
