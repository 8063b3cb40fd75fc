// The index with its look-ups, and names read as the command line reads them.

import { settleDevice } from "./devices.js";
import { publisher } from "./format.js";
import { hubId } from "./search.js";
import { MAX_COMPARED, PUBLISHED } from "./state.js";

const LISTS = ["aliases", "overridden", "abilities", "tasks"];

export const collator = new Intl.Collator("en", { numeric: true });

export const licences = (model) => [model.license, ...(model.other_licenses ?? [])].filter(Boolean);

/** Each distinct name by its lower case, in order, with how many models have it. */
function facet(models, namesOf) {
  const found = new Map();
  for (const name of models.flatMap(namesOf).filter(Boolean)) {
    const key = name.toLowerCase();
    found.set(key, { name: found.get(key)?.name ?? name, count: (found.get(key)?.count ?? 0) + 1 });
  }
  return new Map([...found].sort(([a], [b]) => collator.compare(a, b)));
}

/** One model's entry of the index's `columns`, with each figure's caveats as one list. */
function toModel(columns, number) {
  const entry = Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values[number]]));
  for (const key of LISTS) entry[key] ??= [];
  const caveatsOf = (key) => [key, [entry.caveats?.[key], entry.more_caveats?.[key]].flat().filter(Boolean)];
  const caveats = Object.fromEntries(["parameters", "weights", "cache", "context"].map(caveatsOf));
  return { ...entry, caveats, number };
}

export function createCatalog({ edition, metadata, columns }, hardware) {
  const models = columns.id.map((_, number) => toModel(columns, number));
  const byId = new Map(models.map((model) => [model.id, model]));
  // The Hub ignores case, and cards spell their base's id freely.
  const byKey = new Map([
    ...models.flatMap((model) => model.aliases.map((alias) => [alias.toLowerCase(), model])),
    ...models.map((model) => [model.id.toLowerCase(), model]),
  ]);
  const find = (id) => byId.get(id) ?? (id ? byKey.get((hubId(id) ?? id).toLowerCase()) : undefined);
  const gpus = new Map(hardware.gpus.map((gpu) => [gpu.name, gpu]));
  const noise = hardware.name_noise.map((pattern) => new RegExp(pattern, "g"));
  const aliases = new Map(Object.entries(hardware.aliases).flatMap(([name, all]) => all.map((alias) => [alias, name])));
  const normalise = (name) => noise.reduce((rest, pattern) => rest.replace(pattern, ""), name.toLowerCase());
  return {
    edition,
    metadata,
    models,
    hardware,
    find,
    baseOf: linkCopies(models, find),
    facets: { publisher: facet(models, publisher), license: facet(models, licences) },
    gpu: (name) => gpus.get(name) ?? gpus.get(aliases.get(normalise(name ?? ""))),
  };
}

/** Each quantised copy's base. A link that would close a cycle is left out, so every chain ends. */
function linkCopies(models, find) {
  const baseOf = new Map();
  for (const model of models) {
    const base = model.quantization && find(model.quantized_from);
    if (base && ![base, ...ancestors(base, baseOf)].includes(model)) baseOf.set(model, base);
  }
  return baseOf;
}

export function ancestors(model, baseOf) {
  const chain = [];
  for (let base = baseOf.get(model); base; base = baseOf.get(base)) chain.push(base);
  return chain;
}

const FORMATS_BY_BITS = new Map([
  ["4", { server: "int4", gguf: "Q4_K_M" }],
  ["8", { server: "fp8", gguf: "Q8_0" }],
]);

/** The precision that a word of a search names, if any. For one user at home, a width means a GGUF file. */
export function precisionOf(catalog, word, { gpu, users, rate }) {
  const quant = settleQuant(catalog, word);
  const formats = /^\dbit$/.test(quant) && FORMATS_BY_BITS.get(quant[0]);
  if (formats) return catalog.gpu(gpu)?.datacenter || users > 1 || rate ? quant : formats.gguf;
  if (/q\d_k_xl$/.test(word.toLowerCase())) return word.toUpperCase();
  return Object.values(catalog.hardware.quant_names).includes(quant) ? quant : null;
}

function settleQuant({ hardware }, quant, bits, gpu, notify) {
  if (quant !== null) {
    const key = quant.toLowerCase().replace(/[\s_-]/g, "");
    if (/^[48](bits?)?$/.test(key)) return `${key[0]}bit`;
    const names = new Map(Object.entries({ ...hardware.quant_names, own: PUBLISHED, [PUBLISHED]: PUBLISHED }));
    return key === "best" ? null : (names.get(key) ?? quant);
  }
  if (!bits) return null;
  // Bits alone would shrink a model below any real checkpoint, so they stand for real formats.
  const format = FORMATS_BY_BITS.get(bits)?.[gpu?.vendor === "apple" ? "gguf" : "server"];
  notify(`The address has weight_bits=${bits}, which is read as ${format ?? "the weights as published"}.`);
  return format ?? PUBLISHED;
}

/** `state` with each name in the dataset's own spelling. */
export function settleNames(catalog, state, weightBits) {
  const notices = [...state.notices];
  const notify = (text) => notices.push(text);
  const device = settleDevice(catalog, state, notify);
  const spell = (key, noun) => {
    const spelt = state[key].map((name) => {
      const known = catalog.facets[key].get(name.trim().toLowerCase());
      if (!known) notify(`No model here has the ${noun} “${name}”.`);
      return known?.name ?? name;
    });
    return [...new Set(spelt)];
  };
  const presentId = (id) => {
    const model = catalog.find(id);
    const isRenamed = model && model.id.toLowerCase() !== (hubId(id) ?? id).toLowerCase();
    if (isRenamed) notify(`${hubId(id) ?? id} has been renamed to ${model.id}.`);
    return model?.id ?? id;
  };
  const compare = [...new Set(state.compare.map(presentId))];
  if (compare.length > MAX_COMPARED) notify(`Only the first ${MAX_COMPARED} models in the address are compared.`);
  return {
    ...state,
    ...device,
    quant: settleQuant(catalog, state.quant, weightBits, catalog.gpu(device.gpu), notify),
    model: presentId(state.model),
    publisher: spell("publisher", "publisher"),
    license: spell("license", "licence"),
    compare: compare.slice(0, MAX_COMPARED),
    notices,
  };
}
