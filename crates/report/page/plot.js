// A measure along a run, as a line. Only the line is SVG, so that the labels keep their size on any screen.

const SVG = "http://www.w3.org/2000/svg";

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A scale gives each value a height from 0 to 1, and has labels for even steps from the top down.
const SHARES = { height: (it) => it, labels: ["100%", "50%", "0"], say: (it) => `${Number((100 * it).toPrecision(2))}%` };

// Powers of ten, with zero a step below the least.
function powers(values) {
  const exponents = values.filter((it) => it > 0).map(Math.log10);
  const top = Math.ceil(Math.max(...exponents));
  const step = Math.max(1, Math.ceil((top - Math.min(...exponents)) / 3));
  const steps = Math.ceil((top - Math.min(...exponents)) / step) + 1;
  return {
    height: (it) => (it > 0 ? 1 - (top - Math.log10(it)) / (step * steps) : 0),
    labels: [...Array.from({ length: steps }, (_, at) => (top === at * step ? "1" : `1e${top - at * step}`)), "0"],
    say: (it) => it.toExponential(1),
  };
}

// Each of `marks` has a look, its places along the plot, and a label.
function plot(caption, noun, points, scale, marks = []) {
  const ends = [points[0][0], points.at(-1)[0], ...marks.flatMap(([, places]) => places)];
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const x = (at) => (last > first ? (100 * (at - first)) / (last - first) : 50);
  const y = (value) => 100 * (1 - scale.height(value));
  const rule = (_, at) => `M0 ${(100 * at) / (scale.labels.length - 1)}H100`;
  const corners = points.map(([at, value]) => `${x(at).toFixed(2)} ${y(value).toFixed(2)}`);
  const drawing = shape(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    shape("path", { class: "rules", d: scale.labels.map(rule).join("") }),
    // The first lies on top, so that its dashes show where two marks meet.
    ...marks.map(([look, places]) => shape("path", { class: look, d: places.map((it) => `M${x(it)} 0V100`).join("") })).reverse(),
    shape("path", { class: "line", d: `M${corners.join("L")}` }),
    shape("path", { class: "dots", d: points.length > 60 ? "" : corners.map((it) => `M${it}h0`).join("") }),
  );
  const start = points.find(([, value]) => value > 0);
  const highest = scale.say(Math.max(...points.map(([, value]) => value)));
  const peak = points.find(([, value]) => scale.say(value) === highest);
  const at = ([place, value]) => `${scale.say(value)} at ${noun} ${number(place)}`;
  return el(
    "figure.plot",
    el("figcaption", caption),
    el("div.scale", { ariaHidden: true }, scale.labels.map((it) => el("span", it))),
    drawing,
    el("div.axis", el("span", `${noun} ${number(first)}`), el("span", `${noun} ${number(last)}`)),
    el("p", peak === start ? `It is highest where it starts: ${at(start)}.` : `It grows from ${at(start)} to ${at(peak)}.`),
    marks.map(([look, , label]) => el(`p.key.${look}`, prose(label))),
  );
}
