// The hardware and the load, which every view asks for in the same way.

import { entry, field, menu, options, stateForm } from "../ui/controls.js";
import { CPU, USUAL_RAM_GB, readCards } from "../data/devices.js";
import { fill, html } from "../ui/dom.js";
import { inForce } from "./filters.js";
import { integer, tokens } from "../data/format.js";
import { route } from "../ui/parts.js";
import { CACHE_BITS, PUBLISHED, update } from "../data/state.js";
import { FURTHER_KEYS, hasLengths, isService, requestTokens, unusedValues } from "../data/workload.js";

const VENDORS = { nvidia: "NVIDIA", amd: "AMD", intel: "Intel", apple: "Apple" };
const POLICIES = [
  ["", "Best that fits"],
  [PUBLISHED, "As published"],
];
// A device is named or measured, and a load is users or a rate, but never both.
const RIVALS = {
  gpu: { gpu_memory_gb: null, gpu_bandwidth_gbs: null },
  gpu_memory_gb: { gpu: null },
  users: { rate: null },
  rate: { users: 1 },
};

function deviceOptions(gpus) {
  const option = ({ name, memory_gb: size }) => [name, name.endsWith("GB") ? name : `${name}, ${size} GB`];
  return Object.entries(VENDORS).map(([vendor, label]) => {
    const own = gpus.filter((gpu) => gpu.vendor === vendor);
    return own.length > 0 && html("optgroup", { label }, options(own.map(option)));
  });
}

/** A menu and a button, as a menu alone would add a card at every press of an arrow key. */
function cardAdder(gpus) {
  let present = [];
  const select = html(
    "select",
    { "aria-label": "Another card" },
    options([["", "Choose…"]]),
    deviceOptions(gpus.filter((gpu) => !gpu.unified_memory)),
  );
  const setCards = (names) => update({ gpu: names.join(" + "), gpus: null });
  const click = () => {
    if (select.value) setCards([...present, select.value]);
    select.value = "";
  };
  const button = html("button", { type: "button", class: "button", on: { click } }, "Add");
  const chosen = html("ul", { class: "cards", "aria-label": "Cards" });
  const title = html("span", {}, "Add a different card");
  const element = html("div", { class: "field adder" }, title, select, button, chosen);

  function chip(name, index) {
    const remove = {
      type: "button",
      class: "remove",
      "aria-label": `Remove ${name}`,
      "data-key": `card ${index}`,
      on: { click: () => setCards(present.toSpliced(index, 1)) },
    };
    return html("li", {}, name, html("button", remove, "×"));
  }

  function sync(cards, count) {
    const names = cards.flatMap(({ name }) => Array(count).fill(name));
    if (names.join() !== present.join()) fill(chosen, cards.length > 1 && names.map(chip));
    present = names;
    element.hidden = cards.length === 0 || cards[0].unified_memory;
  }

  return { element, sync };
}

/**
 * A function from a change of device to the count and RAM that go with it. Those typed for graphics cards don't carry
 * over to a Mac or the CPU, and come back with the next card, as the arrow keys pass over every device on the way.
 */
function cardSettings(catalog) {
  let kept = {};
  const isCard = (name) => name !== CPU && !catalog.gpu(name)?.unified_memory;
  return (state, name) => {
    if (isCard(state.gpu)) kept = { gpus: state.gpus, ram_gb: state.ram_gb };
    if (state.gpu === CPU) kept.ram_gb = state.ram_gb;
    if (isCard(name)) return kept;
    return { gpus: null, ram_gb: name === CPU ? (kept.ram_gb ?? null) : null };
  };
}

/** People type a Mac's memory as if it were a card's, and a Mac gives its GPU only part of it. */
function sharedMemoryHint({ gpus }, size) {
  const sharing = gpus.filter((gpu) => gpu.unified_memory && gpu.memory_gb === size);
  const examples = Object.keys(VENDORS).flatMap((vendor) => sharing.findLast((gpu) => gpu.vendor === vendor) ?? []);
  const link = ({ name }) => route({ gpu: name, gpus: null, ...RIVALS.gpu }, { "data-key": `instead ${name}` }, name);
  return [
    `This is a graphics card with ${size} GB of its own. A Mac or other computer with unified memory holds less, `,
    "because its GPU gets only part of that, so choose it by name",
    examples.reverse().map((gpu, index) => [index ? " or " : ", such as ", link(gpu)]),
    ".",
  ];
}

