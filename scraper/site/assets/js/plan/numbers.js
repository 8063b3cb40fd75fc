// What Python has built in.

export const GIB = 2 ** 30;

export const range = (start, end) => Array.from({ length: Math.max(0, end - start) }, (_, index) => start + index);
export const roundUp = (value, multiple) => Math.ceil(value / multiple) * multiple;
export const isPowerOfTwo = (count) => Number.isInteger(Math.log2(count));

export function sum(items, value = (item) => item) {
  let total = 0;
  for (const item of items) total += value(item);
  return total;
}

export function runningTotals(values) {
  const totals = [];
  for (const value of values) totals.push((totals.at(-1) ?? 0) + value);
  return totals;
}

/** Zero if there are no items. */
export const largest = (items, value = (item) => item) => Math.max(0, ...items.map(value));

/** Orders keys that are lists, as Python orders tuples. */
function compareKeys(one, other) {
  const index = one.findIndex((value, place) => value !== other[place]);
  if (index < 0) return 0;
  return one[index] < other[index] ? -1 : 1;
}

export const sortedBy = (items, key) =>
  items
    .map((item) => [key(item), item])
    .sort(([one], [other]) => compareKeys(one, other))
    .map(([, item]) => item);

export const minBy = (items, key) => (items.length > 1 ? sortedBy(items, key) : items)[0];

/** The first number from `low` for which `holds`, which holds from there on, or else `high`. */
export function bisect(low, high, holds) {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The value of `key` in the map, which `make` gives the first time. */
export function remembered(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

export const addTo = (map, key, amount) => map.set(key, (map.get(key) ?? 0) + amount);
