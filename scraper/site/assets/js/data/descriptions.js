// The words of a search that describe a model and need not be in its name, such as `4-bit`, `chat` or `coding`.

// How sure a match is: the model itself is so, or only a copy of it.
const [DIRECT, INDIRECT] = [7, 2];

const WORD = /[\p{L}\d]+/gu;
const WIDTH = /(?<![\w.])(?:(\d{1,2})[ -]?bits?|int(\d))(?![\w.])/g;
const GGUF_TYPE = /(?<![\w.])(?:ud-)?i?q(\d)(?:_\w*)?(?![\w.])/g;
const WIDTH_IN_FORMAT = /(?<![a-z])(?:int|i?q|tq|(?:nv|mx)?fp|b?f|w)(\d{1,2})|^(\d)-bit/i;
const widthOf = (format) => Number(WIDTH_IN_FORMAT.exec(format)?.slice(1).find(Boolean));

// A GGUF repository whose files have not been listed is taken to have the types that nearly all of them have.
const USUAL_GGUF_WIDTHS = [4, 5, 6, 8];

const hasGgufWidth = (bits) => (model) => {
  if (
    Object.keys(model.variant_mb ?? {})
      .map(widthOf)
      .includes(bits)
  )
    return DIRECT;
  const listed = (model.copy_formats ?? []).filter((format) => format.endsWith("-bit")).map(widthOf);
  const widths = listed.length === 0 && model.copy_formats?.includes("gguf") ? USUAL_GGUF_WIDTHS : listed;
  return widths.includes(bits) ? INDIRECT : 0;
};

const hasWidth = (bits) => (model) => {
  const inName = nameOf(model).split(/[-_]/).map(widthOf).findLast(Boolean);
  if ((model.bits ?? (model.quantization ? inName : 16)) === bits) return DIRECT;
  return hasGgufWidth(bits)(model) || (model.copy_formats?.map(widthOf).includes(bits) ? INDIRECT : 0);
};

export const allowsCommerce = (use) => use === "yes" || use === "conditional";

const nameOf = (model) => model.id.slice(model.id.indexOf("/") + 1);
const holds = (test) => (model) => (test(model) ? DIRECT : 0);
const can = (ability) => holds((model) => model.abilities.includes(ability));

const WORDS_FOR_TASKS = {
  chat: ["chat", "chatbot", "assistant", "instruct", "instruction", "conversational"],
  coding: ["coding", "code", "programming"],
  vision: ["vision", "multimodal", "vlm", "image", "images"],
  tools: ["tools", "tool", "agent", "agents", "agentic"],
  reasoning: ["reasoning", "reasoner", "thinking"],
};
const KINDS = [
  ...Object.entries(WORDS_FOR_TASKS).map(([task, words]) => [words, holds((model) => model.tasks.includes(task))]),
  [["base", "pretrained"], can("base")],
  [["coder"], can("code")],
  [["commercial", "commercially"], holds((model) => allowsCommerce(model.commercial_use))],
  [["moe"], holds((model) => model.architecture === "moe")],
  [["dense"], holds((model) => model.architecture === "dense")],
  [["hybrid"], holds((model) => model.recurrent_layers === "some")],
  [["quantised", "quantized", "quant"], holds((model) => model.quantization)],
];
const KIND_BY_WORD = new Map(KINDS.flatMap(([words, score]) => words.map((word) => [word, score])));

const FORMATS = /^(?:gguf|awq|gptq|mlx|fp8|nvfp4|mxfp4)$/;
const hasFormat = (format) => (model) => {
  if (model.quantization === format || model.id.toLowerCase().includes(format)) return DIRECT;
  return model.copy_formats?.includes(format) ? INDIRECT : 0;
};

/**
 * A query in lower case as the `descriptions` in it and the `rest`. Each description has its `text`, and
 * `score(model)`, which is 0 for a model that is not known to be so. It may name a `task` or a `precision`.
 */
export function takeDescriptions(query) {
  const descriptions = [];
  const take = (text, score, meaning) => {
    descriptions.push({ text, score, ...meaning });
    return " ";
  };
  const taskOf = (word) => Object.keys(WORDS_FOR_TASKS).find((task) => WORDS_FOR_TASKS[task].includes(word));
  // What a model is for comes before its precision, which is the one to give up if no model has both.
  const rest = query
    .replace(WORD, (word) =>
      KIND_BY_WORD.has(word) ? take(word, KIND_BY_WORD.get(word), { task: taskOf(word) }) : word,
    )
    .replace(WORD, (word) => (FORMATS.test(word) ? take(word, hasFormat(word), { precision: word }) : word))
    .replace(WIDTH, (text, spelt, inFormat) => take(text, hasWidth(Number(spelt ?? inFormat)), { precision: text }))
    .replace(GGUF_TYPE, (text, bits) => take(text, hasGgufWidth(Number(bits)), { precision: text }));
  return { descriptions, rest };
}
