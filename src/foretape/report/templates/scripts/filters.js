// A table's filter: words that a row must hold, and comparisons such as `score > 10`, with commas between them.

const SUFFIXES = { M: 1e6, B: 1e9, T: 1e12 };
const COMPARISONS = {
  ">=": (value, bound) => value >= bound,
  "<=": (value, bound) => value <= bound,
  ">": (value, bound) => value > bound,
  "<": (value, bound) => value < bound,
  "=": (value, bound) => value === bound,
};

function numberIn(text) {
  const [, digits, suffix] = text.replaceAll(",", "").match(/([-+]?[\d.]+(?:e[-+]?\d+)?)([MBT])?/) ?? [];
  return Number(digits) * (SUFFIXES[suffix] ?? 1);
}

// A test of a row, from a test of a column's distinct texts.
function cellTest({ texts, codes }, passes) {
  const passed = texts.map((text) => text !== "" && passes(text));
  return (row) => passed[codes[row]];
}

function wordTest(columns, word) {
  const tests = columns
    .filter(({ kind }) => kind !== "number")
    .map((column) => cellTest(column, (text) => text.toLowerCase().includes(word.toLowerCase())));
  return (row) => tests.some((passes) => passes(row));
}

function termTests(columns, term) {
  const [, name, sign, bound] = term.match(/^(.+?)\s*(>=|<=|>|<|=)\s*([^<>=]+)$/) ?? [];
  const column = columns.find((each) => each.name.toLowerCase() === name?.toLowerCase());
  if (!column) return term.split(/\s+/).map((word) => wordTest(columns, word));
  const read = column.kind === "number" ? numberIn : (text) => text.toLowerCase();
  return [cellTest(column, (text) => COMPARISONS[sign](read(text), read(bound)))];
}

function filterTests(columns, filter) {
  const terms = filter.split(/,\s+(?![^(]*\))/).map((term) => term.trim()); // not at a comma in a formula's brackets
  return terms.filter(Boolean).flatMap((term) => termTests(columns, term));
}
