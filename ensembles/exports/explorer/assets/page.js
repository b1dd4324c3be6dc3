// The controls, and what each of them redraws. The inputs themselves hold the page's state.

const FIRST_SIZE = 51;
const PLAY_SECONDS = 12;

const valueOf = (id) => byId(id).valueAsNumber;
const count = (values, test) => values.reduce((sum, value, i) => sum + Boolean(test(value, i)), 0);
const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

const ensembleMap = new PlaneMap(byId("ensemble-map"), "Regions of the vote", choosePoint);
const memberMap = new PlaneMap(byId("member-map"), "Regions of the member", choosePoint);
let tally = new Tally(methods[0]);
let playing = null; // the request for the next frame
let speaking = null; // the timer of the next announcement

function showEnsemble() {
  tally.resize(valueOf("size"));
  const share = `${percent(count(tally.difficult, Boolean) / nCells)}%`;
  const isPowerless = library.difficult(tally.size, 0);
  byId("size-shown").textContent = counted(tally.size, "member");
  byId("band").textContent =
    `${share} of the map is difficult` +
    (isPowerless ? ": so few votes prove nothing, even if all agree." : ".");
  byId("size").setAttribute("aria-valuetext", `${counted(tally.size, "member")}, ${share} difficult`);
  ensembleMap.draw({ classes: tally.leader, difficult: tally.difficult, labels: content.labels });
}

function showMember() {
  const member = valueOf("pick"), { method } = tally;
  const drawn = method.drawn(member), labels = method.labels(member), angle = method.angles[member];
  const leftOut = count(drawn, (times) => times === 0);
  const switched = count(labels, (label, row) => label !== content.labels[row]);

  const plain = { outline: LOOKS[0].outline, colour: "#8a919c" };
  const keys = [element("li", swatch(plain, { scale: 1 }), leftOut ? "drawn once" : "row, as labelled")];
  let draws = `It learnt from all ${nRows} rows`;
  if (leftOut) {
    draws = `It drew ${nRows - leftOut} of the ${counted(nRows, "row")} and left out ${leftOut}`;
    keys.push(element("li", swatch(plain, { scale: 1.6 }), "more often"));
    keys.push(element("li", swatch({ ...plain, colour: "#fff" }, { scale: 0.9 }), "left out"));
  }
  if (switched) {
    draws += `, with ${counted(switched, "label")} switched`;
    keys.push(element("li", swatch(plain, { scale: 1, ring: true }), "switched to this class"));
  }
  if (angle !== null) draws += `, standardized, on axes turned by ${signed(angle)}°`;
  byId("member-shown").textContent = member;
  byId("member-legend").replaceChildren(...keys);
  byId("draws").textContent = `${draws}.`;
  byId("pick").setAttribute("aria-valuetext", `Member ${member}. ${draws}`);
  memberMap.draw({ classes: method.votes(member), labels, drawn });
}

/** Show all that depends on the chosen point. Every change ends here. */
function showPoint() {
  const across = valueOf("across"), up = valueOf("up"), cell = up * side + across;
  const place = ["across", "up"].map((id, j) => {
    const text = signed(content.axes[j].cells[valueOf(id)]);
    byId(`${id}-shown`).textContent = text;
    byId(id).setAttribute("aria-valuetext", text);
    return `${content.axes[j].name} ${text}`;
  });
  for (const map of [ensembleMap, memberMap]) map.showPoint(across, up);

  const member = valueOf("pick"), vote = tally.method.votes(member)[cell];
  byId("member-vote").replaceChildren(
    "At the chosen point it votes for class\u00a0",
    className(vote),
    member < tally.size ? "." : ", but it is not yet counted.",
  );
  const gist = showVotes(tally, cell);
  announce(`${place.join(", ")}. ${gist} Member ${member} votes for ${content.classes[vote]}.`);
}

/** Tell screen readers, once the changes have paused. */
function announce(text) {
  clearTimeout(speaking);
  speaking = setTimeout(() => (byId("spoken").textContent = text), 300);
}

function showAll() {
  showEnsemble();
  showMember();
  showPoint();
}

function choosePoint(across, up) {
  byId("across").value = across; // a range input keeps its value within its limits
  byId("up").value = up;
  showPoint();
}

function pickMember(member) {
  byId("pick").value = member;
  showMember();
  showPoint();
}

function setSize(size) {
  byId("size").value = size;
  showEnsemble();
  showPoint();
}

function chooseMethod(chosen) {
  tally = new Tally(methods[chosen]);
  byId("idea").textContent = tally.method.idea;
  [...byId("methods").children].forEach((label, m) => label.classList.toggle("chosen", m === chosen));
  showAll();
}

/** Grow the ensemble from one member, slowly at first, when each changes the most. */
function play() {
  const start = performance.now();
  const step = () => {
    const size = Math.floor(content.members ** ((performance.now() - start) / 1000 / PLAY_SECONDS));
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
    element("li", "Rows and regions of class"),
    ...content.classes.map((_, k) => element("li", swatch(LOOKS[k]), className(k))),
  );
  methods.forEach(({ name }, m) => {
    const radio = Object.assign(element("input"), { type: "radio", name: "method", checked: m === 0 });
    radio.addEventListener("change", () => chooseMethod(m));
    byId("methods").append(element("label", radio, name));
  });
  ["across", "up"].forEach((id, j) => {
    byId(id).max = side - 1;
    byId(id).labels[0].textContent = content.axes[j].name;
    byId(id).addEventListener("input", showPoint);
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

fillIn();
byId("waiting").remove();
document.querySelector("main").hidden = false;
chooseMethod(0);
choosePoint(...firstPoint());
new ResizeObserver(showAll).observe(ensembleMap.area);
new ResizeObserver(showPoint).observe(historyFrame.area);
