// The words of a search that describe a model and need not be in its name, such as `4-bit`, `chat` or `coding`.

// How sure a match is: the model itself is so, or it is only inferred or true of a copy.
const [DIRECT, INDIRECT] = [7, 2];

const WORD = /[\p{L}\d]+/gu;
const WIDTH = /(?<![\w.])(?:(\d{1,2})[ -]?bits?|int(\d))(?![\w.])/g;
const GGUF_TYPE = /(?<![\w.])i?q(\d)(?:_\w+)?(?![\w.])/g;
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

const nameOf = (model) => model.id.slice(model.id.indexOf("/") + 1);
const named = (pattern) => (model) => (pattern.test(nameOf(model)) ? DIRECT : 0);
const holds = (test) => (model) => (test(model) ? DIRECT : 0);

const isNamedChat = named(/chat|instruct|think|reason|(?<![a-z])(?:it|sft|dpo|r1)(?![a-z])/i);
const isNamedBase = named(/(?<![a-z])base(?![a-z])/i);
const hasSibling = (model, find, endings) =>
  endings.some((ending) => find(`${model.quantized_from ?? model.id}-${ending}`));

// A publisher marks only one of a pair: beside `X-Base`, `X` is the chat model, and beside `X-Instruct` it is the base.
const isBase = (model, find) =>
  isNamedBase(model) || (hasSibling(model, find, ["instruct", "it", "chat"]) ? INDIRECT : 0);

function isChat(model, find) {
  // Some base models ship a chat template too.
  const seemsSo = hasSibling(model, find, ["base", "pt"]) || (model.conversational && !isBase(model, find));
  return isNamedChat(model) || (seemsSo ? INDIRECT : 0);
}

const KINDS = [
  [["chat", "chatbot", "assistant", "instruct", "instruction", "conversational"], isChat],
  [["base", "pretrained"], isBase],
  [["code", "coder", "coding", "programming"], named(/(?<!en|de)cod(?:e|ing)|devstral/i)],
  [["reasoning", "reasoner", "thinking"], named(/think|reason|qwq|magistral|(?<![a-z])r1(?!\d)/i)],
  [["vision", "multimodal", "vlm", "image"], named(/vision|omni|llava|pixtral|vlm?(?![a-z])|\dv(?![a-z\d])/i)],
  [["math", "maths", "mathematics"], named(/math|prover/i)],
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
 * `score(model, find)`, which is 0 for a model that is not known to be so.
 */
export function takeDescriptions(query) {
  const descriptions = [];
  const take = (text, score) => {
    descriptions.push({ text, score });
    return " ";
  };
  // What a model is for comes before its precision, which is the one to give up if no model has both.
  const rest = query
    .replace(WORD, (word) => (KIND_BY_WORD.has(word) ? take(word, KIND_BY_WORD.get(word)) : word))
    .replace(WORD, (word) => (FORMATS.test(word) ? take(word, hasFormat(word)) : word))
    .replace(WIDTH, (text, spelt, inFormat) => take(text, hasWidth(Number(spelt ?? inFormat))))
    .replace(GGUF_TYPE, (text, bits) => take(text, hasGgufWidth(Number(bits))));
  return { descriptions, rest };
}
