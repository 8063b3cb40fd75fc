// A record's plain facts as `[label, value]` pairs, for a model's page and the comparison.

import * as format from "../data/format.js";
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

export function repositoryFacts(model, record) {
  const fact = (label, key, show) => [label, marked(model, [key], show(record[key]))];
  const licences = [model.license, ...(model.other_licenses ?? []).filter((name) => name !== "other")];
  return [
    ["Licence", marked(model, ["license"], licences.filter(Boolean).join(", ") || null)],
    fact("Created", "created_at", format.date),
    fact("Last changed", "last_modified", format.date),
    fact("Downloads, 30 days", "downloads", format.integer),
    fact("Likes", "likes", format.integer),
  ];
}
