// Fetches the index, and the views' code meanwhile.

import { fill } from "./ui/dom.js";
import { HARDWARE, INDEX } from "./data/files.js";
import { keepingFocus } from "./ui/focus.js";
import { failure, need, watchFiles } from "./data/load.js";

const main = document.querySelector("main");
// It offers a retry after a while, by CSS alone, and so covers any script that is late or missing.
const waitingForScripts = main.firstElementChild;
const router = import("./router.js").catch(() => null);

const show = (content) => keepingFocus(() => fill(main, content));

async function boot() {
  const { values: [hardware, index] = [], placeholder } = need("the models", HARDWARE, INDEX);
  if (placeholder) return show(placeholder);
  show(waitingForScripts);
  const loaded = await router;
  if (loaded) loaded.start(index, hardware);
  else show(failure("A script in js/ could not be loaded.", () => location.reload()));
}

watchFiles(boot);
boot();
