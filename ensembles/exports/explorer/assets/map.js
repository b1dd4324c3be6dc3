// A map of the plane: regions, the difficult band, the rows and the chosen point.

const LONG_STEP = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const OVERLAY = 400; // the width and height of an overlay, in its own units
// More counts would hide the map, so only the largest piles of equal rows get one.
const MOST_COUNTS = 6;
const LARGE_PILE = Math.max(2, nRows / 50);

/** From a place along axis j of the grid to the share of the map's width or height. */
const inView = (place, j) => (place * side - (j ? view.bottom : view.left)) / view.cells;
/** From two places to a point of an overlay. */
const onOverlay = (x, y) => [inView(x, 0) * OVERLAY, (1 - inView(y, 1)) * OVERLAY];
const line = ([x1, y1], [x2, y2], look) => svgElement("line", { x1, y1, x2, y2, class: look });

class PlaneMap extends Frame {
  /** `choose(across, up)` is called with the cell that the user points or steps to. */
  constructor(parent, label, choose) {
    super(parent);
    const area = this.area;
    this.overlay = area.querySelector(".overlay");
    this.cursor = area.appendChild(element("span"));
    this.cursor.className = "cursor";
    area.tabIndex = 0;
    area.setAttribute("role", "application"); // so that screen readers pass the arrow keys on
    area.setAttribute("aria-roledescription", "map");
    area.setAttribute("aria-label", label);
    area.setAttribute("aria-describedby", "keys");

    const pointAt = ({ clientX, clientY }) => {
      const { left, bottom, width, height } = area.getBoundingClientRect();
      const cell = (share) => Math.max(0, Math.min(Math.floor(share * view.cells), view.cells - 1));
      choose(view.left + cell((clientX - left) / width), view.bottom + cell((bottom - clientY) / height));
    };
    // A finger that lands beside the ring may only mean to scroll, so there it chooses by a tap.
    area.addEventListener("click", (event) => event.detail && pointAt(event));
    area.addEventListener("pointerdown", (event) => {
      const drags = event.pointerType === "mouse" || event.target === this.cursor;
      if (drags && event.button === 0) area.setPointerCapture(event.pointerId);
      this.dragging = drags && event.button === 0;
    });
    area.addEventListener("pointermove", (event) => this.dragging && pointAt(event));
    area.addEventListener("lostpointercapture", (event) => event.target === area && (this.dragging = false));
    area.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const step = event.shiftKey ? LONG_STEP : 1;
      choose(this.across + step * arrow[0], this.up + step * arrow[1]);
    });
  }

  labelAxes() {
    const axes = shownAxes().map(({ rulers }, j) => {
      const { scale, ticks } = rulers[view.level];
      const placed = ticks.map(([place, text]) => [inView(place, j), text]);
      return { name: content.features[j], scale, ticks: placed.filter(([at]) => 0 <= at && at <= 1) };
    });
    this.label(...axes);
  }

  showPoint(across, up) {
    Object.assign(this, { across, up });
    this.cursor.style.left = `${100 * inView((across + 0.5) / side, 0)}%`;
    this.cursor.style.bottom = `${100 * inView((up + 0.5) / side, 1)}%`;
  }

  /** `paint(sheet)` lays the ground. `labels` and `drawn` have an entry for each row. */
  draw(paint, labels, drawn) {
    const sheet = this.blank();
    paint(sheet);
    this.overlay.replaceChildren(...drawRows(sheet, labels, drawn));
  }
}

function paintRegions(sheet, classes) {
  for (let k = 0; k < nClasses; k++) {
    sheet.pen.fillStyle = LOOKS[k].tint;
    sheet.pen.fill(cellsOf(sheet, classes, k));
  }
  drawBorders(sheet, classes);
}

function paintVote(sheet, { leader, difficult, tied }) {
  paintRegions(sheet, leader);
  hatch(sheet, cellsOf(sheet, difficult, 1));
  drawBorders(sheet, leader);
  sheet.pen.fillStyle = SLATE; // no class has won there
  sheet.pen.fill(cellsOf(sheet, tied, 1));
}

/** Where cells begin, on whole pixels so that no seam shows between them. */
function cellEdges({ width, height }) {
  return {
    x: (across) => Math.round(((across - view.left) * width) / view.cells),
    y: (up) => height - Math.round(((up - view.bottom) * height) / view.cells),
  };
}

/** The cells that hold `value`, as a path of one rectangle for each run of them. */
function cellsOf(sheet, values, value) {
  const { x, y } = cellEdges(sheet);
  const path = new Path2D();
  for (let up = 0; up < side; up++) {
    for (let end = 0; end < side; end++) {
      const start = end;
      while (end < side && values[up * side + end] === value) end++;
      if (end > start) path.rect(x(start), y(up + 1), x(end) - x(start), y(up) - y(up + 1));
    }
  }
  return path;
}

