// The site's files, each as the `[file, read]` that `need` takes.

import { OUTDATED, demand } from "./load.js";

const SCHEMA_VERSION = 1;

const isObject = (value) => typeof value === "object" && value !== null;
const pathOf = (model) => (model.file ?? `${model.id}.json`).split("/").map(encodeURIComponent).join("/");

export const INDEX = [
  "list/models.json",
  (index) => {
    const isIndex = index?.metadata?.schema_version === SCHEMA_VERSION && Array.isArray(index.columns?.id);
    demand(isIndex, `is not an index of schema version ${SCHEMA_VERSION}`);
    const broken = index.columns.id.findIndex((id) => typeof id !== "string");
    demand(broken < 0, `has no model in entry ${broken + 1}`);
    return index;
  },
];

export const HARDWARE = [
  "gpus.json",
  (hardware) => {
    const isGpu = (gpu) => typeof gpu?.name === "string" && gpu.memory_bytes > 0;
    const tables = ["aliases", "name_noise", "usual_quants", "quant_names", "defaults"].map((key) => hardware?.[key]);
    demand(tables.every(isObject) && hardware.gpus?.every?.(isGpu), "is not a table of GPUs");
    return hardware;
  },
];

const planFile = (edition, number) => [
  `plans/${number}.json`,
  (plans) => {
    demand(typeof plans?.edition === "string" && isObject(plans.models) && isObject(plans.tables), "is damaged");
    demand(plans.edition === edition, OUTDATED);
    return plans;
  },
];

export const planFiles = ({ edition, hardware }) =>
  Array.from({ length: hardware.plan_files }, (_, number) => planFile(edition, number));

/** Models of one size share a file, as in site/planning.py. */
export const planFileOf = ({ edition, hardware }, model) =>
  planFile(edition, Math.floor(model.parameters_billion * 10) % hardware.plan_files);

export const recordFile = (model) => [
  `api/models/${pathOf(model)}`,
  (record) => {
    const parts = ["counts", "memory", "compute", "provenance", "warnings"].map((key) => record?.[key]);
    demand(parts.every(isObject) && record.id === model.id, "is not this model's record");
    return record;
  },
];

export const historyFile = (model) => [
  `api/changes/${pathOf(model)}`,
  (history) => {
    demand(history?.events?.every?.(isObject), "is not a history");
    return history.events;
  },
];

export const ORIGINALS = [
  "list/originals.json",
  ({ originals }) => {
    demand(isObject(originals), "is not a table of copies");
    return new Map(Object.entries(originals));
  },
];

export const RECENT = [
  "history/recent.json",
  (recent) => {
    const isDay = (day) => isObject(day?.counts) && day.events?.every?.(isObject);
    demand(isObject(recent?.counts) && recent.days?.every?.(isDay), "is not a list of changes");
    return recent;
  },
];

export const REMOVED = [
  "history/removed.json",
  (removals) => {
    demand(
      removals?.every?.((each) => Array.isArray(each?.ids)),
      "is not a list of removed models",
    );
    return removals;
  },
];
