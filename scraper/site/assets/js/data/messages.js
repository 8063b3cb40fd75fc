// Stored messages in a visitor's words, by the table in site/wording.py.

import { REWRITES } from "./wording.js";

const rewrites = REWRITES.map(([pattern, replacement]) => [new RegExp(pattern, "gs"), replacement]);

/** A message without its advice to whoever runs the refresh or the command line. */
export const forVisitors = (message) =>
  rewrites.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), message);
