// Which bars a chart shows. A zoom is two times in the address, so all the charts that share its name follow it.

const FEWEST_BARS = 8;
const RECENT_VIEWS = [40, 120, 500];
const PHONE_SHARE = 1 / 3; // of the bars that a page opens on: few enough to tell hollow candles from filled
const ZOOM_STEP = 2;
const BARS_AROUND_A_ROW = 30;
const MAIN_ZOOM = "dates";

function lastBars(axis, bars) {
  return { from: axis.slotOfBar(axis.bars - bars), to: axis.length - 1 };
}

// The first and last slot in view. A symbol with no bars at the chosen dates shows what it would at first.
function viewOf({ figure: { axis }, dataset: { zoom } }) {
  const [first, last] = (address.get(zoom) ?? "").split("_").map(parseTime);
  if (first <= last && first <= axis.last.at(-1) && last >= axis.first[0]) {
    return { from: axis.slotOfTime(first), to: axis.slotOfTime(last) };
  }
  const isPhone = matchMedia("(max-width: 640px)").matches && !isPrinting();
  const opening = zoom === MAIN_ZOOM ? Number(document.body.dataset.latest) * (isPhone ? PHONE_SHARE : 1) : 0;
  return lastBars(axis, opening || axis.bars);
}

// The change of address that shows the bars from position `left` to `right`, moved inside the chart if need be.
function zoomTo(chart, left, right) {
  const { axis } = chart.figure;
  const reach = Math.min(Math.max(right - left, FEWEST_BARS - 1), axis.bars - 1);
  const start = clamp((left + right - reach) / 2, 0, axis.bars - 1 - reach);
  const times = [axis.first[axis.slotOfBar(start)], axis.last[axis.slotOfBar(start + reach)]];
  return { [chart.dataset.zoom]: times.map((time) => axis.text(time).replace(" ", "T")).join("_") };
}

// The positions of the first and last bar in view.
function barsInView(chart) {
  const { from, to } = viewOf(chart);
  return [chart.figure.axis.edges[from], chart.figure.axis.edges[to + 1] - 1];
}

// The bar at `pivot`, a share of the width, stays where it is.
function zoomBy(chart, factor, pivot, [left, right] = barsInView(chart)) {
  const gained = (right - left) * (factor - 1);
  return zoomTo(chart, left - gained * pivot, right + gained * (1 - pivot));
}

const resetZoom = (chart) => address.go({ [chart.dataset.zoom]: null, at: null });

function addZoomButtons(chart) {
  const { bars } = chart.figure.axis;
  const showLast = (length) => () => address.go(zoomTo(chart, bars - length, bars - 1));
  const step = (factor) => () => address.go(zoomBy(chart, factor, barsInView(chart)[1] === bars - 1 ? 1 : 0.5));
  const views = [
    ...RECENT_VIEWS.filter((length) => length < bars).map((length) => button(`Last ${length}`, showLast(length))),
    button("All", showLast(bars)),
    button("−", step(ZOOM_STEP), { ariaLabel: "Zoom out" }),
    button("+", step(1 / ZOOM_STEP), { ariaLabel: "Zoom in" }),
  ];
  const reset = button("Reset zoom", () => resetZoom(chart), { className: "reset", hidden: true });
  const tools = element("div", { className: "choices" }, reset, ...(chart.matches(".tall") ? views : []));
  chart.closest("figure").querySelector(".heading").append(tools);
}

function showResetButtons() {
  for (const reset of all(".reset")) {
    reset.hidden = !address.get(reset.closest("figure").querySelector(".chart").dataset.zoom);
  }
}

const mainChart = () => all(`.chart[data-zoom=${MAIN_ZOOM}]`).find((chart) => chart.figure?.axis);

// Shows a table's row on the charts, pointing at the first of its times.
async function showPlace(symbol, times) {
  address.change(symbol ? { symbol } : {});
  await loadAll();
  const chart = mainChart();
  const { axis } = chart.figure;
  const bars = times.map((time) => axis.centre(axis.slotOfTime(parseTime(time))));
  const zoom = zoomTo(chart, Math.min(...bars) - BARS_AROUND_A_ROW, Math.max(...bars) + BARS_AROUND_A_ROW);
  address.go({ ...zoom, at: times[0].replace(" ", "T"), section: chart.closest("section").id });
  chart.closest("figure").scrollIntoView();
}
