// Draws a scene with D3, and pans and zooms it. Memories and labels are HTML over lines of SVG.

const ARROW = 9;
const MARGIN = 22;
/** The least scale at which labels can still be read. */
const READABLE = 0.8;
const ZOOM_RANGE = [0.1, 2.5];

class Drawing {
  /** `on` has `select(id)`, `selectEdge(id)` and `expand(id)`. */
  constructor(on, { wheelZooms }) {
    this.on = on;
    this.boxes = new Map();
    this.world = h("div.world");
    this.element = h("div.canvas", { tabIndex: 0, role: "group", ariaLabel: "Graph" }, this.world);
    this.lines = d3.select(this.world).append("svg").attr("class", "kg-lines");
    this.zoom = d3.behavior.zoom().scaleExtent(ZOOM_RANGE).on("zoom", () => this.transform());
    // In a notebook the wheel scrolls the page, until the picture has been clicked.
    const guard = (event) => {
      if (!wheelZooms && !event.ctrlKey && !this.element.matches(":focus-within")) event.stopImmediatePropagation();
    };
    this.element.addEventListener("wheel", guard, { capture: true, passive: true });
    this.element.addEventListener("mousedown", () => this.element.focus({ preventScroll: true }));
    this.element.addEventListener("keydown", (event) => this.press(event));
    d3.select(this.element).call(this.zoom).on("dblclick.zoom", null);
    this.observer = new ResizeObserver(() => this.resized());
    this.observer.observe(this.element);
  }

  dispose() {
    this.observer.disconnect();
  }

  /** A notebook may draw a cell before it is on the screen, where nothing can be measured. */
  resized() {
    if (!this.scene || !this.element.clientWidth) return;
    if (!this.measured) this.place();
    if (this.fitted) this.fit(this.fitted);
    else this.reveal(this.selected);
  }

  /** Draws the scene, keeping the memory `anchor` where it is on the screen. */
  draw(scene, anchor) {
    const before = this.boxes.get(anchor);
    if (scene !== this.scene) d3.select(this.world).selectAll(".kg-node, .kg-label, .kg-edge").remove();
    this.scene = scene;
    const { memories, edges } = scene.visible();
    const join = (parent, name, data, make) => {
      const all = parent.selectAll(`.kg-${name}`).data(data, (each) => each.id);
      all.exit().remove();
      all.enter().append(make);
      return all;
    };
    this.arrows = join(this.lines, "edge", edges, () => this.newArrow());
    this.labels = join(d3.select(this.world), "label", edges, (edge) => this.newLabel(edge));
    this.nodes = join(d3.select(this.world), "node", memories, (memory) => this.newNode(memory));
    this.nodes.select(".kg-more").each(function ({ id, key }) {
      const count = scene.leftOut(id);
      const title = `Show more of the ${counted(count, "other edge")} of ${shortKey(key)}`;
      Object.assign(this, { hidden: !count, textContent: `+${figure(count)}`, title, ariaLabel: title });
    });
    this.place();
    const after = this.boxes.get(anchor);
    if (before && after) this.pan((before.x - after.x) * this.zoom.scale(), (before.y - after.y) * this.zoom.scale());
  }

  newArrow() {
    const group = d3.select(document.createElementNS(d3.ns.prefix.svg, "g")).attr("class", "kg-edge");
    for (const part of ["kg-line", "kg-head"]) group.append("path").attr("class", part);
    return group.node();
  }

  newLabel(edge) {
    const properties = { type: "button", onclick: () => this.on.selectEdge(edge.id), onmousedown: keepStill };
    return h("button.label", properties, h("span.relation", {}, edge.relation), h("span.strength", {}, "0.00"));
  }

  newNode(memory) {
    const { id, key, value, kind } = memory;
    const [stale, note] = [staleness(memory), this.scene.notes.get(id)];
    const card = h(
      "button.card",
      { type: "button", title: excerpt(key), onclick: () => this.on.select(id), ondblclick: () => this.on.expand(id) },
      h("span.key", {}, shortKey(key)),
      value && h("span.value", {}, excerpt(value)),
      stale && h("span.mark", {}, stale),
      note && h("span.note", {}, note),
    );
    card.addEventListener("focus", () => card.matches(":focus-visible") && this.reveal(id));
    const more = h("button.more", { type: "button", onclick: () => this.on.expand(id) });
    const node = h(stale ? "div.node.stale" : "div.node", { onmousedown: keepStill }, card, more);
    node.dataset.kind = kind;
    return node;
  }

  place() {
    const measure = (selection) =>
      new Map(selection[0].map((each) => [d3.select(each).datum().id, place(each.offsetWidth, each.offsetHeight)]));
    const [boxes, labels] = [measure(this.nodes), measure(this.labels)];
    const edges = this.labels.data();
    const links = edges.map(({ id, sourceId, targetId, backwards }) => {
      const [start, end] = backwards ? [targetId, sourceId] : [sourceId, targetId];
      return { start, end, label: labels.get(id) };
    });
    const routes = arrange(boxes, links).map((stops, n) => (edges[n].backwards ? stops.reverse() : stops));
    const move = (selection, places) =>
      selection.style("left", ({ id }) => `${places.get(id).x}px`).style("top", ({ id }) => `${places.get(id).y}px`);
    move(this.nodes, boxes);
    move(this.labels, labels);
    const shapes = routes.map(arrowShape);
    this.arrows.select(".kg-line").attr("d", (_, n) => shapes[n].line);
    this.arrows.select(".kg-head").attr("d", (_, n) => shapes[n].head);
    const places = [...boxes.values(), ...routes.flat()];
    this.width = d3.max(places, (each) => each.x + each.width / 2) ?? 0;
    this.height = d3.max(places, (each) => each.y + each.height / 2) ?? 0;
    this.element.style.setProperty("--kg-wanted", `${Math.round(this.height * 0.9 + 2 * MARGIN)}px`);
    Object.assign(this, { boxes, measured: this.element.clientWidth > 0 });
  }

