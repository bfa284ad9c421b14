// A time axis that counts bars. A slot is one bar or, past the page's size limit, a run of older ones.

const DAY = 86_400_000;
const TIME_UNITS = {
  bar: { size: 1 },
  D: { size: DAY, letters: 10 },
  m: { size: 60_000, letters: 16 },
  s: { size: 1000, letters: 19 },
  ms: { size: 1, letters: 23 },
};
const TICK_LETTERS = [4, 7, 10, 13, 16, 19, 23]; // the length of a time's text down to its year, month, day and so on
const LETTER_WIDTH = 7;
const TICK_GAP = 28;

// A time as a table or the address spells it, as a number. It is local, and is handled as if it were UTC.
function parseTime(text) {
  if (/^-?\d+$/.test(text)) return Number(text);
  return Date.parse(text.length > TIME_UNITS.D.letters ? `${text.replace(" ", "T")}Z` : text);
}

class TimeAxis {
  constructor({ unit, edges, first, last }) {
    this.unit = TIME_UNITS[unit];
    this.edges = fromSteps(edges); // slot s has the bars from edges[s] up to edges[s + 1]
    this.first = fromSteps(first).map((time) => time * this.unit.size);
    this.last = last ? fromSteps(last).map((time) => time * this.unit.size) : this.first;
    this.length = this.first.length;
    this.bars = this.edges[this.length];
  }

  text(time) {
    if (!this.unit.letters) return String(time);
    return new Date(time).toISOString().slice(0, this.unit.letters).replace("T", " ");
  }

  barsIn(first, last = first) {
    return this.edges[last + 1] - this.edges[first];
  }

  // Bar n stands at n.
  centre(first, last = first) {
    return (this.edges[first] + this.edges[last + 1] - 1) / 2;
  }

  slotOfBar(bar) {
    return firstWhere(0, this.length - 1, (slot) => this.edges[slot + 1] > Math.round(bar));
  }

  slotOfTime(time) {
    return firstWhere(0, this.length - 1, (slot) => this.last[slot] >= time);
  }

  name(slot) {
    const bars = this.barsIn(slot);
    const first = this.text(this.first[slot]);
    return bars === 1 ? first : `${first} to ${this.text(this.last[slot])} (${counted(bars, "bar")})`;
  }

  // Ticks where a year begins or, if too few do, a month, a day, and so on.
  ticks(from, to, width) {
    let starts = [];
    for (const letters of this.unit.letters ? TICK_LETTERS : [Infinity]) {
      starts = this.startsOf(letters, from, to);
      if (starts.length >= 3) break;
    }
    const pixels = width / this.barsIn(from, to);
    const room = TICK_GAP + LETTER_WIDTH * (starts[0]?.text.length ?? 0);
    const every = Math.ceil((starts.length * room) / width);
    const ticks = [];
    for (const { slot, text } of starts.filter((_, at) => at % every === 0)) {
      const left = (this.centre(slot) - this.edges[from]) * pixels;
      const fits = left + room / 2 < width + TICK_GAP && !(left - ticks.at(-1)?.left < room - TICK_GAP / 2);
      if (fits) ticks.push({ left, text, at: this.centre(slot) });
    }
    return { tickvals: ticks.map(({ at }) => at), ticktext: ticks.map(({ text }) => text) };
  }

  startsOf(letters, from, to) {
    const textOf = (slot) => this.text(this.first[slot]);
    const starts = [];
    for (let slot = Math.max(from - 1, 0); ; ) {
      const period = textOf(slot).slice(0, letters);
      slot = firstWhere(slot, to + 1, (later) => textOf(later).slice(0, letters) !== period);
      if (slot > to) return starts;
      starts.push({ slot, text: textOf(slot).slice(0, letters === 13 ? 16 : letters) }); // an hour needs its minutes
    }
  }
}
