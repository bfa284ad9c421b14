// A mouse drags to zoom, or with Shift to pan. One finger pans, two pinch, and a tap reads a bar. Keys do all three.

const LEAST_DRAG_PIXELS = 6;
const WHEEL_PIXELS = 200; // of scrolling, for a zoom by a factor of e
const WHEEL_REST_MS = 300;

function addGestures(chart) {
  const pointers = new Map(); // where each one that is down `began`, and where it is `now`
  const selection = element("div", { className: "selection", hidden: true });
  const xOf = (event) => event.clientX - chart.getBoundingClientRect().left;
  let barsAtFirst, hasMoved;

  function begin() {
    for (const pointer of pointers.values()) pointer.began = pointer.now;
    barsAtFirst = barsInView(chart);
  }

  function down(event) {
    if (!chart.view || event.button) return;
    if (!pointers.size) hasMoved = false;
    pointers.set(event.pointerId, { now: xOf(event) });
    if (event.pointerType === "mouse") chart.setPointerCapture(event.pointerId);
    begin();
  }

  function move(event) {
    const pointer = pointers.get(event.pointerId);
    if (!pointer || !chart.dataset.zoom) return chart.view && pointAt(chart, slotUnder(chart, xOf(event)));
    pointer.now = xOf(event);
    hasMoved ||= Math.abs(pointer.now - pointer.began) >= LEAST_DRAG_PIXELS;
    if (!hasMoved) return;
    if (event.pointerType === "mouse" && !event.shiftKey) select(selection, pointer);
    else address.change(followed(chart, barsAtFirst, [...pointers.values()]));
  }

  function up(event) {
    const pointer = pointers.get(event.pointerId);
    if (!pointers.delete(event.pointerId)) return;
    if (event.type === "pointerup" && !hasMoved) pointAt(chart, slotUnder(chart, pointer.now));
    if (event.type === "pointerup" && !selection.hidden) {
      const [left, right] = [pointer.began, pointer.now].map((x) => barAt(chart, x)).sort((a, b) => a - b);
      address.change(zoomTo(chart, left, right));
    }
    selection.hidden = true;
    if (pointers.size) begin();
    else if (hasMoved) address.record();
  }

  chart.append(selection);
  chart.tabIndex = 0;
  chart.onpointerdown = down;
  chart.onpointermove = move;
  chart.onpointerup = chart.onpointercancel = up;
  chart.onpointerleave = ({ pointerType }) => pointerType === "mouse" && chart.view && pointAsAddressed(chart);
  chart.onblur = () => chart.view && pointAsAddressed(chart);
  chart.onkeydown = (event) => onKey(chart, event);
  if (!chart.dataset.zoom) return;
  chart.ondblclick = () => resetZoom(chart);
  chart.addEventListener("wheel", (event) => onWheel(chart, event, xOf(event)), { passive: false });
}

function select(selection, { began, now }) {
  selection.hidden = false;
  Object.assign(selection.style, { left: `${Math.min(began, now)}px`, width: `${Math.abs(now - began)}px` });
}

const shareOf = (chart, x) => (x - MARGINS.l) / plotWidth(chart);

// The zoom that keeps the same bars under one finger, or under two.
function followed(chart, [left, right], [one, other = one]) {
  const apart = (when) => Math.max(Math.abs(one[when] - other[when]), LEAST_DRAG_PIXELS);
  const middle = (when) => shareOf(chart, (one[when] + other[when]) / 2);
  const reach = ((right - left) * apart("began")) / apart("now");
  const start = left + middle("began") * (right - left) - middle("now") * reach;
  return zoomTo(chart, start, start + reach);
}

// A trackpad's pinch arrives as a wheel with Ctrl held. A plain wheel still scrolls the page.
function onWheel(chart, event, x) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  address.change(zoomBy(chart, Math.exp(event.deltaY / WHEEL_PIXELS), shareOf(chart, x)));
  clearTimeout(chart.wheelTimer);
  chart.wheelTimer = setTimeout(() => address.record(), WHEEL_REST_MS);
}

function onKey(chart, event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const factor = chart.dataset.zoom && { "+": 1 / ZOOM_STEP, "-": ZOOM_STEP }[event.key];
  if (!chart.view || event.altKey || event.ctrlKey || event.metaKey || !(step || factor)) return;
  event.preventDefault();
  if (factor) return address.go(zoomBy(chart, factor, 0.5));
  const { from, to } = chart.view;
  pointAt(chart, chart.pointedAt === undefined ? to : clamp(chart.pointedAt + step, from, to));
}