  /** Weighs each edge by its strength at a time, and greys out what had not yet happened. */
  showTime(time, now) {
    const strength = (edge) => strengthAt(edge, time);
    const lapsed = (edge) => strength(edge) === null;
    this.arrows
      .classed("kg-lapsed", lapsed)
      .style("stroke-width", (edge) => 0.75 + 3.25 * strength(edge))
      .style("opacity", (edge) => 0.35 + 0.65 * strength(edge));
    this.labels.classed("kg-lapsed", lapsed);
    this.labels.select(".kg-strength").text((edge) => strength(edge)?.toFixed(2) ?? "–");
    const later = (memory) => time < now && memory.kind !== "entity" && Date.parse(memory.occurredAt) > time;
    this.nodes.classed("kg-later", later);
  }

  /** Marks a memory and its edges, or one edge. */
  select(id) {
    this.selected = id;
    const touches = (edge) => [edge.id, edge.sourceId, edge.targetId].includes(id);
    this.nodes.classed("kg-selected", (memory) => memory.id === id);
    this.labels.classed("kg-selected", (edge) => edge.id === id);
    this.arrows.classed("kg-selected", touches);
  }

  /** Shows all of it if that is possible at the scale `least`, and otherwise as much as fits around the middle. */
  fit(least = READABLE) {
    const [wide, high] = [this.element.clientWidth, this.element.clientHeight];
    const whole = Math.min((wide - 2 * MARGIN) / this.width, (high - 2 * MARGIN) / this.height);
    const scale = Math.min(Math.max(whole, least), 1.15);
    const middle = this.boxes.get(this.scene.middle) ?? place(0, 0);
    const offset = (room, size, centre) =>
      size * scale <= room - MARGIN
        ? (room - size * scale) / 2
        : Math.min(MARGIN, Math.max(room - MARGIN - size * scale, room / 2 - centre * scale));
    this.zoom.scale(scale).translate([offset(wide, this.width, middle.x), offset(high, this.height, middle.y)]);
    this.transform();
    this.fitted = least;
  }

  /** Whether all of it would fit at a readable scale. */
  fits() {
    const { clientWidth, clientHeight } = this.element;
    return this.width * READABLE <= clientWidth - MARGIN && this.height * READABLE <= clientHeight - MARGIN;
  }

  /** Pans just far enough to bring memories into view; the last has priority. */
  reveal(...ids) {
    for (const box of ids.map((id) => this.boxes.get(id)).filter(Boolean)) {
      const [scale, [x, y]] = [this.zoom.scale(), this.zoom.translate()];
      const shift = (centre, size, room) =>
        Math.max(0, MARGIN - (centre - size / 2)) + Math.min(0, room - MARGIN - (centre + size / 2));
      const dx = shift(x + box.x * scale, box.width * scale, this.element.clientWidth);
      const dy = shift(y + box.y * scale, box.height * scale, this.element.clientHeight);
      if (Math.abs(dx) + Math.abs(dy) > MARGIN / 2) this.pan(dx, dy);
    }
  }

  pan(dx, dy) {
    const [x, y] = this.zoom.translate();
    this.zoom.translate([x + dx, y + dy]);
    this.transform();
  }

  zoomBy(factor) {
    const [old, [x, y]] = [this.zoom.scale(), this.zoom.translate()];
    const scale = Math.min(Math.max(old * factor, ZOOM_RANGE[0]), ZOOM_RANGE[1]);
    this.zoom.scale(scale);
    this.pan((this.element.clientWidth / 2 - x) * (1 - scale / old), (this.element.clientHeight / 2 - y) * (1 - scale / old));
  }

  press(event) {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (!step) return;
    event.preventDefault();
    this.pan(...step);
  }

  transform() {
    const [x, y] = this.zoom.translate();
    this.world.style.transform = `translate(${x}px, ${y}px) scale(${this.zoom.scale()})`;
    this.fitted = null;
  }
}

/** D3 would take the least tremor during a click for a drag, and swallow the click. */
function keepStill(event) {
  event.stopPropagation();
}

/** It runs level through each stop and bends only between columns, where nothing stands. */
function arrowShape(stops) {
  let x, y, way;
  const steps = d3.pairs(stops).map(([before, after], n) => {
    way = after.x > before.x ? 1 : -1;
    const start = before.x + (way * before.width) / 2;
    [x, y] = [after.x - way * (after.width / 2 + (n === stops.length - 2 ? ARROW : 0)), after.y];
    return `${start} ${before.y}C${(start + x) / 2} ${before.y} ${(start + x) / 2} ${y} ${x} ${y}`;
  });
  return { line: `M${steps.join("L")}`, head: `M${x} ${y - 5.5}v11l${way * ARROW} -5.5z` };
}
