// The matrix: a row for each finding and for each case without one, and a column for each way to run.

const ROWS_ON_A_PAGE = 25;
const COLUMNS_ON_A_PAGE = 48;
const COLUMNS_ON_PAPER = 12;
const MATRIX_HINT = "A case is one kernel launch or one program. A cell is a case built in one way, on one device. Choose a cell to see more.";
const AXES = [
  ["capability", "Compute capability"],
  ["device", "Device"],
  ["environment", "Environment"],
  ["toolkit", "Toolkit"],
  ["flags", "Flags"],
  ["target", "Target"],
  ["host_compiler", "Host compiler"],
];
// Each kind of cell that is in no group: its sign, and what it means.
const SIGNS = {
  ok: ["✓", "no finding"],
  inexact: ["≈", "no finding, inexact reference result"],
  alone: ["○", "ran, with nothing to compare it with"],
  apart: ["·", "outside this finding"],
  failed: ["!", "failed, in another finding"],
  not_run: ["?", "NOT TESTED"],
  unsupported: ["–", "not tested: cannot exist"],
  absent: ["", "not in the plan"],
};
const UNTESTED = ["not_run", "unsupported"];

function readCases({ cases, cells }, findings) {
  const all = cases.map((it) => ({ ...it, cells: new Map(), findings: [] }));
  cells.forEach(([at, column], id) => all[at].cells.set(column, id));
  // Of two cases with one name, the later was rejected.
  const named = new Map([...all].reverse().map((it) => [it.name, it]));
  for (const finding of findings) named.get(finding.case)?.findings.push(finding);
  return all;
}

// What needs attention comes first.
function matrixRows(cases) {
  const rows = cases.flatMap((of) => (of.findings.length ? of.findings.map((finding) => ({ of, finding })) : [{ of }]));
  const rank = ({ of, finding }) => (finding?.fails ? 0 : !of.is_covered ? 1 : finding ? 2 : 3);
  return rows.sort((a, b) => rank(a) - rank(b) || (a.finding?.number ?? 0) - (b.finding?.number ?? 0));
}

// The look, the text and the meaning of one cell.
function reading({ of, finding }, ending, id) {
  const sign = (kind) => [kind, ...SIGNS[kind]];
  if (!ending) return sign("absent");
  if (UNTESTED.includes(ending.status)) return sign(ending.status);
  if (finding) {
    finding.groupOf ??= new Map(finding.groups.flatMap((group, at) => group.cells.map((cell) => [cell, at])));
    const at = finding.groupOf.get(id);
    if (at !== undefined) return [...mark(finding, at), `group ${letter(at)}: ${finding.groups[at].when}`];
  }
  if (ending.status !== "ok") return sign("failed");
  if (finding) return sign("apart");
  if (of.is_alone) return sign("alone");
  return sign(ending.inexact ? "inexact" : "ok");
}

// Neighbours that agree on an axis and on all above it share a heading.
function headings(columns, axes) {
  const starts = new Set([0]);
  return axes.map(([key, title]) => {
    columns.forEach((it, at) => at > 0 && it[key] !== columns[at - 1][key] && starts.add(at));
    const sorted = [...starts].sort((a, b) => a - b);
    const spans = sorted.map((at, next) => [columns[at][key] ?? "–", (sorted[next + 1] ?? columns.length) - at]);
    const crowded = columns.length > 16 && spans.some(([text, span]) => span === 1 && text.length > 5);
    const heading = ([text, colSpan]) => el("th", { colSpan, scope: "col" }, el("span", text));
    return el(`tr.${key}${crowded && key === axes.at(-1)[0] ? ".upright" : ""}`, el("th", { scope: "row" }, title), spans.map(heading));
  });
}

function rowHeading({ of, finding }) {
  const parts = of.name.split(/(?<=_)/).map((it) => [it, el("wbr")]);
  const name = finding ? el("a.case", { href: address(`finding-${finding.number}`) }, parts) : el("span.case", parts);
  const standing = finding?.badge && el("span.chip.standing", finding.badge);
  return el("th", { scope: "row" }, el("div", name, standing, finding && causeOf(finding), !of.is_covered && el("span.chip.warning", "not covered")));
}

function cellDetail(row, column, ending, meaning) {
  const told = [
    ["Case", row.of.name],
    ["Cell", prose(meaning)],
    ["Status", ending && spaced(ending.status)],
    ["Detail", ending?.detail && prose(ending.detail)],
    ...AXES.map(([key, title]) => [title, column[key]]),
  ];
  const link = row.finding && el("a", { href: address(`finding-${row.finding.number}`) }, "Open the finding");
  return el("div.card.detail", facts(told), link);
}

