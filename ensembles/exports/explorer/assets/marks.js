// How a class looks, and the frame that every picture is drawn in.

const INK = "#1b1f27";
const SLATE = "#4d5563";
const YELLOW = "#ffd500";
const PILE = 0.5; // equal rows show a second mark behind the first, so many radii up and to the right

// Okabe and Ito's colours for colour-blind readers, each with a tint for regions and a shape.
// Violet stands in for their sky blue, whose tint would be that of their blue.
// The tints differ in strength, so that lightness separates those whose hues may look alike.
const LOOKS = [
  ["#0072b2", "#94c4df", "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z"],
  ["#e69f00", "#f4d48d", "M0-1.3L1.2.9H-1.2z"],
  ["#009e73", "#d9f0ea", "M-.88-.88H.88V.88H-.88z"],
  ["#cc79a7", "#e8c3d8", "M0-1.3L1.1 0L0 1.3L-1.1 0z"],
  ["#d55e00", "#e69e66", "M0 1.3L1.2-.9H-1.2z"],
  ["#f0e442", "#fcf9d3", "M0-1.45L.42-.58L1.38-.45L.68.22L.85 1.17L0 .72L-.85 1.17L-.68.22L-1.38-.45L-.42-.58z"],
  ["#333333", "#acacac", "M0-.55L.6-1.15L1.15-.6L.55 0L1.15.6L.6 1.15L0 .55L-.6 1.15L-1.15.6L-.55 0L-1.15-.6L-.6-1.15z"],
  ["#4b1fa3", "#ab8fe8", "M-.42-1.2h.84v.78h.78v.84h-.78v.78h-.84v-.78h-.78v-.84h.78z"],
].map(([colour, tint, outline]) => ({ colour, tint, outline, path: new Path2D(outline) }));

const ANY_CLASS = { outline: LOOKS[0].outline, colour: "#8a919c" }; // for legends

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

/** A new element. Strings among its children become text, never markup. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** A class's name, kept from reordering the text around it if it is written right to left. */
const className = (k) => element("bdi", content.classes[k]);

/** A mark for a legend. */
function swatch({ outline, colour, tint = "none" }, { scale = 1.15, ring = false, pile = false } = {}) {
  const svg = fromTemplate("mark");
  const path = svg.querySelector("path");
  svg.style.background = tint;
  path.setAttribute("d", outline);
  path.setAttribute("fill", colour);
  path.setAttribute("transform", `scale(${scale})`);
  if (pile) {
    const behind = svg.insertBefore(path.cloneNode(), path);
    behind.setAttribute("transform", `scale(${scale}) translate(${PILE} ${-PILE})`);
  }
  if (!ring) svg.querySelector("circle").remove();
  return svg;
}

/** A canvas between two labelled axes. */
class Frame {
  constructor(parent) {
    this.frame = parent.appendChild(fromTemplate("frame"));
    this.area = this.frame.querySelector(".area");
  }

  /** Each axis is {name, scale, ticks: [[place from 0 to 1, label]]}. */
  label(across, up) {
    for (const [direction, { name, scale = "", ticks }] of Object.entries({ across, up })) {
      const title = this.frame.querySelector(`.title.${direction}`);
      title.replaceChildren(element("bdi", name), " ", element("span", scale));
      const holder = this.frame.querySelector(`.ticks.${direction}`);
      holder.replaceChildren();
      holder.style.setProperty("--characters", Math.max(0, ...ticks.map(([, text]) => text.length)));
      for (const [place, text] of ticks) {
        holder.appendChild(element("span", text)).style.setProperty("--place", `${100 * place}%`);
      }
    }
  }

  /** A blank canvas at the screen's resolution. Sizes are in its pixels, and `unit` is a rem. */
  blank() {
    const canvas = this.area.querySelector("canvas");
    const width = (canvas.width = Math.round(this.area.clientWidth * devicePixelRatio));
    const height = (canvas.height = Math.round(this.area.clientHeight * devicePixelRatio));
    return { pen: canvas.getContext("2d"), width, height, unit: rem() * devicePixelRatio };
  }
}