function hatch({ pen, unit }, path) {
  const tile = element("canvas");
  const size = (tile.width = tile.height = Math.round(0.48 * unit));
  const lines = tile.getContext("2d");
  lines.fillStyle = "#fff8";
  lines.fillRect(0, 0, size, size);
  lines.strokeStyle = INK;
  lines.lineWidth = unit / 10;
  for (const shift of [-size, 0, size]) {
    lines.moveTo(shift - 1, size + 1);
    lines.lineTo(shift + size + 1, -1);
  }
  lines.stroke();
  pen.fillStyle = pen.createPattern(tile, "repeat");
  pen.fill(path);
}

/** Lines between regions, which keep them apart where a projector washes out the tints. */
function drawBorders(sheet, classes) {
  const { pen, unit } = sheet;
  const { x, y } = cellEdges(sheet);
  const thickness = Math.max(1, Math.round(unit / 14));
  pen.fillStyle = SLATE;
  for (let cell = 0; cell < nCells; cell++) {
    const across = cell % side, up = Math.floor(cell / side);
    if (across > 0 && classes[cell] !== classes[cell - 1]) {
      pen.fillRect(x(across), y(up + 1), thickness, y(up) - y(up + 1) + thickness);
    }
    if (up > 0 && classes[cell] !== classes[cell - side]) {
      pen.fillRect(x(across), y(up), x(across + 1) - x(across), thickness);
    }
  }
}

/** Equal rows get a mark or a pile for each of their classes, side by side. Returns counts as text. */
function drawRows(sheet, labels, drawn) {
  const radius = OVERLAY * (content.places.length > 400 ? 0.0062 : 0.009);
  const [xs, ys] = shownAxes().map((axis) => axis.rows);
  const piles = [];
  rowsAt.forEach((rows, spot) => {
    const [x, y] = onOverlay(xs[spot], ys[spot]);
    if (Math.min(x, y) < 0 || Math.max(x, y) > OVERLAY) return;
    const classes = [...new Set(rows.map((row) => labels[row]))].sort();
    const ring = classes.length > 1 ? (1.1 * radius) / Math.sin(Math.PI / classes.length) : 0;
    classes.forEach((k, i) => {
      const own = rows.filter((row) => labels[row] === k), turn = (2 * Math.PI * i) / classes.length;
      drawMark(sheet, LOOKS[k], x - ring * Math.cos(turn), y - ring * Math.sin(turn), radius, {
        times: drawn ? Math.max(...own.map((row) => drawn[row])) : 1,
        isSwitched: own.some((row) => content.labels[row] !== k),
        isPile: own.length > 1,
      });
    });
    const above = (classes.length > 2 ? ring : 0) + radius + 8;
    if (rows.length < LARGE_PILE) return;
    piles.push({ x, y: y > above + 6 ? y - above : y + above, size: rows.length });
  });
  return countsOf(piles);
}

/** A mark's area grows with the times that its row was drawn. A switched label has a ring. */
function drawMark({ pen, width, unit }, look, x, y, radius, { times, isSwitched, isPile }) {
  const pixels = width / OVERLAY, scale = pixels * radius * Math.sqrt(times || 0.8);
  pen.lineWidth = Math.min(unit / 20, (pixels * radius) / 5) / scale;
  pen.strokeStyle = INK;
  pen.fillStyle = times ? look.colour : "#fff";
  for (const shift of isPile ? [PILE * scale, 0] : [0]) {
    pen.setTransform(scale, 0, 0, scale, x * pixels + shift, y * pixels - shift);
    pen.fill(look.path);
    pen.stroke(look.path);
  }
  if (isSwitched) {
    pen.lineWidth *= 1.6;
    pen.beginPath();
    pen.arc(0, 0, 1.9, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.resetTransform();
}

/** Of counts that would overlap, the largest is written. Zooming in makes room for the others. */
function countsOf(piles) {
  const written = [], reach = ({ size }) => 4 * `×${size}`.length;
  for (const pile of piles.sort((a, b) => b.size - a.size).slice(0, MOST_COUNTS)) {
    const touches = (other) =>
      Math.abs(pile.x - other.x) < reach(pile) + reach(other) && Math.abs(pile.y - other.y) < 12;
    if (!written.some(touches)) written.push(pile);
  }
  return written.map(({ x, y, size }) => svgElement("text", { x, y, class: "count" }, `×${size}`));
}

/** A member's axes, crossing in the middle. A map's scales are not the standardized ones. */
function rotatedAxes(axes) {
  const stretch = content.stretches[view.grid], middle = OVERLAY / 2;
  return axes.flatMap((axis, j) => {
    const angle = Math.atan2(axis[1] * stretch[1], axis[0] * stretch[0]);
    const at = (reach) => [middle + reach * Math.cos(angle), middle - reach * Math.sin(angle)];
    const ends = [at(-0.86 * middle), at(0.86 * middle)], [x, y] = at(0.93 * middle);
    return [line(...ends, "halo"), line(...ends, "axis"), svgElement("text", { x, y }, `z${j}`)];
  });
}
