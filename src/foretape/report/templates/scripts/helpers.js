// Small tools that the other scripts share.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const range = (length) => Array.from({ length }, (_, at) => at);
const commas = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${commas(number)} ${noun}${number === 1 ? "" : "s"}`;
const isPrinting = () => document.documentElement.classList.contains("printing");

// Children that are strings become text, so that users' names never run as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick, properties = {}) => element("button", { onclick, ...properties }, text);

// The first position from `low` up to `high` that passes a test which, once passed, stays passed; else `high`.
function firstWhere(low, high, passes) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
