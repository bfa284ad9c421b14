// Keeps the page in step with its address, size and theme. Charts are drawn when they come near the screen.

const pause = () => new Promise((resolve) => setTimeout(resolve));

function load(holder) {
  return (holder.loading ??= (holder.matches(".chart") ? loadChart : loadTable)(holder));
}

// Charts first, since a table's rows lead to them.
async function loadAll() {
  await Promise.all(all(".chart").map(load));
  await Promise.all(all(".table[data-packed]").map(load));
}

function screensAway(chart) {
  const { top, bottom } = chart.getBoundingClientRect();
  return Math.max(top / innerHeight - 1, -bottom / innerHeight, 0);
}

function nextToDraw() {
  const due = all(".chart").filter((chart) => isStale(chart) && screensAway(chart) < 1);
  return due.sort((a, b) => screensAway(a) - screensAway(b))[0];
}

// One chart at a time, so that the page answers meanwhile. The rest is then unpacked, to be ready for printing.
async function catchUp() {
  await plotlyLoaded;
  for (let chart; (chart = nextToDraw()); await pause()) {
    await load(chart);
    if (!chart.isConnected) continue; // another symbol was chosen meanwhile
    draw(chart);
    if (chart.view) pointAsAddressed(chart);
    showResetButtons();
  }
  document.body.dataset.state = "drawn";
  await loadAll();
}

let isBusy = false;
let isDue = false;

async function refresh() {
  isDue = true;
  document.body.dataset.state = "drawing";
  if (isBusy) return;
  isBusy = true;
  while (isDue) {
    isDue = false;
    await catchUp().catch(console.error);
  }
  isBusy = false;
  document.body.dataset.state = "ready";
}

function showView() {
  showChosenSymbol();
  showChosenTabs();
  showResetButtons();
  for (const chart of all(".chart")) if (chart.view && !isStale(chart)) pointAsAddressed(chart);
  return refresh();
}

addEventListener("viewchange", showView);
addEventListener("scroll", refresh);
addEventListener("resize", refresh);
dark.addEventListener("change", refresh);

const opened = showView();
// Tables gain their tools as they load, which moves the sections; so it scrolls again then, unless the reader has.
const openingSection = document.getElementById(address.get("section"));
if (openingSection && performance.getEntriesByType("navigation")[0]?.type !== "reload") {
  openingSection.scrollIntoView();
  const scrolled = scrollY;
  opened.then(() => scrollY === scrolled && openingSection.scrollIntoView());
}
