// Plotly's traces for the bars in view, with no more points than the screen can show. It is done again at each zoom.

const CANDLE_PIXELS = 3;
const LEAST_STRIP_PIXELS = 2;

// Runs of slots of about `size` bars. They are counted from the last bar, so that they stay put while panning.
function groupsOf(axis, from, to, size) {
  const groups = [];
  const groupOf = (slot) => Math.floor((axis.bars - 1 - axis.edges[slot]) / size);
  for (let slot = from; slot <= to; slot++) {
    if (slot > from && groupOf(slot) === groupOf(slot - 1)) groups.at(-1).last = slot;
    else groups.push({ first: slot, last: slot });
  }
  return groups;
}

// The slot of the known value that beats all the others in a group. With none, its value is blank.
function best(values, { first, last }, beats) {
  let found = first;
  for (let slot = first; slot <= last; slot++) {
    if (Number.isNaN(values[found]) || beats(values[slot], values[found])) found = slot;
  }
  return found;
}

const highest = (values, group) => best(values, group, (value, rival) => value > rival);
const lowest = (values, group) => best(values, group, (value, rival) => value < rival);
const earliest = (values, group) => best(values, group, () => false);
const latest = (values, group) => best(values, group, (value) => !Number.isNaN(value));

function candlePoints({ open, high, low, close }, axis, groups) {
  const each = (values, pick) => groups.map((group) => values[pick(values, group)]);
  const closes = each(close, latest);
  return {
    x: groups.map(({ first, last }) => axis.centre(first, last)),
    open: each(open, earliest).map((value, at) => (Number.isNaN(value) ? closes[at] : value)),
    high: each(high, highest),
    low: each(low, lowest),
    close: closes,
  };
}

function barPoints({ y, high = y }, axis, groups) {
  return {
    x: groups.map(({ first, last }) => axis.centre(first, last)),
    y: groups.map((group) => high[highest(high, group)]),
    width: groups.map(({ first, last }) => 0.8 * axis.barsIn(first, last)),
  };
}

// The line passes through each group's lowest and highest value, each at its own bar.
function linePoints({ y, low = y, high = y }, axis, groups) {
  const points = groups.flatMap((group) => {
    const [bottom, top] = [lowest(low, group), highest(high, group)];
    const ends = [
      { slot: bottom, value: low[bottom] },
      { slot: top, value: high[top] },
    ];
    return Object.is(low[bottom], high[top]) ? ends.slice(1) : ends.sort((a, b) => a.slot - b.slot);
  });
  return { x: points.map(({ slot }) => axis.centre(slot)), y: points.map(({ value }) => value) };
}

function spansWithin({ first, last }, left, right) {
  return range(first.length).filter((at) => last[at] >= left && first[at] <= right);
}

// Of marks in the same column of pixels, one stands for all.
function markPoints(spans, inView, barsPerPixel) {
  const column = (at) => Math.floor(spans.first[at] / barsPerPixel);
  const drawn = inView.filter((at, position) => !position || column(at) !== column(inView[position - 1]));
  return { x: drawn.map((at) => spans.first[at]), y: drawn.map((at) => spans.y[at]) };
}

// A strip is never too thin to see, and those that touch are joined.
function stripPoints(spans, inView, barsPerPixel) {
  const strips = [];
  for (const at of inView) {
    const previous = strips.at(-1);
    if (spans.first[at] - previous?.last < barsPerPixel) previous.last = Math.max(previous.last, spans.last[at]);
    else strips.push({ first: spans.first[at], last: spans.last[at], y: spans.y[at] });
  }
  return {
    x: strips.map(({ first, last }) => (first + last) / 2),
    y: strips.map(({ y }) => y),
    width: strips.map(({ first, last }) => Math.max(last - first + 1, LEAST_STRIP_PIXELS * barsPerPixel)),
  };
}

// The traces, and how many bars the widest candle stands for.
function thinned({ axis, series, spans }, from, to, width) {
  const barsPerPixel = axis.barsIn(from, to) / width;
  const lines = groupsOf(axis, from, to, Math.ceil(barsPerPixel));
  const candles = groupsOf(axis, from, to, Math.ceil(CANDLE_PIXELS * barsPerPixel));
  const seriesPoints = {
    candlestick: (values) => candlePoints(values, axis, candles),
    bar: (values) => barPoints(values, axis, candles),
    scatter: (values) => linePoints(values, axis, lines),
  };
  const spanPoints = { scatter: markPoints, bar: stripPoints };
  const [left, right] = [axis.edges[from], axis.edges[to + 1] - 1];
  const traces = [
    ...series.filter(({ look }) => look).map(({ look, values }) => [look, seriesPoints[look.type](values)]),
    ...spans.map((each) => [each.look, spanPoints[each.look.type](each, spansWithin(each, left, right), barsPerPixel)]),
  ];
  const hasCandles = series.some(({ look }) => look?.type === "candlestick");
  return { traces, merged: hasCandles ? Math.max(...candles.map(({ first, last }) => axis.barsIn(first, last))) : 1 };
}
