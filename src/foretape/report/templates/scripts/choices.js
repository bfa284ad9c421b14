// Shows the symbol and the tabs that the address names.

const picker = document.getElementById("symbol");
const symbols = new Map([...(picker?.options ?? [])].map(({ value }, at) => [value, at]));
const hasSymbol = (symbol) => symbols.has(symbol);
const chosenSymbol = () => (hasSymbol(address.get("symbol")) ? address.get("symbol") : picker?.options[0].value);
const MARKET = "(market)"; // stands in a table for all the symbols
const lacksCharts = (symbol) => picker && symbol && symbol !== MARKET && !hasSymbol(symbol);
let shownSymbol = picker?.options[0].value;

// The first symbol is in the page itself, so that it can be read with no script; it gets its template here.
for (const shown of picker ? all(".by-symbol > .shown") : []) {
  shown.after(element("template", { innerHTML: shown.innerHTML }));
}

function showChosenSymbol() {
  if (shownSymbol === chosenSymbol()) return;
  picker.value = shownSymbol = chosenSymbol();
  for (const place of all(".by-symbol")) {
    const shown = place.firstElementChild;
    for (const plot of all(".js-plotly-plot", shown)) Plotly.purge(plot);
    shown.replaceChildren(place.children[symbols.get(shownSymbol) + 1].content.cloneNode(true));
  }
  for (const name of all(".chosen")) name.textContent = shownSymbol;
  for (const { table } of all(".table")) if (table?.follows) table.update();
}

const tabKey = (part) => `tab.${part.closest("section").id}`;

function showChosenTabs() {
  for (const tabs of all(".tabs")) {
    const panes = all(":scope > .pane", tabs);
    const chosen = panes.find(({ dataset }) => dataset.name === address.get(tabKey(tabs))) ?? panes[0];
    for (const pane of panes) pane.hidden = pane !== chosen;
    for (const tab of all(":scope > .choices > button", tabs)) tab.ariaPressed = tab.dataset.tab === chosen.dataset.name;
  }
}

function showSection(id, changes = {}) {
  address.go({ section: id, ...changes });
  document.getElementById(id).scrollIntoView();
}

function showSymbol(symbol) {
  showSection(document.querySelector(".by-symbol").closest("section").id, { symbol, at: null });
}

picker?.addEventListener("change", () => address.go({ symbol: picker.value, at: null }));
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("[data-tab]")) {
    address.go({ [tabKey(target)]: target.dataset.tab, section: target.closest("section").id });
  } else if (target.matches("a[href^='#']")) {
    event.preventDefault(); // the link would drop the rest of the address
    showSection(target.getAttribute("href").slice(1));
  }
});
