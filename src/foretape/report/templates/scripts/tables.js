// A table sorts and filters all its rows, and puts in the page only those that have been scrolled to.

const ROWS_AT_A_TIME = 50;
const FEWEST_ROWS_TO_FILTER = 12;
const LONG_TEXT = 24;
const MOST_PRINTED_ROWS = 1000;
const MOST_PRINTED_COLUMNS = 10;

async function loadTable(holder) {
  holder.table = new PageTable(holder, await unpacked(holder));
}

class PageTable {
  constructor(holder, { columns, places }) {
    this.holder = holder;
    this.scroll = holder.querySelector(".scroll");
    this.columns = columns.map((column) => ({ ...column, codes: fromSteps(column.codes) }));
    this.places = places.map((at) => this.columns[at]);
    this.symbols = this.columns.find(({ kind }) => kind === "symbol");
    this.length = this.columns[0].codes.length;
    this.filter = "";
    this.follows = "follows" in holder.dataset;
    if ("sorts" in holder.dataset && this.length >= FEWEST_ROWS_TO_FILTER) this.addTools();
    this.scroll.onscroll = () => this.onScroll();
    this.update();
  }

  addTools() {
    const input = element("input", { type: "search", placeholder: "Filter: a word, a date, or column > 5" });
    input.ariaLabel = "Filter the rows";
    input.oninput = () => this.update({ filter: input.value });
    const tools = element("div", { className: "tools" }, input);
    if (this.symbols && picker) {
      const box = element("input", { type: "checkbox", checked: this.follows });
      box.onchange = () => this.update({ follows: box.checked });
      tools.append(element("label", {}, box, " Only ", element("span", { className: "chosen" }, chosenSymbol())));
    }
    this.scroll.before(tools);
  }

  // Finds the rows again, after a change of `filter`, `follows`, `order` or the page's symbol.
  update(changes = {}) {
    Object.assign(this, changes);
    const tests = filterTests(this.columns, this.filter);
    if (this.follows && this.symbols && picker) tests.push(cellTest(this.symbols, (text) => text === chosenSymbol()));
    this.rows = range(this.length).filter((row) => tests.every((passes) => passes(row)));
    if (this.order) {
      const { column, sign } = this.order;
      const rank = (row) => sign * column.codes[row] || column.texts.length; // blanks come last either way
      this.rows.sort((a, b) => rank(a) - rank(b));
    }
    this.scroll.scrollTop = 0;
    this.show(ROWS_AT_A_TIME);
  }

  sortBy(column) {
    const usual = ["number", "time"].includes(column.kind) ? -1 : 1;
    this.update({ order: { column, sign: this.order?.column === column ? -this.order.sign : usual } });
    this.scroll.querySelector("[aria-sort] button").focus({ preventScroll: true });
  }

  show(length = this.shown) {
    this.shown = length;
    const printsAll = isPrinting() && this.rows.length <= MOST_PRINTED_ROWS;
    const rows = printsAll ? this.rows : this.rows.slice(0, length);
    const { scrollLeft, scrollTop } = this.scroll;
    this.scroll.replaceChildren(...this.columnGroups().map((columns) => this.grid(columns, rows)));
    this.scroll.scrollTo(scrollLeft, scrollTop);
    this.holder.querySelector(".status").textContent = this.status(rows.length);
  }

  status(shown) {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = this.scroll;
    const total = counted(this.length, "row");
    const found = this.rows.length < this.length ? `${commas(this.rows.length)} of ${total}` : total;
    if (isPrinting()) return shown < this.length ? `${found}; ${commas(shown)} are printed.` : "";
    const more = [scrollHeight > clientHeight + 1 && "down", scrollWidth > clientWidth + 1 && "sideways"];
    const ways = more.filter(Boolean).join(" and ");
    return ways ? `${found}. Scroll ${ways} for more.` : this.rows.length < this.length ? `${found}.` : "";
  }

  onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroll;
    const isNearEnd = scrollTop + 2 * clientHeight > scrollHeight;
    if (isNearEnd && this.shown < this.rows.length) this.show(this.shown + ROWS_AT_A_TIME);
  }

  // The columns that say which row it is: the first, and a time after a symbol.
  get keys() {
    return this.columns.slice(0, this.columns[0].kind === "symbol" && this.columns[1]?.kind === "time" ? 2 : 1);
  }

  // Paper cannot scroll, so a wide table is printed in parts, each with the key columns.
  columnGroups() {
    if (!isPrinting() || this.columns.length <= MOST_PRINTED_COLUMNS) return [this.columns];
    const rest = this.columns.slice(this.keys.length);
    const parts = Math.ceil(rest.length / (MOST_PRINTED_COLUMNS - this.keys.length));
    const size = Math.ceil(rest.length / parts);
    return range(parts).map((part) => [...this.keys, ...rest.slice(part * size, (part + 1) * size)]);
  }

  grid(columns, rows) {
    const line = (cells) => element("tr", {}, ...cells);
    const hasChart = Boolean(mainChart());
    const body = rows.map((row) => line(columns.map((column) => this.cell(column, row, hasChart))));
    const head = element("thead", {}, line(columns.map((column) => this.heading(column))));
    return element("table", { className: `keys-${this.keys.length}` }, head, element("tbody", {}, ...body));
  }

  heading(column) {
    const name = "sorts" in this.holder.dataset ? button(column.name, () => this.sortBy(column)) : column.name;
    const heading = element("th", { className: column.kind }, name);
    if (this.order?.column === column) heading.ariaSort = this.order.sign > 0 ? "ascending" : "descending";
    return heading;
  }

  cell(column, row, hasChart) {
    const textIn = (each) => each?.texts[each.codes[row]];
    const [text, symbol] = [textIn(column), textIn(this.symbols)];
    const cell = element("td", { className: column.kind }, text);
    if (text.length > LONG_TEXT) cell.classList.add("long");
    if (/^[▲▼]/.test(text)) cell.classList.add(text[0] === "▲" ? "up" : "down");
    if (column === this.symbols && hasSymbol(symbol)) {
      cell.replaceChildren(button(text, () => showSymbol(symbol), { title: text }));
    } else if (column === this.places[0] && text && hasChart && !lacksCharts(symbol)) {
      const times = this.places.map(textIn).filter(Boolean);
      cell.replaceChildren(button(text, () => showPlace(hasSymbol(symbol) && symbol, times)));
    }
    return cell;
  }
}
