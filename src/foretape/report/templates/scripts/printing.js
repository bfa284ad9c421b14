// A browser prints as soon as these handlers return, so the paper's layout is put on, and drawn, in one go.

let scrollBeforePrinting = 0;

function layOut(forPaper) {
  document.documentElement.classList.toggle("printing", forPaper);
  for (const { table } of all(".table")) table?.show();
}

addEventListener("beforeprint", () => {
  scrollBeforePrinting = scrollY;
  layOut(true);
  if (window.Plotly) for (const chart of all(".chart")) if (chart.figure && isStale(chart)) draw(chart);
});

addEventListener("afterprint", () => {
  layOut(false);
  scrollTo(0, scrollBeforePrinting);
  refresh();
});
