// A record's plain facts as `[label, value]` pairs, for a model's page and the comparison.

import * as format from "../data/format.js";
import { forVisitors } from "../data/messages.js";
import { marked } from "../ui/parts.js";

/** `none` stands for what the model is known not to have. */
export function shapeFacts(model, record, none = null) {
  const count = (label, key) => [label, marked(model, [key], format.integer(record[key]))];
  const experts = record.architecture === "dense" ? none : format.experts(record);
  return [
    ["Family", record.model_type],
    ["Quantisation", record.quantization?.format ?? none],
    count("Layers", "num_layers"),
    count("Hidden size", "hidden_size"),
    count("Attention heads", "num_heads"),
    count("Key-value heads", "num_kv_heads"),
    count("MLP width", "intermediate_size"),
    ["Experts per token", marked(model, ["moe_top_k", "moe_num_experts"], experts)],
    count("Vocabulary", "vocab_size"),
    ["FLOPs per token", format.flops(record.compute.flops_per_token)],
  ];
}

/** `[title, text]` for each of its warnings, and for being stale. */
export function recordWarnings({ stale, warnings }) {
  const titled = warnings.map(({ code, message }) => [`${format.sentenceCase(code.replaceAll("_", " "))}.`, message]);
  if (stale !== null) titled.unshift(["Stale: the last refresh did not confirm this record.", stale]);
  return titled.map(([title, text]) => [title, forVisitors(text)]);
}

export function repositoryFacts(model, record) {
  const fact = (label, key, show) => [label, marked(model, [key], show(record[key]))];
  const licences = [model.license, ...(model.other_licenses ?? []).filter((name) => name !== "other")];
  const use = record.commercial_use && format.sentenceCase(record.commercial_use);
  const terms = use && record.commercial_terms ? `${use} (${record.commercial_terms})` : use;
  return [
    ["Abilities", model.abilities.join(", ") || null],
    ["Input", record.input_modalities?.join(", ") ?? null],
    ["Licence", marked(model, ["license"], licences.filter(Boolean).join(", ") || null)],
    ["Commercial use", marked(model, ["commercial_use"], terms)],
    ["Hosted by", record.hosted?.map(({ provider }) => provider).join(", ") || null],
    fact("Created", "created_at", format.date),
    fact("Last changed", "last_modified", format.date),
    fact("Downloads, 30 days", "downloads", format.integer),
    fact("Likes", "likes", format.integer),
  ];
}
