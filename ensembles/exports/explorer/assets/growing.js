// One tree growing: its cuts on a map, the node whose turn it is, and its diagram.

const GROWING = {
  name: "One tree growing",
  idea: "Next is the splittable leaf with the most gain × rows.",
};
const DIRECTIONS = ["↔", "↕"];
const CHOSEN_BY = {
  gain: "The highest gain wins.",
  ties: "The gains are equal, so a random draw chooses.",
  rounding: "The gains are equal, so their last bits choose.",
};
const LEAF_BECAUSE = {
  pure: "pure",
  max_depth: "at the greatest depth",
  no_split: "made of equal rows",
};
const COLUMNS = 400, LEVEL = 68; // the diagram's width, and the height of a level, in its units
const DISC = 8.5; // the radius of a cut's number, in the units of the map's overlay

const featureName = (j) => element("bdi", content.features[j]);
const winnerOf = (node) => node.candidates.find((candidate) => candidate.wins);
const fourDigits = (number) => String(Number(number.toPrecision(4)));

/** The chosen tree, the paths that are split already, the next one, and the present leaves. */
function growth() {
  const [depth, candidates] = ["depth", "n-candidates"].map((id) => Number(byId(id).value));
  const tree = content.trees.find((one) => one.depth === depth && one.candidates === candidates);
  byId("splits").max = tree.order.length;
  const made = tree.order.slice(0, byId("splits").valueAsNumber);
  const born = ["", ...made.flatMap((path) => [`${path}L`, `${path}R`])];
  const leaves = born.filter((path) => !made.includes(path));
  return { nodes: tree.nodes, theta: tree.theta, made, next: tree.order[made.length], leaves };
}

/** The split of each node above this one, and whether the path goes left there. */
function turnsTo(nodes, path) {
  return [...path].map((turn, i) => ({ ...winnerOf(nodes[path.slice(0, i)]), isLeft: turn === "L" }));
}

/** A node's cell, as the places [low, high] along each axis. */
function cellOf(nodes, path) {
  const cell = [[-1, 2], [-1, 2]];
  for (const { feature, places, isLeft } of turnsTo(nodes, path)) {
    cell[feature][isLeft ? 1 : 0] = places[view.grid];
  }
  return cell;
}

/** The top left and bottom right corners of as much of a cell as is in view. */
function cornersOf([[left, right], [low, high]]) {
  const within = (point) => point.map((at) => Math.max(0, Math.min(at, OVERLAY)));
  return [within(onOverlay(left, high)), within(onOverlay(right, low))];
}

/** The ends of a candidate's cut through a node's cell, or null if it is out of view. */
function cutOf(nodes, path, { feature, places }) {
  const cell = cellOf(nodes, path), at = places[view.grid];
  cell[feature] = [at, at];
  const ends = cornersOf(cell), share = inView(at, feature);
  return 0 <= share && share <= 1 && ends[0][1 - feature] < ends[1][1 - feature] ? ends : null;
}

function showGrowing(map) {
  const state = growth(), { nodes, made, leaves } = state;
  const wrong = leaves.reduce((sum, path) => sum + nodes[path].wrong, 0);
  byId("splits-shown").textContent = counted(made.length, "split");
  byId("tree-error").textContent = `It errs on ${wrong} of its ${counted(nRows, "row")}.`;
  byId("undo").setAttribute("aria-disabled", !made.length);
  byId("split").setAttribute("aria-disabled", state.next === undefined);
  drawCuts(map, state);
  drawDiagram(state);
  showLastSplit(state);
  showNext(state);
  byId("tree-theta").textContent =
    `Its random draws come from ${state.theta}` +
    (byId("n-candidates").value === "1" ? ", picked to start with the weaker feature if it can." : ".");
}

