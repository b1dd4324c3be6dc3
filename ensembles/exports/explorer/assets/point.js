// The chosen point: its votes, intervals and p-value, and how its vote settles.

const percent = (share) => (100 * share).toFixed(1);
const level = `${Math.round(100 * content.statistics.confidence)}%`;
const NEAR = 0.04; // of the map's width

const historyFrame = new Frame(byId("history"));
historyFrame.label(
  {
    name: "members",
    ticks: [1, 50, 100, 150, 200].map((size) => [(size - 1) / (content.members - 1), `${size}`]),
  },
  { name: "share of votes", ticks: [[0, "0%"], [0.5, "50%"], [1, "100%"]] },
);
byId("interval-heading").textContent = `${level} interval`;

/** Show the votes on a cell, and return the gist of them as a sentence. */
function showVotes(tally, cell) {
  const { leader, first, second } = tally.race(cell);
  const isDifficult = Boolean(tally.difficult[cell]);
  const verdict = first === second ? "Tied" : isDifficult ? "Difficult" : "Not difficult";
  const pvalue = library.pvalue(first, second);
  const test = `p = ${pvalue < 0.001 ? pvalue.toExponential(2) : pvalue.toPrecision(3)}`;
  byId("verdict").classList.toggle("difficult", isDifficult);
  byId("verdict-word").textContent = verdict;
  byId("pvalue").textContent = test;

  const rows = content.classes.map((_, k) => voteRow(k, tally.counts[cell * nClasses + k], tally.size));
  rows.forEach((row, k) => row.classList.toggle("leader", tally.counts[cell * nClasses + k] === first));
  byId("votes").replaceChildren(...rows);
  byId("history-caption").replaceChildren("Class ", className(leader), `, inside its ${level} interval`);
  drawHistory(tally, cell, leader);
  return `Class ${content.classes[leader]} has ${first} of ${tally.size} votes. ${verdict}, ${test}.`;
}

/** The rows at the place nearest to a cell, by class, since equal rows hide each other. */
function showNearestRows(across, up) {
  const [xs, ys] = shownAxes().map((axis) => axis.rows);
  const gaps = xs.map((x, spot) => Math.hypot(x * side - across - 0.5, ys[spot] * side - up - 0.5));
  const spot = gaps.indexOf(Math.min(...gaps));
  if (gaps[spot] > NEAR * view.cells) return byId("nearest").replaceChildren("No row lies near it.");
  const labels = rowsAt[spot].map((row) => content.labels[row]);
  const parts = [...new Set(labels)].sort().map((k) => [
    `${counted(labels.filter((label) => label === k).length, "row")} of class\u00a0`,
    className(k),
  ]);
  byId("nearest").replaceChildren(
    `Nearest, at (${content.places[spot].map(rounded).join(", ")}): `,
    ...parts.flatMap((part, i) => (i ? [", ", ...part] : part)),
    ".",
  );
}

/** A value of feature j, to a tenth of a cell or finer. */
function rounded(value, j) {
  const [first, second] = shownAxes()[j].cells;
  const digits = Math.ceil(Math.log10(Math.abs(value) / (second - first))) + 2;
  return Number(value.toPrecision(Math.max(1, Math.min(digits || 1, 17))));
}

function voteRow(k, won, size) {
  const name = element("span", swatch(LOOKS[k]), className(k));
  name.className = "name";
  const heading = element("th", name);
  heading.scope = "row";
  const [low, high] = [library.low, library.high].map((end) => percent(end(won, size - won)));
  return element("tr", heading, element("td", `${won}`), element("td", `${low}–${high}%`));
}

/** The share of class `k` after each member, up to the present size, inside its interval. */
function drawHistory({ method, size }, cell, k) {
  const { pen, width, height, unit } = historyFrame.blank();
  const shares = [], lows = [], highs = [];
  for (let n = 1, won = 0; n <= size; n++) {
    if (method.votes(n - 1)[cell] === k) won++;
    const at = (share) => [((n - 1) / (content.members - 1)) * width, (1 - share) * height];
    shares.push(at(won / n));
    lows.push(at(library.low(won, n - won)));
    highs.push(at(library.high(won, n - won)));
  }
  const trace = (points, colour, thickness, dashes = []) => {
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness * unit, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.stroke();
  };
  trace([...highs, ...lows.reverse()], LOOKS[k].colour, 0.12);
  pen.fillStyle = LOOKS[k].tint;
  pen.fill();
  // Only between two classes is half of the votes the mark to beat.
  if (nClasses === 2) trace([[0, height / 2], [width, height / 2]], SLATE, 0.06, [0.3 * unit]);
  trace(shares, INK, 0.13);
  pen.beginPath();
  pen.arc(...shares.at(-1), 0.25 * unit, 0, 2 * Math.PI);
  pen.fillStyle = INK;
  pen.fill();
}
