// The hardware that the address names, read as on the command line: plan/devices/hardware.py.

import { integer } from "./format.js";

export const CPU = "cpu";
export const USUAL_RAM_GB = 16;
const MAX_MIXED_CARDS = 16;
const COUNTED = [/^(?<count>[1-9]\d{0,2})\s*[x×*]\s*(?<name>.+)$/i, /^(?<name>.+?)\s*[x×*]\s*(?<count>[1-9]\d{0,2})$/i];

export const hasDevice = (state) => state.gpu !== null || state.gpu_memory_gb !== null;

function readPart(catalog, part) {
  const readings = [{ name: part, count: 1 }, ...COUNTED.map((pattern) => pattern.exec(part.trim())?.groups)];
  const { name, count } = readings.find((reading) => reading && catalog.gpu(reading.name)) ?? {};
  return name ? Array(Number(count)).fill(catalog.gpu(name)) : [null];
}

/** One entry for each card of `H100`, `2x4090` or `RTX 5090 + RTX 5080`, and none for `cpu`. Null if one is unknown. */
export function readCards(catalog, text) {
  if (/^cpu([ -]only)?$/i.test(text)) return [];
  const named = text.replace(/(ai[\s_-]*max)\s*\+/gi, "$1 ");
  // A bare + in an address arrives as a space.
  const readings = [named.split("+"), named.split(/ {2,}/), named.split(" ")];
  return (
    readings.map((parts) => parts.flatMap((part) => readPart(catalog, part))).find((cards) => cards.every(Boolean)) ??
    null
  );
}

/** Whether a number of GPUs applies, as it doesn't to different cards or to the CPU. */
export const isCountable = (catalog, { gpu }) => gpu === null || readCards(catalog, gpu).length === 1;

/** The hardware's keys, with each card under its own name, like cards as a number, and no figure that is not used. */
export function settleDevice(catalog, state, notify) {
  const { gpu: text, gpus } = state;
  const cards = text && readCards(catalog, text);
  if (text && !cards) notify(`“${text}” does not name one known GPU. Choose a device, or give its memory.`);
  if (!cards) return { gpu: null };
  const [gpu] = cards;
  const isMixed = cards.some((card) => card !== gpu);
  if (isMixed && (cards.length > MAX_MIXED_CARDS || cards.some((card) => card.unified_memory))) {
    notify(`Up to ${MAX_MIXED_CARDS} different cards can be joined, and none that shares the system's memory.`);
    return { gpu: null };
  }
  const named = { gpu_memory_gb: null, gpu_bandwidth_gbs: null };
  if (state.gpu_bandwidth_gbs) notify("A device that is named has its own bandwidth, so gpu_bandwidth_gbs is ignored.");
  if (gpus && cards.length > 1 && gpus !== cards.length)
    notify(`“${text}” gives a number, so gpus=${gpus} is ignored.`);
  if (!gpu) return { ...named, gpu: CPU, gpus: null };
  if (isMixed) return { ...named, gpu: cards.map(({ name }) => name).join(" + "), gpus: null };
  // A Mac's RAM is its GPU's memory.
  const size = state.gpu_memory_gb ?? (gpu.vendor === "apple" && !/\d\s*g/i.test(text) && state.ram_gb);
  const sized = size && catalog.gpu(`${gpu.name.replace(/ \d+GB$/, "")} ${size}GB`);
  if (size && !sized) notify(`No ${gpu.name} with ${size} GB is known, so this is for its usual ${gpu.memory_gb} GB.`);
  return {
    ...named,
    gpu: (sized || gpu).name,
    gpus: cards.length > 1 ? cards.length : gpus,
    ram_gb: gpu.unified_memory ? null : state.ram_gb,
  };
}

/** Such as `2 × H100 SXM`, or `RTX 5090 + RTX 5080 with 64 GB of RAM`. */
export function hardwareInWords({ cards, ramGb }, count) {
  const names = cards.map(({ name }) => name).join(" + ");
  const devices = cards.length === 1 ? `${integer(count)} × ${names}` : names || "the CPU";
  return ramGb ? `${devices} with ${ramGb} GB of RAM` : devices;
}
