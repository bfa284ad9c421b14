// What a reader can do to a page and see on it. It uses the page's markup, and none of its scripts.
() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const pause = () => new Promise((resolve) => setTimeout(resolve, 15));
  const chartTitled = (words) => all("figure").find((each) => each.querySelector("h3").textContent.includes(words));

  window.reader = {
    async settled() {
      do await pause();
      while (document.body.dataset.state !== "ready");
    },

    // Scrolls to a chart, and gives the edges of the area in which Plotly drew.
    async look(words) {
      const figure = chartTitled(words);
      figure.scrollIntoView();
      dispatchEvent(new Event("scroll")); // the browser's own comes a frame later
      await this.settled();
      return this.area(figure);
    },

    area(figure) {
      const { left, top } = figure.querySelector(".plot").getBoundingClientRect();
      const { l, w } = figure.querySelector(".plot")._fullLayout._size;
      return { left: left + l, right: left + l + w, top };
    },

    // The readout at each of these shares of the chart's width.
    async hover(words, shares) {
      const { left, right, top } = await this.look(words);
      const chart = chartTitled(words).querySelector(".chart");
      return shares.map((share) => {
        const where = { clientX: left + share * (right - left), clientY: top + 60, pointerType: "mouse" };
        chart.dispatchEvent(new PointerEvent("pointermove", where));
        return this.readout(words);
      });
    },

    readout(words) {
      const readout = chartTitled(words).querySelector(".readout");
      const lines = all("dt", readout).map((name) => [name.textContent, name.nextSibling.textContent]);
      return readout.hidden ? null : { ...Object.fromEntries(lines), time: readout.firstChild.textContent };
    },

    // Each drawn mark or strip of the traces with a name, as the shares of the width at which it begins and ends.
    async drawn(words, name) {
      const { left, right } = await this.look(words);
      const traces = all(".trace", chartTitled(words)).filter((each) => each.__data__[0].trace.name === name);
      const boxes = traces.flatMap((each) => all(".points path", each)).map((each) => each.getBoundingClientRect());
      return boxes.map((box) => [box.left, box.right].map((x) => (x - left) / (right - left)));
    },

    async plotted(words) {
      await this.look(words);
      const { _fullData, _fullLayout } = chartTitled(words).querySelector(".plot");
      const traces = _fullData.map(({ name, x = [], y = [] }) => ({ name, x: [...x], y: [...y] }));
      return { traces, x: _fullLayout.xaxis.range, y: _fullLayout.yaxis.range, paper: _fullLayout.paper_bgcolor.replaceAll(" ", "") };
    },

    async click(selector, text) {
      all(selector).find((each) => each.textContent === text && each.offsetParent).click();
      await this.settled();
    },

    async enter(selector, value, event) {
      document.querySelector(selector).value = value;
      document.querySelector(selector).dispatchEvent(new Event(event));
      await this.settled();
    },

    texts: (selector) => all(selector).filter((each) => each.offsetParent).map((each) => each.textContent),
  };
}
