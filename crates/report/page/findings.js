// The list of findings. The body of each is made when it is first opened.

const FINDINGS_ON_A_PAGE = 12;
const GROUP_COLOURS = 6;

// The classes and the text that stand for a group, here and in the matrix.
function mark(finding, at) {
  const { status, verdict } = finding.groups[at];
  const { unaffected } = finding.worded[at];
  const sign = status ? "!" : { right: "✓", wrong: "✗" }[verdict] ?? "";
  const look = status || verdict === "wrong" ? "bad" : unaffected || verdict === "right" ? "good" : `group${at % GROUP_COLOURS}`;
  return [look, letter(at) + sign];
}

const changedLine = (it) => el({ "-": "del", "+": "ins" }[it[0]] ?? "span", it);

// A message begins with archsweep's own sentence, unless it is a compiler's. The rest is quoted.
function message(text, status) {
  if (status === "build_failed") return el("pre.message", text.trimEnd());
  const [sentence, ...rest] = text.trimEnd().split("\n");
  const lines = rest.map((it) => (status ? el("span", it) : changedLine(it)));
  return [el("p.distance", prose(sentence)), rest.length > 0 && el("pre.lines", lines)];
}

function group(finding, at) {
  const { when, messages, differences, status } = finding.groups[at];
  const { cells, distances, accuracy } = finding.worded[at];
  const [look, text] = mark(finding, at);
  const measured = (it, at) => [el("p.distance", prose(distances[at].text)), !distances[at].is_printed && charts(it)];
  return el(
    "div.group",
    el(`span.mark.${look}`, text),
    el(
      "div",
      el("p", el("b", prose(when)), " ", el("span.quiet", `(${cells})`)),
      accuracy && el("p.quiet", accuracy),
      paged("Outputs", differences, 4, (some, first) => some.map((it, at) => measured(it, first + at))),
      paged("Messages", messages, 3, (some) => some.map((it) => message(it, status))),
    ),
  );
}

function codeDifference({ language, from, to, text }, open) {
  const title = `${language.toUpperCase()} of ${from} (−) and ${to} (+)`;
  const lines = scrolling("pre.lines", text.trimEnd().split("\n").map(changedLine));
  return el("details.code", { open: open || isPrinting }, el("summary", prose(title)), lines);
}

function reducedCode({ code, instructions, toolkits, capabilities, first_bad, first_fixed }) {
  return [
    el("h3", `Reduced to ${count(instructions, "instruction")}, besides loads and stores`),
    el("pre.message.reduced", code.trimEnd()),
    facts([
      ["Toolkits that have it", toolkits.join(", ")],
      ["On compute capability", capabilities.join(", ")],
      ["First bad in", first_bad],
      ["Fixed in", first_fixed],
    ]),
  ];
}

function findingBody(finding) {
  const { explanation, evidence, line, confounded, groups, steps, source, reduced } = finding;
  const remarks = [
    ["At", line && (explanation?.lines ?? [line]).map((it) => `\`${it.file}:${it.line}\``).join(", ")],
    ...finding.remarks,
    ["Caution", confounded.length && `This run cannot tell ${confounded.map(spaced).join(" and ")} apart: they change together.`],
    ["Ruled out", finding.cause === "unknown" && explanation?.ruled_out.map(spaced).join(", ")],
    ["Workaround", explanation?.workaround],
  ];
  const experiments = (some) => table(["Experiment", "Observed"], some.map((it) => [prose(it.experiment), prose(it.observed)]));
  const code = explanation?.code ?? [];
  return el(
    "div.body",
    facts(remarks.map(([label, text]) => [label, text && prose(text)])),
    reduced ? reducedCode(reduced) : source.map(sourceExcerpt),
    el("h3", "What was seen, by groups of cells that behave alike"),
    paged("Groups", groups, 8, (some, first) => some.map((_, at) => group(finding, first + at))),
    el("h3", "What to do"),
    el("ul.steps", steps.map(({ text, paste }) => el("li", prose(text), paste && pasteable(paste)))),
    evidence.length > 0 && [el("h3", "Experiments"), paged("Experiments", evidence, 30, experiments)],
    code.length > 0 && [el("h3", "Code"), code.map((it, at) => codeDifference(it, at === code.length - 1))],
  );
}

function causeOf(finding) {
  return el(`span.chip.${finding.fails ? "failing" : "muted"}`, finding.cause === "unknown" ? "cause unknown" : spaced(finding.cause));
}

function findingCard(finding, open) {
  const summary = finding.explanation?.summary;
  const card = el(
    "details.finding",
    { id: `finding-${finding.number}`, open },
    el(
      "summary",
      el("span.title", el("span.quiet", `${finding.number}. `), el("b.case", finding.case), ": ", prose(finding.headline)),
      el("span.chips", finding.badge && el("span.chip.standing", finding.badge), causeOf(finding)),
      summary && el("span.why", prose(summary)),
    ),
  );
  const complete = () => card.open && card.children.length === 1 && card.append(findingBody(finding));
  card.addEventListener("toggle", complete);
  complete();
  return card;
}

// `opened` is the one to turn to and open, if any.
function findingList(findings, opened) {
  if (findings.length === 0) return el("p.empty", "No finding matches the filters.");
  const page = Math.floor(Math.max(0, findings.indexOf(opened)) / FINDINGS_ON_A_PAGE);
  const cards = (some) => el("div.card", some.map((it) => findingCard(it, isPrinting || it === opened || findings.length === 1)));
  return paged("Findings", findings, FINDINGS_ON_A_PAGE, cards, page);
}
