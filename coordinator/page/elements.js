// Everything from the coordinator enters the page through `append`, which keeps it as text.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const moment = (ms) => new Date(ms).toISOString().slice(0, 16).replace("T", " ");
const isShown = (child) => child != null && child !== false;

// `el("td.quiet", { colSpan: 2 }, "text", node)`. Empty children are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat(Infinity).filter(isShown));
  return node;
}

// A sentence in which names stand between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", part) : part));

// What has not changed is left alone, so that a selection or the focus survives a poll.
function show(id, ...children) {
  const [fresh, box] = [el("div", children), byId(id)];
  if (fresh.innerHTML === box.innerHTML) return;
  const controls = () => [...box.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement);
  box.replaceChildren(...fresh.childNodes);
  controls()[focused]?.focus({ preventScroll: true });
}

// On a narrow screen each row is a block, whose cells show their headings.
function table(header, rows, whenEmpty) {
  if (rows.length === 0) return el("p.quiet", whenEmpty);
  const cell = (content, at) => {
    const node = el("td", el("div", content));
    node.dataset.label = header[at];
    return node;
  };
  const head = el("thead", el("tr", header.map((it) => el("th", { scope: "col" }, it))));
  return el("table", head, el("tbody", rows.map((cells) => el("tr", cells.map(cell)))));
}

const unfolded = new Set();

// The first `most` items, and a button for the others. `redraw` is called when that is pressed.
function folded(key, items, most, draw, redraw) {
  if (items.length <= most) return draw(items);
  const isOpen = unfolded.has(key);
  const onclick = () => {
    unfolded[isOpen ? "delete" : "add"](key);
    redraw();
  };
  const button = el("button", { onclick }, isOpen ? `Show the first ${most}` : `Show all ${number(items.length)}`);
  return [draw(isOpen ? items : items.slice(0, most)), el("p", button)];
}

const runLink = (id, text, hash = "") => el("a", { href: `/runs/${encodeURIComponent(id)}${hash}` }, text ?? id);
