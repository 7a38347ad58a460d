// Places a directed graph in columns from left to right, so that no box covers another; see ../layout.py.

const GAP = 12;
const BEND = 20;
const UNTANGLING = 8;
const SWEEPS = 32;

/** A rectangle, by its centre. */
const place = (width, height, column = 0) => ({ width, height, column, x: 0, y: 0, left: [], right: [] });

/** Moves a Map of boxes and the links' labels into place, and returns what each link passes through. */
function arrange(boxes, links) {
  for (const [name, rank] of ranks([...boxes.keys()], links)) boxes.get(name).column = 2 * rank;
  const routes = links.map((link) => route(boxes.get(link.start), boxes.get(link.end), link.label));
  const places = [...new Set([...routes.flat(), ...boxes.values()])];
  const sparse = [];
  for (const each of places) (sparse[each.column] ??= []).push(each);
  const columns = sparse.filter(Boolean);
  let x = 0;
  for (const column of columns) {
    const width = d3.max(column, (each) => each.width);
    x += fan(column.map((each) => each.left));
    for (const each of column) Object.assign(each, { x: x + width / 2, width });
    x += width + BEND + fan(column.map((each) => each.right));
    stack(column, () => 0);
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of sweep % 2 ? [...columns].reverse() : columns) settle(column, sweep);
  }
  for (const column of columns.filter(([first]) => first.column % 2)) stack(column, level);
  const top = d3.min(places, (each) => each.y - each.height / 2);
  for (const each of places) each.y -= top;
  return routes.map((stops) => [port(stops[0], stops[1]), ...stops.slice(1, -1), port(stops.at(-1), stops.at(-2))]);
}

const fan = (sides) => 8 * Math.min(Math.max(1, ...sides.map((side) => side.length)) - 1, 8);

function ranks(names, links) {
  const lists = () => new Map(names.map((name) => [name, []]));
  const [after, lefts, rights] = [lists(), lists(), lists()];
  for (const link of links) after.get(link.start).push(link.end);
  const order = [];
  const seen = new Set();
  const visit = (name) => {
    if (seen.has(name)) return;
    seen.add(name);
    after.get(name).forEach(visit);
    order.unshift(name);
  };
  names.forEach(visit);
  for (const { start, end } of links.filter((link) => link.start !== link.end)) {
    const [left, right] = order.indexOf(start) < order.indexOf(end) ? [start, end] : [end, start];
    rights.get(left).push(right);
    lefts.get(right).push(left);
  }
  const found = new Map();
  const rank = (name) => found.get(name);
  for (const name of order) found.set(name, (d3.max(lefts.get(name), rank) ?? -1) + 1);
  for (const name of order.reverse()) {
    if (rights.get(name).length > lefts.get(name).length) found.set(name, d3.min(rights.get(name), rank) - 1);
  }
  return found;
}

function route(start, end, label) {
  const [left, right] = end.column < start.column ? [end, start] : [start, end];
  label.column = left.column + 1;
  const crossed = d3.range(label.column + 1, right.column).map((column) => place(0, 0, column));
  const stops = [left, label, ...crossed, right];
  for (const [before, after] of d3.pairs(stops)) {
    before.right.push(after);
    after.left.push(before);
  }
  return left === start ? stops : stops.reverse();
}

function settle(column, sweep) {
  const wishes = new Map();
  for (const each of column) {
    let near = sweep % 2 ? each.right : each.left;
    if (sweep >= UNTANGLING || !near.length) near = [...each.left, ...each.right];
    wishes.set(each, d3.round(d3.mean(near.length ? near : [each], (other) => other.y), 3));
  }
  column.sort((a, b) => wishes.get(a) - wishes.get(b));
  stack(column, (each) => wishes.get(each));
}

function level({ left: [left], right: [right], y }) {
  const surplus = left.right.length - right.left.length;
  return surplus > 0 ? right.y : surplus < 0 ? left.y : y;
}

function port(box, stop) {
  const side = [...(stop.column > box.column ? box.right : box.left)].sort((a, b) => a.y - b.y);
  const step = Math.min(15, (box.height - 8) / side.length);
  const slack = Math.max(0, (box.height - step * side.length) / 2 - 6);
  const middle = Math.min(Math.max(d3.mean(side, (each) => each.y), box.y - slack), box.y + slack);
  return { ...box, height: 0, y: middle + step * (side.indexOf(stop) - (side.length - 1) / 2) };
}

function stack(column, wish) {
  const [offsets, blocks] = [[], []];
  let y = 0;
  for (const each of column) {
    offsets.push(y + each.height / 2);
    y += each.height + GAP;
    blocks.push([wish(each) - offsets.at(-1)]);
    while (blocks.length > 1 && d3.mean(blocks.at(-2)) > d3.mean(blocks.at(-1))) blocks.push(blocks.splice(-2).flat());
  }
  const shifts = blocks.flatMap((block) => Array(block.length).fill(d3.mean(block)));
  column.forEach((each, n) => (each.y = offsets[n] + shifts[n]));
}
