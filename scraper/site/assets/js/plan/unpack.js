// Reads the tables of site/packing.py. Python's objects keep Python's names for their fields.

import { remembered } from "./numbers.js";

const FIRST_LETTER = "a".codePointAt(0);

/** A function from a table's name and a row's number to the object, which is made once. */
export function unpacker(tables) {
  const made = new Map();

  function follow(table, reference) {
    if (typeof reference === "number") return read(table, reference);
    if (reference === null) return null;
    let row = 0;
    const distinct = (reference.steps ?? reference).map((step) => read(table, (row += step)));
    if (!reference.order) return distinct;
    return [...reference.order].map((letter) => distinct[letter.codePointAt(0) - FIRST_LETTER]);
  }

  // Profiles are most of the data, and a search opens few of them, so references are followed on demand.
  function make({ fields, columns }, row) {
    const object = {};
    for (const [index, [name, table]] of Object.entries(fields).entries()) {
      const value = columns[index][row];
      if (table === "Profile") Object.defineProperty(object, name, { get: () => follow(table, value) });
      else object[name] = table ? follow(table, value) : value;
    }
    return object;
  }

  const read = (table, row) => remembered(made, `${table} ${row}`, () => make(tables[table], row));
  return read;
}
