// The controls, and what each of them redraws. The inputs themselves hold the page's state.

const FIRST_SIZE = 51;
const PLAY_SECONDS = 12;
const LONG_NAME = 14; // characters, beyond which the table of votes gets more room
// First the grid without outliers, if there is one, and then ever fewer of its cells.
const ZOOMS = [
  ...(content.grids.length > 1 ? [{ grid: 0, level: 0 }] : []),
  ...content.magnifications.map((_, level) => ({ grid: content.grids.length - 1, level })),
];

const valueOf = (id) => byId(id).valueAsNumber;
const count = (values, test) => values.reduce((sum, value, i) => sum + Boolean(test(value, i)), 0);

const main = document.querySelector("main");
const ensembleMap = new PlaneMap(byId("ensemble-map"), "Regions of the vote", choosePoint);
const memberMap = new PlaneMap(byId("member-map"), "Regions of the member", choosePoint);
const treeMap = new PlaneMap(byId("tree-map"), "Cuts of the tree", choosePoint);
const maps = [ensembleMap, memberMap, treeMap];
let tally = new Tally(methods[0]);
let playing = null; // the request for the next frame
let hasResized = false; // until then, Play starts from one member
let zoom = 0; // a position in ZOOMS
let speaking = null; // the timer of the next announcement

function showEnsemble() {
  tally.resize(valueOf("size"));
  const band = count(tally.difficult, (is, cell) => is && isInView(cell % side, Math.floor(cell / side)));
  const share = `${percent(band / view.cells ** 2)}%`;
  const isPowerless = library.difficult(tally.size, 0);
  byId("size-shown").textContent = counted(tally.size, "member");
  byId("band").textContent =
    `${share} of the map is difficult` +
    (isPowerless ? ": so few votes prove nothing, even if all agree." : ".");
  byId("size").setAttribute("aria-valuetext", `${counted(tally.size, "member")}, ${share} difficult`);
  ensembleMap.draw((sheet) => paintVote(sheet, tally), content.labels);
}

function showMember() {
  const member = valueOf("pick"), { method } = tally;
  const drawn = method.drawn(member), labels = method.labels(member), axes = method.axes[member];
  const leftOut = count(drawn, (times) => times === 0);
  const switched = count(labels, (label, row) => label !== content.labels[row]);

  const keys = [element("li", swatch(ANY_CLASS, { scale: 1 }), leftOut ? "drawn once" : "row, as labelled")];
  let draws = `It learnt from all ${nRows} rows`;
  if (leftOut) {
    draws = `It drew ${nRows - leftOut} of the ${counted(nRows, "row")} and left out ${leftOut}`;
    keys.push(element("li", swatch(ANY_CLASS, { scale: 1.6 }), "more often"));
    keys.push(element("li", swatch({ ...ANY_CLASS, colour: "#fff" }, { scale: 0.9 }), "left out"));
  }
  if (switched) {
    draws += `, with ${counted(switched, "label")} switched`;
    keys.push(element("li", swatch(ANY_CLASS, { scale: 1, ring: true }), "switched to this class"));
  }
  if (axes) {
    const angle = Math.round((Math.atan2(axes[0][1], axes[0][0]) * 180) / Math.PI);
    draws += `, standardized, on axes turned by ${angle}°`;
    keys.push(element("li", fromTemplate("dashes"), "z0, z1: its axes, which its borders follow"));
  }
  byId("member-shown").textContent = member;
  byId("member-legend").replaceChildren(...keys);
  byId("draws").textContent = `${draws}.`;
  byId("pick").setAttribute("aria-valuetext", `Member ${member}. ${draws}`);
  memberMap.draw((sheet) => paintRegions(sheet, method.votes(member)), labels, drawn);
  if (axes) memberMap.overlay.append(...rotatedAxes(axes));
}

