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

// A line must not break after the dash that starts a flag.
const withFlags = (text) => text.split(/(?<!\S)(--?[a-zA-Z]\S*)/).map((part, at) => (at % 2 ? el("span.flag", part) : part));

// A sentence in which names stand between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", withFlags(part)) : withFlags(part)));

const section = (id, title, ...body) => el("section", { id }, el("h2", prose(title)), body);

// Pairs of a label and its content. Those with no content are left out.
function facts(pairs, selector = "dl") {
  const given = pairs.filter(([, content]) => content);
  return given.length > 0 && el(selector, given.map(([label, content]) => [el("dt", label), el("dd", content)]));
}

// What may scroll sideways takes the focus, so that the keyboard can scroll it.
const scrolling = (selector, ...body) => el(`${selector}.scroll`, { tabIndex: 0 }, body);

function table(header, rows) {
  const head = el("tr", header.map((it) => (it ? el("th", { scope: "col" }, it) : el("td"))));
  // Where a narrow screen shows each row as a block, the cells carry their headings.
  const cell = (content, at) => {
    const node = el("td", content);
    node.dataset.label = header[at];
    return node;
  };
  const body = el("tbody", rows.map((cells) => el("tr", cells.map(cell))));
  return scrolling("div", el("table.plain", el("thead", head), body));
}

function pasteable(text) {
  const pre = el("pre", text);
  const onclick = async () => {
    getSelection().selectAllChildren(pre);
    // A page that is served without TLS has no clipboard.
    const isCopied = await navigator.clipboard?.writeText(pre.textContent).then(() => true, () => false);
    fill(button, isCopied ? "Copied" : "Selected");
  };
  const button = el("button", { onclick }, "Copy");
  return el("div.paste", pre, button);
}

function sourceExcerpt({ file, lines }) {
  const line = ([at, text, isNamed], index) => [
    index > 0 && at > lines[index - 1][0] + 1 && el("span", el("i", "⋮")),
    el(isNamed ? "mark" : "span", el("i", at), text),
  ];
  return el("figure.source", el("figcaption", el("code", file)), el("pre", lines.map(line)));
}
