// What surrounds the picture: search, the filter, zoom, the time slider and the status line.

/** The slider has this many steps on either side of now. */
const STEPS = 200;

class Controls {
  /** `on` has `search(text)`, `filter(relation, shown)`, `slide(time)`, `zoom(factor)` and `fit()`. */
  constructor(on, { page }) {
    this.on = on;
    this.query = h("input.input", { type: "search", placeholder: "Search, or type a key", ariaLabel: "Search", required: true });
    const onsubmit = (event) => {
      event.preventDefault();
      on.search(this.query.value.trim());
    };
    this.relations = h("div.relations", { role: "group", ariaLabel: "Relations" });
    this.top = h(
      "header.bar",
      {},
      page && h("strong.brand", {}, "kgraph"),
      h("form.search", { role: "search", onsubmit }, this.query, h("button.button", {}, "Search")),
      this.relations,
      page && h("a.link", { href: "/graphql" }, "GraphiQL"),
    );
    this.slider = h("input.slider", { type: "range", ariaLabel: "Time", min: -STEPS, max: STEPS });
    this.slider.oninput = () => on.slide(this.slider.valueAsNumber ? this.times?.(this.slider.valueAsNumber) : null);
    this.date = h("output.date");
    this.reset = button("Now", () => on.slide(null), "Back to the present");
    this.status = h("p.status", { role: "status" });
    const zoom = (sign, factor, ariaLabel) => Object.assign(button(sign, () => on.zoom(factor), ariaLabel), { ariaLabel });
    this.bottom = h(
      "footer.bar",
      {},
      this.status,
      h("div.time", {}, h("span", {}, "Strength on"), this.date, this.slider, this.reset),
      h("div.actions", {}, zoom("−", 0.8, "Zoom out"), zoom("+", 1.25, "Zoom in"), button("Fit", on.fit, "Show all of it")),
    );
  }

  showScene(scene, now) {
    const chip = ([relation, count]) => {
      const onchange = (event) => this.on.filter(relation, event.target.checked);
      const box = h("input", { type: "checkbox", checked: !scene.hiddenRelations.has(relation), onchange });
      return h("label.chip", {}, box, h("span.relation", {}, relation), h("span.score", {}, figure(count)));
    };
    fill(this.relations, scene.relations().map(chip));
    const [first, last] = scene.timeRange(now);
    this.times = d3.scale.linear().domain([-STEPS, 0, STEPS]).range([first, now, last]);
    this.now = now;
  }

  showTime(time) {
    this.slider.value = Math.round(this.times.invert(time));
    this.slider.ariaValueText = this.date.title = minute(time);
    this.date.textContent = day(time);
    this.reset.disabled = time === this.now;
  }

  say(words, fault = false) {
    this.status.textContent = words;
    this.status.classList.toggle("kg-fault", fault);
  }
}