/** Show all that depends on the chosen point. Every change ends here. */
function showPoint() {
  const across = valueOf("across"), up = valueOf("up"), cell = up * side + across;
  const place = ["across", "up"].map((id, j) => {
    const text = String(shownAxes()[j].cells[valueOf(id)]); // as Python reads it
    byId(`${id}-shown`).textContent = text;
    byId(id).setAttribute("aria-valuetext", text);
    return `${content.features[j]} ${text}`;
  });
  for (const map of maps) map.showPoint(across, up);
  if (!byId("growing").hidden) return announce(`${place.join(", ")}. ${showLeaf(across, up)}`);
  showNearestRows(across, up);

  const member = valueOf("pick"), vote = tally.method.votes(member)[cell];
  byId("member-vote").replaceChildren(
    "At the chosen point it votes for class\u00a0",
    className(vote),
    member < tally.size ? "." : ", but it is not yet counted.",
  );
  const gist = showVotes(tally, cell);
  announce(`${place.join(", ")}. ${gist} Member ${member} votes for class ${content.classes[vote]}.`);
}

/** Tell screen readers, once the changes have paused. */
function announce(text) {
  clearTimeout(speaking);
  speaking = setTimeout(() => (byId("spoken").textContent = text), 300);
}

function showAll() {
  if (byId("growing").hidden) {
    showEnsemble();
    showMember();
  } else {
    showGrowing(treeMap);
  }
  showPoint();
}

function choosePoint(across, up) {
  byId("across").value = across; // a range input keeps its value within its limits
  byId("up").value = up;
  if (isInView(valueOf("across"), valueOf("up"))) showPoint();
  else centreView();
}

/** Put the chosen point as near to the middle of the maps as their edges allow. */
function centreView() {
  const first = (id) => Math.max(0, Math.min(valueOf(id) - view.cells / 2, side - view.cells));
  Object.assign(view, { left: first("across"), bottom: first("up") });
  for (const map of maps) map.labelAxes();
  showAll();
}

function setZoom(step) {
  if (!ZOOMS[step]) return;
  zoom = step;
  const before = shownAxes(), times = content.magnifications[ZOOMS[step].level];
  Object.assign(view, ZOOMS[step], { cells: side / times });
  if (shownAxes() !== before) changeGrid(before);
  const [xs, ys] = shownAxes().map((axis) => axis.rows);
  const far = count(content.spots, (spot) => [xs[spot], ys[spot]].some((at) => at < 0 || at > 1));
  const words = [times > 1 && `× ${times}`, far && `without ${counted(far, "far row")}`];
  const whole = content.grids.length > 1 ? "all rows; + leaves out the far ones" : "all rows";
  byId("zoom-shown").textContent = words.filter(Boolean).join(", ") || whole;
  byId("zoom-out").setAttribute("aria-disabled", step === 0);
  byId("zoom-in").setAttribute("aria-disabled", step === ZOOMS.length - 1);
  centreView();
}

/** Count the votes on the new grid, and keep the chosen point if it lies there. */
function changeGrid(before) {
  tally = new Tally(tally.method);
  tally.resize(valueOf("size"));
  const point = ["across", "up"].map((id, j) => {
    const value = before[j].cells[valueOf(id)], { cells } = shownAxes()[j];
    const gaps = cells.map((cell) => Math.abs(cell - value));
    const nearest = gaps.indexOf(Math.min(...gaps));
    return gaps[nearest] <= cells[1] - cells[0] ? nearest : null;
  });
  [byId("across").value, byId("up").value] = point.includes(null) ? firstPoint() : point;
}

function pickMember(member) {
  byId("pick").value = member;
  showMember();
  showPoint();
}

function setSize(size) {
  byId("size").value = size;
  hasResized = true;
  showEnsemble();
  showPoint();
}

function chooseMethod(chosen) {
  const isGrowing = chosen === methods.length;
  if (isGrowing) stop();
  else tally = new Tally(methods[chosen]);
  for (const id of ["ensemble", "point", "member", "about-p"]) byId(id).hidden = isGrowing;
  for (const id of ["growing", "diagram", "node"]) byId(id).hidden = !isGrowing;
  main.classList.toggle("growing", isGrowing);
  byId("idea").textContent = (isGrowing ? GROWING : tally.method).idea;
  [...byId("methods").children].forEach((label, m) => label.classList.toggle("chosen", m === chosen));
  showAll();
}

