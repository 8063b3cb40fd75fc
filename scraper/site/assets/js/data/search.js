// Finds models by the names that people give them: `llama3.1:70b`, `phi4`, `qwen3 coder 4bit` or a Hub address.

import { takeDescriptions } from "./descriptions.js";
import { name } from "./format.js";
import { readBillions } from "./units.js";

const HUB_ADDRESS = /^(?:https?:\/\/)?(?:www\.)?(?:huggingface\.co|hf\.co)\/([^/\s]+\/[^/\s?#:]+)/i;
const TAG = /(?<=:|:.*-)(?:latest|(?:ud-)?i?q\d\w*|b?fp?16)$/i;
const GGUF_FILE = /(?<=[-._/])(?:(?:ud-)?i?q\d\w*|b?f16)(?=(?:-\d+-of-\d+)?\.gguf(?:$|\?))/i;
// A size such as `70b`, a version such as `3.1`, or a word.
const TOKEN = /\d+(?:\.\d+)?(?:[bmkt](?![a-z]))?|\p{L}+/gu;
const SIZE = /\d[bmt]$/;
const FILLER = /(?<!\S)(?:models?|llms?|for|the|with|and|in|at|of)(?!\S)/g;
const SIZE_TOLERANCE = 0.1;

export const hubId = (text) => HUB_ADDRESS.exec(text.trim())?.[1] ?? null;

/** The repository that `query` names by its id or address, in lower case. Null if it is not one. */
export const repositoryIn = (query) =>
  (hubId(query) ?? /^[\w.-]+\/[\w.-]+(?=$|:)/.exec(query.trim())?.[0])?.toLowerCase() ?? null;

const withoutTag = (query) => (hubId(query) ?? query.trim().replace(TAG, "")).toLowerCase();

/** The `task` that a search names, and the words in it that may be `precisions`, the most exact first. */
export function meaningOf(query) {
  const { descriptions } = takeDescriptions(withoutTag(query));
  const ending = (TAG.exec(query.trim()) ?? GGUF_FILE.exec(query))?.[0];
  return {
    task: repositoryIn(query) ? null : (descriptions.find(({ task }) => task)?.task ?? null),
    precisions: [ending, ...descriptions.map(({ precision }) => precision).reverse()].filter(Boolean),
  };
}

const tokens = (text) => text.toLowerCase().match(TOKEN) ?? [];

const prepared = new WeakMap();

function prepare(model) {
  if (!prepared.has(model)) {
    const ids = [model.id, ...model.aliases];
    const others = [model.name, model.model_type, model.license, model.quantization];
    const text = [...ids, ...others].join(" ").toLowerCase();
    const own = tokens(name(model));
    prepared.set(model, { own, phrase: ` ${own.join(" ")} `, all: tokens(text), text });
  }
  return prepared.get(model);
}

/** How well one word of a query matches; 0 if it doesn't. */
function tokenScore(word, model, isLast) {
  const { own, all, text } = prepare(model);
  if (own.includes(word)) return 10;
  if (all.includes(word)) return 7;
  // `7b` is no part of `397B`, but it does describe a model of 7.2 billion.
  if (SIZE.test(word)) return Math.abs(model.parameters_billion / readBillions(word) - 1) <= SIZE_TOLERANCE ? 4 : 0;
  // The 3 of `qwen3 32b` is a version. Only the last word can be a size that is still being typed.
  if (all.some((token) => token.startsWith(word) && (isLast || !SIZE.test(token)))) return 3;
  return /\p{L}/u.test(word) && (text.includes(word) || own.join("").includes(word)) ? 1 : 0;
}

/** A function from a model to how well its name matches `words`: above 0 if it does, and more for a better match. */
function nameMatcher(words) {
  const pairs = words.slice(1).map((word, index) => ` ${words[index]} ${word} `);
  return (model) => {
    let score = 0;
    for (const word of words) {
      const one = tokenScore(word, model, word === words.at(-1));
      if (one === 0) return 0;
      score += one;
    }
    // Then words in their order, and last a name that has nothing besides.
    const { own, phrase } = prepare(model);
    const isWhole = own.join("") === words.join("");
    return score + 2 * pairs.filter((pair) => phrase.includes(pair)).length + (isWhole ? 2 : 1);
  };
}

/**
 * `scores` has each model that matches `typed`, with more for a better match. A description that none of the named
 * models is known to meet is `ignored`, so that `qwen3 coder 4bit` still finds the model to quantise.
 */
function searchWords(models, typed, isPlanned) {
  const { descriptions, rest } = takeDescriptions(typed);
  const words = tokens(rest.replace(FILLER, " "));
  const isLiteral = words.length === 0 && descriptions.length === 0;
  const byName = isLiteral ? (model) => Number(prepare(model).text.includes(typed)) : nameMatcher(words);
  let found = models.map((model) => [model, byName(model)]).filter(([, score]) => score > 0);
  // Models of about that size are for when none has it in its name.
  const sizes = words.filter((word) => SIZE.test(word));
  const named = found.filter(([model]) => sizes.every((size) => prepare(model).all.includes(size)));
  if (named.length > 0 && sizes.length < words.length) found = named;
  const ignored = [];
  for (const [index, { text, score, precision }] of descriptions.entries()) {
    const narrowed = found.flatMap(([model, sum]) => {
      const isInName = prepare(model).phrase.includes(` ${tokens(text).join(" ")} `);
      const one = score(model) + (isInName ? 3 : 0);
      // No match is better than another without a name to look for, or for a precision that each is planned at.
      const isRanked = words.length > 0 && !(precision && isPlanned);
      return one > 0 ? [[model, isRanked ? sum + one : sum]] : [];
    });
    const isAllThatWasAsked = words.length === 0 && index === 0;
    if (narrowed.length > 0 || isAllThatWasAsked) found = narrowed;
    else if (found.length > 0) ignored.push(text);
  }
  return { scores: new Map(found), ignored };
}

/** As `searchWords`. A copy that has no record finds its `original`, which `originals` has by the copy's id. */
export function search({ models, find }, query, { originals, isPlanned }) {
  const [found, repository] = [searchWords(models, withoutTag(query), isPlanned), repositoryIn(query)];
  const meant = find(repository ?? query.trim());
  if (meant) return { scores: found.scores.set(meant, Infinity), ignored: [] };
  const original = find(originals?.get(repository));
  if (original) return { scores: new Map([[original, Infinity]]), ignored: [], original };
  if (found.scores.size > 0 || !repository) return found;
  return { ...searchWords(models, name({ id: repository }), isPlanned), isByName: true };
}