// One cell is in the order of Tab. The arrows move among them, and Enter opens one.
function steer(body) {
  const cells = [...body.rows].map((it) => [...it.cells].slice(1));
  let [row, column] = [0, 0];
  if (cells[0][0]) cells[0][0].tabIndex = 0;
  body.addEventListener("focusin", ({ target }) => {
    if (target.tagName !== "TD") return;
    cells[row][column].tabIndex = -1;
    [row, column, target.tabIndex] = [target.parentNode.sectionRowIndex, target.cellIndex - 1, 0];
  });
  body.onkeydown = (event) => {
    if (event.target.tagName !== "TD" || event.altKey || event.ctrlKey || event.metaKey) return;
    const moves = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      Home: [row, 0],
      End: [row, cells[row].length - 1],
    };
    const to = moves[event.key];
    if (to) cells[to[0]]?.[to[1]]?.focus();
    else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  };
}

function legend(looks) {
  const entry = (look, text, meaning) => el("span", el(`span.mark.${look}`, text), meaning);
  const has = (pattern) => [...looks].some((it) => pattern.test(it));
  return el(
    "div.legend",
    has(/^group/) && el("span", el("span.mark.group0", "A"), el("span.mark.group1", "B"), "groups of cells that behave alike"),
    looks.has("bad") && el("span", el("span.mark.bad", "A✗"), "shown wrong", el("span.mark.bad", "A!"), "failed"),
    looks.has("good") && el("span", el("span.mark.good", "A✓"), "shown right", el("span.mark.good", "A"), "not affected"),
    Object.entries(SIGNS).filter(([look]) => looks.has(look)).map(([look, sign]) => entry(look, ...sign)),
  );
}

function grid(data, rows, columns, axes, detail) {
  const looks = new Set();
  const cell = (row, column, at) => {
    const id = row.of.cells.get(column.index);
    const ending = data.endings[data.cells[id]?.[2]];
    const [look, text, meaning] = reading(row, ending, id);
    looks.add(look);
    const edge = at > 0 && column.capability !== columns[at - 1].capability ? ".edge" : "";
    const onclick = () => fill(detail, cellDetail(row, column, ending, meaning)).scrollIntoView({ block: "nearest" });
    return el(`td.${look}${edge}`, { title: inert(meaning), tabIndex: -1, onclick }, text);
  };
  const body = el("tbody", rows.map((row) => el("tr", rowHeading(row), columns.map((column, at) => cell(row, column, at)))));
  steer(body);
  const whole = el("table.matrix", { role: "grid", ariaLabel: "Cells" }, el("thead", columns.length > 0 && headings(columns, axes)), body);
  // A wide heading slides along beside the cases' names.
  const corner = body.rows[0].firstChild;
  new ResizeObserver(() => whole.style.setProperty("--names", `${corner.offsetWidth + 8}px`)).observe(corner);
  return [el("div.card.scroll", whole), legend(looks)];
}

function matrix(data, rows, columns) {
  if (rows.length === 0) return el("p.empty", "No case matches the filters.");
  const varies = (key) => data.columns.some((it) => it[key] !== data.columns[0][key]);
  const isNeeded = (key) => (key === "device" ? data.columns.some((it) => !it.reference) : key === "capability" || key === "toolkit" || varies(key));
  const [axes, box, detail] = [AXES.filter(([key]) => isNeeded(key)), el("div"), el("div", { ariaLive: "polite" })];
  if (isPrinting) {
    const firsts = Array.from({ length: Math.ceil(columns.length / COLUMNS_ON_PAPER) || 1 }, (_, at) => at * COLUMNS_ON_PAPER);
    return firsts.map((first) => grid(data, rows, columns.slice(first, first + COLUMNS_ON_PAPER), axes, detail));
  }
  const shown = {};
  const turn = (key, all) => (first, end) => {
    shown[key] = all.slice(first, end);
    if (shown.rows && shown.columns) fill(box, grid(data, shown.rows, shown.columns, axes, fill(detail)));
  };
  return [
    box,
    detail,
    pager("Rows", rows.length, ROWS_ON_A_PAGE, turn("rows", rows)),
    pager("Columns", columns.length, COLUMNS_ON_A_PAGE, turn("columns", columns)),
  ];
}
