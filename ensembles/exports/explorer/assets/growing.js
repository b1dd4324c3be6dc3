// One tree growing: its cuts on a map, the node whose turn it is, and its diagram.

const GROWING = {
  name: "One tree growing",
  idea: "The leaf with the highest gain × rows is split next.",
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
  const lines = [], numbers = [];
  const last = made.at(-1), rivals = nodes[last]?.candidates.filter(({ gain, wins }) => gain !== null && !wins);
  for (const ends of (rivals ?? []).map((rival) => cutOf(nodes, last, rival))) {
    if (ends) lines.push(line(...ends, "rival"));
  }
  const [ringX, ringY] = onOverlay(...["across", "up"].map((id) => (byId(id).valueAsNumber + 0.5) / side));
  made.forEach((path, turn) => {
    const ends = cutOf(nodes, path, winnerOf(nodes[path]));
    if (!ends) return;
    lines.push(line(...ends, "cut"));
    // The number goes to the first of a few points along the cut where it touches no other, nor the ring.
    const along = (share) => [0, 1].map((j) => ends[0][j] + share * (ends[1][j] - ends[0][j]));
    const isFree = ([x, y]) =>
      Math.hypot(ringX - x, ringY - y) > 24 && numbers.every((one) => Math.hypot(one.x - x, one.y - y) > 18);
    const free = [0.5, 0.25, 0.75, 0.1, 0.9].map(along).find(isFree);
    if (free) numbers.push({ x: free[0], y: free[1], turn });
  });
  map.overlay.prepend(...lines);
  for (const { x, y, turn } of numbers) {
    const disc = svgElement("circle", { cx: x, cy: y, r: 8.5, fill: "#fff", stroke: INK });
    map.overlay.append(disc, svgElement("text", { x, y }, turn + 1));
  }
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

  const branches = made.flatMap((path) => [..."LR"].map((turn) => line(at(path), at(path + turn), "")));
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
  const worth = (one) => (winnerOf(one)?.gain ?? 0) * one.rows;
  const others = leaves.filter((leaf) => !leaf.startsWith(path)).map((leaf) => worth(nodes[leaf]));
  const isAlone = node.candidates.filter(({ gain }) => gain !== null).length === 1;
  byId("node-heading").textContent = `Why split ${made.length}?`;
  byId("node-rows").textContent =
    `Its node had ${counted(node.rows, "row")} and a Gini impurity of ${fourDigits(node.impurity)}. ` +
    "Each candidate offered its best cut:";
  byId("candidates").replaceChildren(...node.candidates.map((one) => candidateItem(one, best)));
  byId("node-reason").textContent = isAlone ? "It had no rival." : CHOSEN_BY[node.reason];
  byId("node-turn").textContent = others.length
    ? `Its gain × rows was ${fourDigits(worth(node))}, and no other leaf's was over ${fourDigits(Math.max(...others))}.`
    : "";
}

/** The node whose turn it is, without its cut, which the class can guess. */
function showNext({ nodes, made, next, leaves }) {
  if (next === undefined) {
    const reasons = Object.entries(LEAF_BECAUSE)
      .map(([reason, words]) => [leaves.filter((path) => nodes[path].reason === reason).length, words])
      .filter(([n]) => n)
      .map(([n, words]) => `${n} ${n === 1 ? "is" : "are"} ${words}`);
    byId("next-heading").textContent = "The tree is whole";
    byId("next-rows").textContent = `Of its leaves, ${reasons.join(", and ")}.`;
    return;
  }
  const node = nodes[next];
  // A later cut on the same side of a feature says all that an earlier one did.
  const bounds = new Map(turnsTo(nodes, next).map((turn) => [`${turn.feature} ${turn.isLeft}`, turn]));
  const conditions = [...bounds.values()].flatMap(({ feature, text, isLeft }, i) => [
    i ? " and " : " with ",
    featureName(feature),
    ` ${isLeft ? "≤" : ">"}\u00a0${text}`,
  ]);
  const able = node.candidates.filter(({ gain }) => gain !== null);
  byId("next-heading").textContent = `Guess split ${made.length + 1}`;
  byId("next-rows").replaceChildren(
    `The yellow node has ${next ? "the" : "all"} ${counted(node.rows, "row")}`,
    ...conditions,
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
  byId("leaf").replaceChildren(`At (${point.join(", ")}) it answers `, className(nodes[path].answer), ".");
  const parts = ["leaf", "candidates", "next-heading"].map((id) => byId(id).textContent);
  return parts.join(" ");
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