function drawCuts(map, { nodes, made, next, leaves }) {
  const paint = ({ pen, width }) => {
    const rectangle = (path) => {
      const corners = cornersOf(cellOf(nodes, path)).flat();
      const [left, top, right, bottom] = corners.map((at) => Math.round((at * width) / OVERLAY));
      return [left, top, right - left, bottom - top];
    };
    for (const path of leaves) {
      pen.fillStyle = LOOKS[nodes[path].answer].tint;
      pen.fillRect(...rectangle(path));
    }
    if (next === undefined) return;
    // This frame is part of the ground, so that it hides no row.
    Object.assign(pen, { strokeStyle: YELLOW, lineWidth: width / 45 });
    pen.strokeRect(...rectangle(next));
  };
  map.draw(paint, content.labels);
  const lines = [];
  const last = made.at(-1), rivals = nodes[last]?.candidates.filter(({ gain, wins }) => gain !== null && !wins);
  for (const ends of (rivals ?? []).map((rival) => cutOf(nodes, last, rival))) {
    if (ends) lines.push(line(...ends, "rival"));
  }
  const cuts = made
    .map((path, turn) => ({ ends: cutOf(nodes, path, winnerOf(nodes[path])), number: turn + 1 }))
    .filter(({ ends }) => ends);
  map.overlay.prepend(...lines, ...cuts.map(({ ends }) => line(...ends, "cut")));
  map.overlay.append(...numbersOf(cuts));
}

/** Every cut's number, clear of the others and of the ring. A line leads to one that stands aside. */
function numbersOf(cuts) {
  const ring = onOverlay(...["across", "up"].map((id) => (byId(id).valueAsNumber + 0.5) / side));
  const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const touches = (at, [start, end]) => at.every((z, j) => start[j] - DISC < z && z < end[j] + DISC);
  const taken = [], leaders = [], discs = [];
  const isFree = ({ at }) =>
    at.every((z) => DISC <= z && z <= OVERLAY - DISC) &&
    gap(at, ring) > 24 &&
    taken.every((other) => gap(at, other) > 2 * DISC + 1);
  // Short cuts have the least choice, so they choose first.
  for (const { ends, number } of cuts.sort((a, b) => gap(...a.ends) - gap(...b.ends))) {
    // Where two cuts meet, a number could be that of either.
    const isPlain = ({ at, from }) => !from && cuts.every((cut) => cut.ends === ends || !touches(at, cut.ends));
    const free = placesBy(ends).filter(isFree);
    const { at, from } = free.find(isPlain) ?? free[0], [x, y] = at;
    taken.push(at);
    if (from) leaders.push(line(from, at, "leader-line"));
    discs.push(
      svgElement("circle", { cx: x, cy: y, r: DISC, fill: "#fff", stroke: INK }),
      svgElement("text", { x, y, class: "turn" }, number),
    );
  }
  return [...leaders, ...discs];
}

/** Places for a cut's number, the best first: on it, and then ever farther from its middle. */
function placesBy([start, end]) {
  const along = (share) => [0, 1].map((j) => start[j] + share * (end[j] - start[j]));
  const isRoomy = Math.hypot(end[0] - start[0], end[1] - start[1]) > 3 * DISC; // or the disc hides the cut
  const places = isRoomy ? [0.5, 0.35, 0.65, 0.25, 0.75, 0.1, 0.9].map((share) => ({ at: along(share) })) : [];
  const from = along(0.5);
  for (let reach = 3 * DISC; reach < OVERLAY; reach += 2 * DISC) {
    for (const degrees of [30, 60, 120, 150, 210, 240, 300, 330]) { // slanted, as no cut is
      const angle = (degrees * Math.PI) / 180;
      places.push({ at: [from[0] + reach * Math.cos(angle), from[1] - reach * Math.sin(angle)], from });
    }
  }
  return places;
}