/** Grow the ensemble on from its size, slowly at first, when each member changes the most. */
function play() {
  const start = performance.now();
  const from = hasResized && tally.size < content.members ? tally.size : 1;
  const step = () => {
    const turn = (performance.now() - start) / 1000 / PLAY_SECONDS;
    const size = Math.floor(from * content.members ** turn);
    if (size !== tally.size) setSize(size);
    if (size < content.members) playing = requestAnimationFrame(step);
    else stop();
  };
  byId("play").textContent = "Stop";
  step();
}

function stop() {
  cancelAnimationFrame(playing);
  playing = null;
  byId("play").textContent = "Play";
}

/** The difficult cell nearest to the middle, which has the most to show; or else the middle. */
function firstPoint() {
  let best = [side / 2, side / 2], least = Infinity;
  tally.difficult.forEach((isDifficult, cell) => {
    const point = [cell % side, Math.floor(cell / side)];
    const distance = Math.hypot(point[0] - side / 2, point[1] - side / 2);
    if (isDifficult && distance < least) [best, least] = [point, distance];
  });
  return best;
}

function fillIn() {
  document.title = byId("title").textContent = content.title || document.title;
  byId("band-key").textContent = `difficult: p > ${content.statistics.alpha}`;
  byId("notes").textContent = [
    `${counted(nRows, "row")}, seed ${content.seed}, votes on ${side} × ${side} cells.`,
    ...content.notes,
  ].join(" ");
  byId("legend").append(
    element("li", element("strong", element("bdi", content.target), ":")),
    ...content.classes.map((_, k) => element("li", swatch(LOOKS[k]), className(k))),
  );
  if (content.places.length < nRows) {
    const hasCounts = rowsAt.some((rows) => rows.length >= LARGE_PILE);
    const words = hasCounts ? "equal rows; × counts the largest piles" : "equal rows";
    byId("piles").replaceChildren(swatch(ANY_CLASS, { pile: true }), words);
    byId("piles").hidden = false;
  }
  byId("target").textContent = content.target;
  main.classList.toggle("wordy", content.classes.some((name) => name.length > LONG_NAME));
  byId("in-full").hidden = !content.inFull.length;
  for (const [label, name] of content.inFull) {
    byId("names").append(element("dt", element("bdi", label)), element("dd", element("bdi", name)));
  }
  [...methods, GROWING].forEach(({ name }, m) => {
    const radio = Object.assign(element("input"), { type: "radio", name: "method", checked: m === 0 });
    radio.addEventListener("change", () => chooseMethod(m));
    byId("methods").append(element("label", radio, name));
  });
  ["across", "up"].forEach((id, j) => {
    byId(id).max = side - 1;
    byId(id).labels[0].textContent = content.features[j];
    byId(id).addEventListener("input", () => choosePoint(valueOf("across"), valueOf("up")));
  });
  Object.assign(byId("size"), { max: content.members, value: FIRST_SIZE });
  Object.assign(byId("pick"), { max: content.members - 1, value: 0 });
}

byId("size").addEventListener("input", () => {
  stop();
  setSize(valueOf("size"));
});
byId("play").addEventListener("click", () => (playing === null ? play() : stop()));
byId("pick").addEventListener("input", () => pickMember(valueOf("pick")));
byId("previous").addEventListener("click", () => pickMember(valueOf("pick") - 1));
byId("next").addEventListener("click", () => pickMember(valueOf("pick") + 1));
byId("zoom-in").addEventListener("click", () => setZoom(zoom + 1));
byId("zoom-out").addEventListener("click", () => setZoom(zoom - 1));

setUpGrowing(showAll);
fillIn();
byId("waiting").remove();
main.hidden = false;
chooseMethod(0);
setZoom(0);
choosePoint(...firstPoint());
for (const map of [ensembleMap, treeMap]) new ResizeObserver(showAll).observe(map.area);
new ResizeObserver(showPoint).observe(historyFrame.area);
