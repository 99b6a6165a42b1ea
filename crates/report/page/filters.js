// The filters, which stand in the address: `#text=tensor_*&standing=known&finding-3`. A last word with no value is a place.

const KINDS = {
  findings: ["Cases with findings", (row) => row.finding],
  failing: ["Cases that fail the run", (row) => row.finding?.fails],
  uncovered: ["Cases not covered", (row) => !row.of.is_covered],
  clean: ["Clean cases", (row) => row.of.state === "clean"],
};
const COLUMN_FILTERS = [["capability", "All capabilities"], ["toolkit", "All toolkits"], ["flags", "All flags"], ["target", "All targets"]];
const FILTERS = ["text", "case", "kind", "standing", "cause", ...COLUMN_FILTERS.map(([key]) => key)];
const standingOf = (finding) => finding.badge ?? "new";
let wanted = {};

function address(place, filters = wanted) {
  const query = new URLSearchParams(FILTERS.filter((key) => filters[key]).map((key) => [key, filters[key]]));
  return `#${[String(query), place].filter(Boolean).join("&")}`;
}

function readAddress() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  return [Object.fromEntries(pairs), pairs.find(([key]) => !FILTERS.includes(key))?.[0]];
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// `*`, `?` and `[...]`, as `--case` reads them. A pattern with a mistake matches only itself.
function glob(text) {
  const set = (it) => it.replace(/^\[(!?)(.*)\]$/s, (_, not, members) => `[${not && "^"}${members.replace(/[\\^[\]]/g, "\\$&")}]`);
  const piece = (it) => (it === "?" ? "." : it.length > 2 && it[0] === "[" ? set(it) : literal(it));
  const stretches = [""];
  for (const it of text.match(/\[!?.[^\]]*\]|./gsu)) it === "*" ? stretches.push("") : (stretches[stretches.length - 1] += piece(it));
  // Each stretch between stars takes its first match, so many stars cannot make it slow.
  const between = stretches.slice(1, -1).map((it, at) => `(?=(?<s${at}>.*?${it}))\\k<s${at}>`);
  const end = stretches.length > 1 ? `.*${stretches.at(-1)}` : "";
  try {
    const pattern = new RegExp(`^${stretches[0]}${between.join("")}${end}$`, "su");
    return (name) => name === text || pattern.test(name);
  } catch {
    return (name) => name === text;
  }
}

// A row needs one of the patterns, and each other word: in its name, or at the start of a word of its finding.
function textFilter(text = "") {
  const words = text.split(/\s+/).filter(Boolean);
  const isPattern = (word) => /[*?[]/.test(word);
  const patterns = words.filter(isPattern).map(glob);
  const plain = words.filter((it) => !isPattern(it)).map((it) => [it.toLowerCase(), new RegExp(`(?<![a-z])${literal(it)}`, "i")]);
  return ({ of, finding }) => {
    const said = finding ? `${finding.headline} ${standingOf(finding)} ${spaced(finding.cause)} ${finding.cause}` : "";
    const hasWord = ([word, start]) => of.name.toLowerCase().includes(word) || start.test(said);
    return of.name === text.trim() || ((patterns.length === 0 || patterns.some((it) => it(of.name))) && plain.every(hasWord));
  };
}

function chosen(rows, allColumns) {
  const columns = allColumns.filter((it) => COLUMN_FILTERS.every(([key]) => !wanted[key] || it[key] === wanted[key]));
  const hasText = textFilter(wanted.text);
  const tests = [
    wanted.case && (({ of }) => of.name === wanted.case),
    wanted.kind && KINDS[wanted.kind]?.[1],
    wanted.standing && (({ finding }) => finding && standingOf(finding) === wanted.standing),
    wanted.cause && (({ finding }) => finding?.cause === wanted.cause),
    wanted.text && hasText,
    columns.length < allColumns.length && (({ of }) => columns.some((it) => of.cells.has(it.index))),
  ].filter(Boolean);
  return [rows.filter((row) => tests.every((test) => test(row))), columns];
}

// Gives the form, and the function that makes it show `wanted`.
function filterForm({ findings, matrix }, changed) {
  const oninput = ({ target }) => changed({ ...wanted, [target.name]: target.value });
  const choice = (name, label, values, words = (it) => it) => {
    const distinct = [...new Set(values)].filter((it) => it != null);
    const options = distinct.map((value) => el("option", { value }, words(value)));
    return distinct.length > 1 && el("select", { name, ariaLabel: label, onchange: oninput }, el("option", { value: "" }, label), options);
  };
  const byNumber = new Intl.Collator("en", { numeric: true }).compare;
  const label = "Filter by case, pattern or cause";
  const form = el(
    "form.filters",
    { role: "search", onsubmit: () => false },
    el("input", { type: "search", name: "text", oninput, placeholder: label, ariaLabel: label }),
    choice("kind", "All cases", Object.keys(KINDS), (it) => KINDS[it][0]),
    choice("standing", "New, known and waived", findings.map(standingOf), (it) => `Only ${it}`),
    choice("cause", "All causes", findings.map((it) => it.cause), spaced),
    COLUMN_FILTERS.map(([key, label]) => choice(key, label, matrix.columns.map((it) => it[key]).sort(byNumber))),
  );
  return [form, () => [...form.elements].forEach((it) => (it.value = wanted[it.name] ?? ""))];
}

// A filter must never make a run look better than it is.
function hiddenTrouble(rows, shown) {
  const active = FILTERS.filter((key) => wanted[key]);
  if (active.length === 0) return [];
  const failing = (some) => some.filter((it) => it.finding?.fails).length;
  const uncovered = (some) => new Set(some.map((it) => it.of).filter((it) => !it.is_covered)).size;
  const hidden = [
    [failing(rows) - failing(shown), "failing finding", ""],
    [uncovered(rows) - uncovered(shown), "case", " not covered"],
  ].filter(([many]) => many > 0);
  const told = hidden.map(([many, noun, rest]) => count(many, noun) + rest).join(" and ");
  return el(
    `p.${told ? "warning" : "muted"}`,
    `Filtered by ${active.map((key) => `${key} “${wanted[key]}”`).join(", ")}. `,
    told && `This hides ${told}. `,
    el("a", { href: "#filters" }, "Show everything"),
  );
}
