// Small pieces that the whole page is made of. Text enters the page only through `el`, as text nodes.

// Control characters, and those that reorder a line, are spelled out.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const inert = (text) => String(text).replace(UNSEEN, (it) => `\\u{${it.codePointAt(0).toString(16)}}`);

// `el("td.wrong", { colSpan: 2 }, "text", node)`. Empty children are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child != null && child !== false) node.append(inert(child));
  }
  return node;
}

const NUMBERS = new Intl.NumberFormat("en-US");
const number = (value) => NUMBERS.format(value);
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const spaced = (word) => word.replaceAll("_", " ");
const letter = (at) => (at < 26 ? "" : letter(Math.floor(at / 26) - 1)) + String.fromCharCode(65 + (at % 26));

// A sentence in which names stand between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", part) : part));

const section = (id, title, ...body) => el("section", { id }, el("h2", prose(title)), body);

function table(header, rows) {
  const row = (tag, cells) => el("tr", cells.map((it) => el(tag, it)));
  const body = el("tbody", rows.map((it) => row("td", it)));
  return el("div.scroll", el("table.plain", el("thead", row("th", header)), body));
}

// The buttons that move through a long list, or nothing for a short one.
function pager(noun, total, size, page, turn) {
  if (total <= size) return null;
  const [first, end] = [page * size, Math.min(total, (page + 1) * size)];
  return el(
    "div.pager",
    el("span", `${noun} ${number(first + 1)}–${number(end)} of ${number(total)}`),
    el("button", { disabled: page === 0, onclick: () => turn(page - 1) }, "Previous"),
    el("button", { disabled: end === total, onclick: () => turn(page + 1) }, "Next"),
  );
}

// Only one page of a list is ever in the document, which keeps a large run quick.
function paged(noun, items, size, show, firstPage = 0) {
  const box = el("div");
  const turn = (page) =>
    fill(box, show(items.slice(page * size, (page + 1) * size), page * size), pager(noun, items.length, size, page, turn));
  return turn(firstPage);
}
