const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const picker = document.getElementById("symbol");
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const themed = (json) =>
  JSON.parse(dark.matches ? json.replace(/rgba\((\d+,\d+,\d+),/g, (_, rgb) => `rgba(${LOOK.dark[rgb] ?? rgb},`) : json);

function unpacked(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const plotlyLoaded = unpacked(document.getElementById("plotly-source").text).then((text) =>
  document.body.append(Object.assign(document.createElement("script"), { text })),
);

async function draw(chart) {
  const [json] = await Promise.all([unpacked(chart.dataset.figure), plotlyLoaded]);
  if (!chart.isConnected) return; // another symbol was chosen meanwhile
  const { data, layout } = themed(json);
  layout.template = themed(JSON.stringify(LOOK.template));
  if (layout.xaxis.categoryarray) {
    const room = 8 * layout.xaxis.categoryarray[0].length + 40;
    layout.xaxis.nticks = Math.max(2, Math.min(8, Math.floor(chart.clientWidth / room)));
  }
  // A finger that drags must scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  await Plotly.react(chart, data, layout, { displayModeBar: false, showTips: false });
}

// Draws the charts that are on show and out of date, one at a time, the nearest first.
let drawing = false;
async function drawAll() {
  if (drawing) return;
  drawing = true;
  document.body.dataset.state = "drawing";
  const look = (chart) => `${chart.clientWidth} ${dark.matches}`;
  const distance = (chart) => Math.abs(chart.getBoundingClientRect().top);
  for (;;) {
    const due = all(".chart").filter((chart) => chart.clientWidth && chart.drawnAs !== look(chart));
    const [chart] = due.sort((a, b) => distance(a) - distance(b));
    if (!chart) break;
    chart.drawnAs = look(chart);
    await draw(chart).catch(console.error);
  }
  drawing = false;
  document.body.dataset.state = "drawn";
}

function chooseTab(button) {
  const buttons = [...button.parentElement.children];
  const panes = all(":scope > .pane", button.closest(".tabs"));
  buttons.forEach((each, at) => {
    each.setAttribute("aria-pressed", each === button);
    panes[at].hidden = each !== button;
  });
}

if (matchMedia("(max-width: 640px)").matches) all(".choices button:first-child").forEach(chooseTab);

// The first symbol is in the page itself, so that it can be read with no script; it gets its template here.
for (const shown of all(".by-symbol > .shown")) {
  const template = document.createElement("template");
  template.innerHTML = shown.innerHTML;
  shown.after(template);
}

function chooseSymbol(position) {
  picker.value = position;
  for (const place of all(".by-symbol")) {
    const shown = place.firstElementChild;
    const tab = all(".choices button", shown).findIndex((button) => button.getAttribute("aria-pressed") === "true");
    all(".js-plotly-plot", shown).forEach((chart) => Plotly.purge(chart));
    shown.replaceChildren(place.children[Number(position) + 1].content.cloneNode(true));
    const same = all(".choices button", shown)[tab];
    if (same) chooseTab(same);
  }
}

function sortBy(heading) {
  const first = heading.matches(".number, .time") ? "descending" : "ascending";
  const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] ?? first;
  for (const each of heading.parentElement.children) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const body = heading.closest("table").tBodies[0];
  const rank = (row) => Number(row.cells[heading.cellIndex].dataset.rank) * (order === "ascending" ? 1 : -1) || 1e15;
  body.append(...[...body.rows].sort((a, b) => rank(a) - rank(b)));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th")) sortBy(target);
  if (target.matches(".choices button")) chooseTab(target);
  if (target.matches("[data-symbol]")) {
    chooseSymbol(target.dataset.symbol);
    document.querySelector(".by-symbol")?.closest("section").scrollIntoView();
  }
  drawAll();
});
document.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("th") && sortBy(target));
picker?.addEventListener("change", () => {
  chooseSymbol(picker.value);
  drawAll();
});
dark.addEventListener("change", drawAll);
addEventListener("resize", drawAll);
drawAll();
