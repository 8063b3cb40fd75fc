// The sentences that the commands print too: sentences.py.

import { SENTENCES } from "./constants.js";

export const sentence = (name, values = {}) =>
  SENTENCES[name].replace(/\{(\w+)\}/g, (_, key) => values[key]).replace(/`(.*?)`/g, "“$1”");
