// A map of the plane: regions, the difficult band, the rows and the chosen point.

const LONG_STEP = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

class PlaneMap extends Frame {
  /** `choose(across, up)` is called with the cell that the user points or steps to. */
  constructor(parent, label, choose) {
    super(parent, ...content.axes);
    const area = this.area;
    this.cursor = area.appendChild(element("span"));
    this.cursor.className = "cursor";
    area.tabIndex = 0;
    area.setAttribute("role", "application"); // so that screen readers pass the arrow keys on
    area.setAttribute("aria-roledescription", "map");
    area.setAttribute("aria-label", label);
    area.setAttribute("aria-describedby", "keys");

    const pointAt = ({ clientX, clientY }) => {
      const { left, bottom, width, height } = area.getBoundingClientRect();
      const cell = (share) => Math.floor(share * side);
      choose(cell((clientX - left) / width), cell((bottom - clientY) / height));
    };
    // A finger that lands on the map may only mean to scroll, so it chooses by a tap.
    area.addEventListener("click", (event) => event.detail && pointAt(event));
    area.addEventListener("pointermove", (event) => {
      if (event.buttons === 1 && event.pointerType === "mouse" && area.matches(":active")) pointAt(event);
    });
    area.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const step = event.shiftKey ? LONG_STEP : 1;
      choose(this.across + step * arrow[0], this.up + step * arrow[1]);
    });
  }

  showPoint(across, up) {
    Object.assign(this, { across, up });
    this.cursor.style.left = `${(100 * (across + 0.5)) / side}%`;
    this.cursor.style.bottom = `${(100 * (up + 0.5)) / side}%`;
  }

  /** `classes` and `difficult` have an entry a cell; `labels` and `drawn` have one a row. */
  draw({ classes, difficult, labels, drawn }) {
    const sheet = this.blank();
    for (let k = 0; k < nClasses; k++) {
      sheet.pen.fillStyle = LOOKS[k].tint;
      sheet.pen.fill(cellsOf(sheet, classes, k));
    }
    if (difficult) hatch(sheet, cellsOf(sheet, difficult, 1));
    drawBorders(sheet, classes);
    drawRows(sheet, labels, drawn);
  }
}

/** Where cells begin, on whole pixels so that no seam shows between them. */
function cellEdges({ width, height }) {
  return {
    x: (across) => Math.round((across * width) / side),
    y: (up) => height - Math.round((up * height) / side),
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
  const size = (tile.width = tile.height = Math.round(0.42 * unit));
  const lines = tile.getContext("2d");
  lines.fillStyle = "#fff9";
  lines.fillRect(0, 0, size, size);
  lines.strokeStyle = SLATE;
  lines.lineWidth = unit / 16;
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

/** A mark's area grows with the times that its row was drawn. A switched label has a ring. */
function drawRows({ pen, width, height, unit }, labels, drawn) {
  const radius = width * (nRows > 400 ? 0.0062 : 0.009);
  const [across, up] = content.axes;
  pen.strokeStyle = INK;
  for (let row = 0; row < nRows; row++) {
    const times = drawn ? drawn[row] : 1;
    const scale = radius * Math.sqrt(times || 0.8);
    const look = LOOKS[labels[row]];
    pen.setTransform(scale, 0, 0, scale, across.rows[row] * width, (1 - up.rows[row]) * height);
    pen.lineWidth = Math.min(unit / 20, radius / 5) / scale;
    pen.fillStyle = times ? look.colour : "#fff";
    pen.fill(look.path);
    pen.stroke(look.path);
    if (labels[row] !== content.labels[row]) {
      pen.lineWidth *= 1.6;
      pen.beginPath();
      pen.arc(0, 0, 1.9, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
  pen.resetTransform();
}
