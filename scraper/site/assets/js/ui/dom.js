// Elements are built here only, and a string always becomes a text node, so nothing from the Hub is read as HTML.

// Control characters, direction overrides and unpaired surrogates, as in scraper/common/text.py.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export const printable = (text) => String(text).replace(UNPRINTABLE, " ");

const isAbsent = (value) => value === null || value === undefined || value === false;

/** Replace the children of `element`. Arrays are flattened and absent children skipped. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => !isAbsent(child));
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : printable(child))));
  return element;
}

function build(element, { style = {}, on = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isAbsent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  // The content security policy forbids the style attribute, but not the style object.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [event, listener] of Object.entries(on)) element.addEventListener(event, listener);
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