/** Every node stands where it will in the whole tree, so that nothing jumps as the tree grows. */
function drawDiagram({ nodes, made, next, leaves }) {
  const last = Object.keys(nodes).filter((path) => !winnerOf(nodes[path])).sort();
  const across = (path) =>
    last.includes(path)
      ? ((last.indexOf(path) + 0.5) * COLUMNS) / last.length
      : (across(`${path}L`) + across(`${path}R`)) / 2;
  const at = (path) => [across(path), 26 + LEVEL * path.length];
  const group = (path, kind, ...parts) =>
    svgElement("g", { transform: `translate(${at(path)})`, class: kind, "data-path": path }, ...parts);
  const box = (width, height, more) =>
    svgElement("rect", { x: -width / 2, y: -height / 2, width, height, rx: 4, ...more });

  const branches = made.flatMap((path) => [`${path}L`, `${path}R`]).map((path) => {
    const branch = line(at(path.slice(0, -1)), at(path), "");
    branch.dataset.path = path;
    return branch;
  });
  const splits = made.map((path, turn) => {
    const { feature, text } = winnerOf(nodes[path]);
    const squeezed = text.length > 6 ? { textLength: 42, lengthAdjust: "spacingAndGlyphs" } : {};
    return group(
      path,
      "split",
      box(46, 44),
      svgElement("text", { y: -13, class: "number" }, turn + 1),
      svgElement("text", { y: 0 }, `${DIRECTIONS[feature]} ≤`),
      svgElement("text", { y: 13, ...squeezed }, text),
    );
  });
  const ends = leaves.map((path) => {
    const { outline, colour } = LOOKS[nodes[path].answer];
    return group(
      path,
      "leaf",
      box(nRows > 999 && !path ? 32 : 23.5, 34, path === next ? { class: "current" } : {}),
      svgElement("path", { d: outline, fill: colour, transform: "translate(0 -7) scale(6)" }),
      svgElement("text", { y: 9 }, nodes[path].rows),
    );
  });
  const depth = Math.max(...last.map((path) => path.length));
  byId("boxes").setAttribute("viewBox", `0 0 ${COLUMNS} ${48 + LEVEL * depth}`);
  byId("boxes").setAttribute("aria-label", `A tree of ${counted(made.length, "split")}`);
  byId("boxes").replaceChildren(...branches, ...splits, ...ends);
}

/** The candidates of the split that was just made, and why its leaf had the turn. */
function showLastSplit({ nodes, made, leaves }) {
  byId("last-split").hidden = !made.length;
  if (!made.length) return byId("candidates").replaceChildren();
  const path = made.at(-1), node = nodes[path], best = winnerOf(node).gain;
  const others = leaves.filter((leaf) => !leaf.startsWith(path)).map((leaf) => nodes[leaf]);
  const isAlone = node.candidates.filter(({ gain }) => gain !== null).length === 1;
  byId("node-heading").textContent = `Why split ${made.length}?`;
  byId("node-rows").textContent =
    `Its node had ${counted(node.rows, "row")} and a Gini impurity of ${fourDigits(node.impurity)}. ` +
    "Each candidate offered its best cut:";
  byId("candidates").replaceChildren(...node.candidates.map((one) => candidateItem(one, best)));
  byId("node-reason").textContent = isAlone ? "It had no rival." : CHOSEN_BY[node.reason];
  byId("node-turn").textContent = others.length ? whyItsTurn(node, others) : "";
}

/** A node competed only with those of the other leaves that may be split. */
function whyItsTurn(node, others) {
  const worth = (one) => winnerOf(one).gain * one.rows;
  const rivals = others.filter(winnerOf), barred = others.filter((one) => !winnerOf(one));
  const own = `Its gain × rows was ${fourDigits(worth(node))}`;
  if (!rivals.length) return `${own}. No other leaf could be split: ${whyLeaves(barred)}.`;
  const best = fourDigits(Math.max(...rivals.map(worth)));
  return `${own}, and no other leaf that could be split had over ${best}.`;
}

/** Such as "2 are pure, and 1 is at the greatest depth". */
function whyLeaves(leaves) {
  return Object.entries(LEAF_BECAUSE)
    .map(([reason, words]) => [leaves.filter((leaf) => leaf.reason === reason).length, words])
    .filter(([n]) => n)
    .map(([n, words]) => `${n} ${n === 1 ? "is" : "are"} ${words}`)
    .join(", and ");
}

