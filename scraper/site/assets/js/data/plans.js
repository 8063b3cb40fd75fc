// A model's entry in the files under plans/.

import { remembered } from "../plan/numbers.js";
import { unpacker } from "../plan/unpack.js";

const readers = new WeakMap();

/** Its `menu`, or null if it can't be sized, and what `fit` ranks it by. */
export function readPlans(files, { number }) {
  const file = files.find(({ models }) => number in models);
  const [row, points, isBaseModel] = file.models[number];
  const read = remembered(readers, file, () => unpacker(file.tables));
  return { menu: row === null ? null : read("Menu", row), points, isBaseModel };
}
