// The inverse of packing.py.

function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

function unzipped(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// The numbers, with NaN for a blank. They remember how many decimal `places` they have.
function fromSteps({ places, steps }) {
  const values = new Float64Array(steps.length);
  const unit = 10 ** places;
  let whole = 0;
  for (let at = 0; at < steps.length; at++) values[at] = steps[at] === null ? NaN : (whole += steps[at]) / unit;
  return Object.assign(values, { places });
}

async function unpacked(holder) {
  return JSON.parse(await unzipped(holder.dataset.packed));
}

const plotlyLoaded = unzipped(document.getElementById("plotly-source").text).then((text) =>
  document.body.append(element("script", { text })),
);