/** What the points of a node have in common, such as "x ≤ 1 and y > 2". */
function conditionsOf(nodes, path) {
  // A later cut on the same side of a feature says all that an earlier one did.
  const bounds = new Map(turnsTo(nodes, path).map((turn) => [`${turn.feature} ${turn.isLeft}`, turn]));
  return [...bounds.values()].flatMap(({ feature, text, isLeft }, i) => [
    i ? " and " : "",
    featureName(feature),
    ` ${isLeft ? "≤" : ">"}\u00a0${text}`,
  ]);
}

/** The node whose turn it is, without its cut, which the class can guess. */
function showNext({ nodes, made, next, leaves }) {
  if (next === undefined) {
    byId("next-heading").textContent = "The tree is whole";
    byId("next-rows").textContent = `Of its leaves, ${whyLeaves(leaves.map((path) => nodes[path]))}.`;
    return;
  }
  const node = nodes[next];
  const able = node.candidates.filter(({ gain }) => gain !== null);
  byId("next-heading").textContent = `Guess split ${made.length + 1}`;
  byId("next-rows").replaceChildren(
    `The yellow node has ${next ? "the" : "all"} ${counted(node.rows, "row")}`,
    ...(next ? [" with ", ...conditionsOf(nodes, next)] : []),
    ...(able.length > 1 ? [". It may cut either feature"] : [". It may cut only ", featureName(able[0].feature)]),
    ". Where would you cut?",
  );
}

function candidateItem({ feature, text, gain, wins }, best) {
  const name = [`${DIRECTIONS[feature]} `, featureName(feature)];
  if (gain === null) return element("li", ...name, " cannot split it");
  const verdict = element("span", `gain ${fourDigits(gain)}${wins ? ", the winner" : ""}`);
  const bar = element("span");
  verdict.className = "gain";
  bar.className = "bar";
  bar.style.width = `${best ? (100 * gain) / best : 0}%`;
  const item = element("li", ...name, ` ≤ ${text} `, verdict, bar);
  item.classList.toggle("winner", wins);
  return item;
}

/** Show what the tree so far answers on a cell, and return the state of things as a sentence. */
function showLeaf(across, up) {
  const { nodes, made } = growth(), point = [across, up].map((cell, j) => shownAxes()[j].cells[cell]);
  let path = "";
  while (made.includes(path)) {
    const { feature, threshold } = winnerOf(nodes[path]);
    path += point[feature] <= threshold ? "L" : "R";
  }
  byId("leaf").replaceChildren(`At (${point.join(", ")}) it answers class\u00a0`, className(nodes[path].answer), ".");
  byId("way").replaceChildren(
    ...(path ? ["The chosen point takes the thick branches, since it has ", ...conditionsOf(nodes, path), "."] : []),
  );
  for (const branch of byId("boxes").querySelectorAll("line")) {
    branch.classList.toggle("taken", path.startsWith(branch.dataset.path));
  }
  const text = (id) => byId(id).textContent;
  const offers = [...byId("candidates").children].map((item) => item.textContent).join("; ");
  const lastSplit = made.length ? ` ${text("node-heading")} ${offers}.` : "";
  return `${text("leaf")}${lastSplit} ${text("next-heading")}. ${text("next-rows")}`;
}

function setUpGrowing(redraw) {
  for (const [id, key, first] of [["depth", "depth", 3], ["n-candidates", "candidates", 2]]) {
    const values = [...new Set(content.trees.map((tree) => tree[key]))].sort();
    byId(id).append(...values.map((value) => element("option", value)));
    byId(id).value = first;
    byId(id).addEventListener("change", redraw);
  }
  byId("splits").value = 0;
  byId("splits").addEventListener("input", redraw);
  for (const [id, step] of [["undo", -1], ["split", 1]]) {
    byId(id).addEventListener("click", () => {
      byId("splits").value = byId("splits").valueAsNumber + step;
      redraw();
    });
  }
  byId("diagram-legend").append(
    ...DIRECTIONS.map((arrow, j) => element("li", arrow, featureName(j))),
    element("li", "Rows that pass a test go left. A leaf shows its class and its number of rows."),
  );
}
