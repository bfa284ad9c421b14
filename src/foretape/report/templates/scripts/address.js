// The view lives in the address, so that reload, Back and a forwarded link all restore it.
// Its keys are `symbol`, `section`, `at` (a bar that is pointed at), each zoom's name, and "tab." with a section's id.

const address = {
  view: new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : ""),

  get(key) {
    return this.view.get(key);
  },

  // Shows the changes at once. A gesture does that many times, and then records only where it ended.
  change(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) this.view.delete(key);
      else this.view.set(key, value);
    }
    dispatchEvent(new Event("viewchange"));
  },

  record() {
    const hash = `#${this.view}`;
    if (hash !== (location.hash || "#")) history.pushState(null, "", hash);
  },

  go(changes) {
    this.change(changes);
    this.record();
  },
};

addEventListener("popstate", () => {
  address.view = new URLSearchParams(location.hash.slice(1));
  address.change({});
});
