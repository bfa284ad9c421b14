// The figures of one real bar, however the chart is thinned. Only merged older bars give a range, and name their span.

const SNAP_PIXELS = 3; // from a mark, which could otherwise be too narrow to point at
const MOST_REASONS = 4;
const MOST_PLACES = 12;

function addReadout(chart) {
  chart.append(element("div", { className: "pointer", hidden: true }));
  chart.append(element("div", { className: "readout", hidden: true, role: "status" }));
}

function valueText(values, slot, isShare) {
  const value = isShare ? 100 * values[slot] : values[slot];
  const places = Math.max(values.places - (isShare ? 2 : 0), 0);
  const digits = { minimumFractionDigits: Math.min(places, 2), maximumFractionDigits: Math.min(places, MOST_PLACES) };
  const isTiny = value !== 0 && Math.abs(value) < 1e-6;
  return (isTiny ? value.toExponential(5) : value.toLocaleString("en-US", digits)) + (isShare ? "%" : "");
}

function seriesLines({ label, values, isShare }, slot) {
  const text = (name) => valueText(values[name], slot, isShare);
  const known = Object.keys(values).filter((name) => !Number.isNaN(values[name][slot]));
  if (values.close) return known.map((name) => [name, text(name)]);
  return known.length ? [[label, [...new Set(known.reverse().map(text))].join(" to ")]] : [];
}

function linesAt({ axis, series, spans }, slot) {
  const [left, right] = [axis.edges[slot], axis.edges[slot + 1] - 1];
  const reasons = spans.flatMap((each) => {
    const texts = [...new Set(spansWithin(each, left, right).map((at) => each.texts[at]))];
    const more = texts.length > MOST_REASONS ? [`and ${commas(texts.length - MOST_REASONS)} more`] : [];
    return [...texts.slice(0, MOST_REASONS), ...more].map((text) => [each.label, text]);
  });
  return [...series.filter(({ since }) => right >= since).flatMap((each) => seriesLines(each, slot)), ...reasons];
}

// From pixels within the chart to the position of a bar, and back.
function barAt(chart, x) {
  const { axis } = chart.figure;
  const { from, to } = chart.view;
  const bar = axis.edges[from] - 0.5 + ((x - MARGINS.l) / plotWidth(chart)) * axis.barsIn(from, to);
  return clamp(bar, axis.edges[from], axis.edges[to + 1] - 1);
}

function pixelOf(chart, bar) {
  const { axis } = chart.figure;
  const { from, to } = chart.view;
  return MARGINS.l + ((bar - axis.edges[from] + 0.5) / axis.barsIn(from, to)) * plotWidth(chart);
}

function slotUnder(chart, x) {
  const [left, right] = [barAt(chart, x - SNAP_PIXELS), barAt(chart, x + SNAP_PIXELS)];
  const bar = barAt(chart, x);
  const snaps = right - left > SNAP_PIXELS && left < bar && bar < right; // where bars crowd, but not at either end
  const marks = chart.figure.spans
    .filter(({ look }) => snaps && look.type === "scatter")
    .flatMap((each) => spansWithin(each, left, right).map((at) => each.first[at]));
  const [nearest = bar] = marks.sort((a, b) => Math.abs(a - bar) - Math.abs(b - bar));
  return chart.figure.axis.slotOfBar(nearest);
}

// With no slot, or one out of view, the readout is hidden.
function pointAt(chart, slot) {
  const [pointer, readout] = [chart.querySelector(".pointer"), chart.querySelector(".readout")];
  chart.pointedAt = slot;
  pointer.hidden = readout.hidden = !(slot >= chart.view.from && slot <= chart.view.to);
  if (readout.hidden) return;
  const { axis } = chart.figure;
  const x = pixelOf(chart, axis.centre(slot));
  const lines = linesAt(chart.figure, slot).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  readout.replaceChildren(element("b", {}, axis.name(slot)), lines.length ? element("dl", {}, ...lines) : ": no value");
  const beside = x > chart.clientWidth / 2 ? x - readout.offsetWidth - 12 : x + 12;
  readout.style.left = `${clamp(beside, 0, chart.clientWidth - readout.offsetWidth)}px`;
  pointer.style.left = `${x}px`;
}

// Points at the bar that the address names, or at none.
function pointAsAddressed(chart) {
  const { axis } = chart.figure;
  const time = chart.dataset.zoom === MAIN_ZOOM ? parseTime(address.get("at") ?? "") : NaN;
  const slot = axis.slotOfTime(time);
  pointAt(chart, axis.first[slot] <= time && time <= axis.last[slot] ? slot : undefined);
}
