// Draws a chart with Plotly, in the present theme, at its present size and zoom.

const MARGINS = { l: 62, r: 14 }; // the same for all charts over time, so that they line up
const LEAST_LOG_RATIO = 4; // over less, a log axis only has stranger ticks
const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const isDark = () => dark.matches && !isPrinting();

// A copy, in the theme's colours.
function themed(look) {
  const json = JSON.stringify(look);
  const swapped = (_, rgb) => `rgba(${LOOK.dark[rgb] ?? rgb},`;
  return JSON.parse(isDark() ? json.replace(/rgba\((\d+,\d+,\d+),/g, swapped) : json);
}

async function loadChart(chart) {
  const figure = await unpacked(chart);
  if (figure.axis) {
    figure.axis = new TimeAxis(figure.axis);
    for (const { values } of figure.series) for (const name in values) values[name] = fromSteps(values[name]);
    for (const spans of figure.spans) spans.y = fromSteps(spans.y);
  }
  chart.figure = figure;
  if (figure.axis) {
    addReadout(chart);
    if (chart.dataset.zoom) addZoomButtons(chart);
    addGestures(chart);
  }
}

const plotWidth = (chart) => chart.clientWidth - MARGINS.l - MARGINS.r;

// All that a drawing depends on.
const stateOf = (chart) => [chart.clientWidth, isDark(), isPrinting(), address.get(chart.dataset.zoom)].join();
const isStale = (chart) => chart.clientWidth > 0 && chart.drawnAs !== stateOf(chart);

// Plotly has finished when this returns, which printing relies on.
function draw(chart) {
  chart.drawnAs = stateOf(chart);
  const { data, layout } = chart.figure.axis ? inView(chart) : themed(chart.figure);
  Object.assign(layout, { width: chart.clientWidth, height: chart.clientHeight, template: themed(LOOK.template) });
  // A finger that drags must scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  const config = { displayModeBar: false, showTips: false, staticPlot: Boolean(chart.figure.axis) };
  Plotly.react(chart.querySelector(".plot"), data, layout, config);
}

// Plotly's own are too long for the margin on volumes, and of two sizes.
function logTicks(least, most) {
  const [first, last] = [least, most].map((value) => Math.floor(Math.log10(value)));
  const multiples = most < 20 * least ? [1, 1.5, 2, 3, 5, 7] : most < 1000 * least ? [1, 2, 5] : [1];
  const tickvals = range(last - first + 2).flatMap((power) => multiples.map((each) => each * 10 ** (first + power)));
  const notation = (value) => (value < 1e-4 ? "scientific" : "compact");
  const text = (value) => value.toLocaleString("en-US", { notation: notation(value), maximumSignificantDigits: 2 });
  return { tickvals, ticktext: tickvals.map(text) };
}

// Plotly gets only the bars in view, so it fits the value axis to them.
function inView(chart) {
  const { axis } = chart.figure;
  const { from, to } = (chart.view = viewOf(chart));
  const { traces, merged } = thinned(chart.figure, from, to, plotWidth(chart));
  const data = traces.map(([look, points]) => ({ ...themed(look), ...points }));
  const layout = themed(chart.figure.layout);
  Object.assign(layout.margin, MARGINS);
  Object.assign(layout.xaxis, axis.ticks(from, to, plotWidth(chart)), {
    type: "linear",
    range: [axis.edges[from] - 0.5, axis.edges[to + 1] - 0.5],
    automargin: false,
  });
  const values = data.flatMap((trace) => (trace.yaxis ? [] : (trace.close ?? trace.y))).filter(Number.isFinite);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isLog = layout.yaxis.type === "log" && least > 0 && most > LEAST_LOG_RATIO * least;
  Object.assign(layout.yaxis, { automargin: false }, isLog ? logTicks(least, most) : { type: "linear" });
  chart.closest("figure").querySelector(".status").textContent = [
    values.length ? "" : "There are no values at these dates.",
    merged > 1 ? `At this zoom a candle spans up to ${counted(merged, "bar")}.` : "",
    axis.barsIn(from, to) > to - from + 1 ? "To keep the page small, some older bars are merged." : "",
    isLog ? "The scale is logarithmic." : "",
  ].join(" ");
  return { data, layout };
}