/** `usualCount` is what an empty number of GPUs means. */
export function workloadForm(catalog, usualCount) {
  const { gpus, defaults, usual_quants: usualQuants } = catalog.hardware;
  const [numeric, decimal] = [{ inputmode: "numeric" }, { inputmode: "decimal" }];
  const [mixture, adder] = [html("option"), cardAdder(gpus)];
  const firstOptions = [
    ["", "Choose…"],
    [CPU, "No GPU: the CPU and RAM"],
  ];
  const device = html("select", { name: "gpu" }, options(firstOptions), mixture, deviceOptions(gpus));
  const [count, ram] = [entry("gpus", usualCount, numeric), entry("ram_gb", "", decimal)];
  const [context, quant, price] = [entry("context", ""), menu("quant", []), entry("price", "", decimal)];
  const gpuBandwidth = field("GPU's GB/s", entry("gpu_bandwidth_gbs", "e.g. 900", decimal));
  const cores = field("CPU cores", entry("cpu_cores", "Typical", numeric));
  const [summary, hint] = [html("summary"), html("p", { class: "note hint" })];
  const unused = html("p", { class: "problem", role: "status" });
  const cacheTypes = CACHE_BITS.map((bits) => [bits, `${bits}-bit`]);
  const further = html(
    "details",
    { class: "further" },
    summary,
    html(
      "div",
      { class: "fields" },
      field("Prompt, tokens", entry("input_tokens", integer(defaults.input_tokens))),
      field("Of it, cached", entry("cached_tokens", "e.g. 50%")),
      field("Answer, tokens", entry("output_tokens", integer(defaults.output_tokens))),
      field("Least tokens/s a user", entry("min_speed", "Any", decimal)),
      field("First token within, s", entry("max_ttft", "Any", decimal)),
      field("$ for a GPU-hour", price),
      field("KV cache", menu("cache_bits", cacheTypes)),
      field("RAM's GB/s", entry("ram_bandwidth_gbs", defaults.ram_bandwidth_gbs, decimal)),
      cores,
      gpuBandwidth,
      adder.element,
    ),
  );
  const fields = [
    field("Device", device, "device"),
    field("or memory, GB", entry("gpu_memory_gb", "e.g. 24", decimal)),
    field("How many", count),
    field("RAM, GB", ram),
    field("Context", context),
    field("Users at once", entry("users", "1", numeric), "load"),
    field("or requests a second", entry("rate", "5, or 2M/day"), "load"),
    field("Precision", quant, "precision"),
    hint,
    further,
    unused,
  ];
  const attributes = { class: "fields workload", "aria-label": "Hardware and workload" };
  let [offered, furtherSet, shown] = [null, 0, null];
  const settingsFor = cardSettings(catalog);
  const form = stateForm(attributes, fields, (key, value) => ({
    ...(value && RIVALS[key]),
    ...(key === "gpu" && settingsFor(shown, value)),
  }));

  /** `quants` are the names to offer, `usualContext` is what an empty context means, and `isQuantFixed` locks that menu. */
  function sync(state, { quants = usualQuants, usualContext = defaults.context, isQuantFixed = false } = {}) {
    shown = state;
    quant.disabled = isQuantFixed;
    const isPolicy = POLICIES.some(([value]) => value === (state.quant ?? ""));
    const names = [...new Set([...quants, ...(isPolicy ? [] : [state.quant])])];
    if (offered !== names.join()) fill(quant, options([...POLICIES, ...names.map((name) => [name, name])]));
    offered = names.join();
    const cards = state.gpu ? readCards(catalog, state.gpu) : [];
    const [isMixed, isCpu] = [cards.length > 1, state.gpu === CPU];
    Object.assign(fill(mixture, isMixed && state.gpu), { hidden: !isMixed, disabled: !isMixed });
    const countIfEmpty = state.ram_gb && !isService(state) ? 1 : usualCount;
    Object.assign(count, { disabled: isMixed || isCpu, placeholder: isMixed || isCpu ? cards.length : countIfEmpty });
    const isUnified = Boolean(cards[0]?.unified_memory);
    const ramIfEmpty = isCpu ? USUAL_RAM_GB : "Not used";
    Object.assign(ram, { disabled: isUnified, placeholder: isUnified ? "Shared" : ramIfEmpty });
    context.placeholder = tokens(hasLengths(state) ? requestTokens(state, defaults) : usualContext);
    price.placeholder =
      !isMixed && !state.ram_gb && cards[0]?.dollars_per_hour ? `Typical: ${cards[0].dollars_per_hour}` : "";
    cores.hidden = !(isCpu || state.ram_gb || state.cpu_cores);
    gpuBandwidth.hidden = state.gpu_memory_gb === null;
    adder.sync(cards, state.gpus ?? 1);
    fill(hint, state.gpu_memory_gb && sharedMemoryHint(catalog.hardware, state.gpu_memory_gb));
    const reasons = unusedValues(state, defaults)
      .map(([, why]) => why)
      .join(" ");
    if (unused.textContent !== reasons) fill(unused, reasons);
    const set = inForce(FURTHER_KEYS, state).length;
    if (set > furtherSet) further.open = true;
    furtherSet = set;
    fill(summary, `Requests, targets, price and more cards${set ? ` (${set} set)` : ""}`);
    form.sync(state);
  }

  return { element: form.element, sync };
}
