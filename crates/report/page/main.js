// Puts the page together from the run's data, and applies the filters.

const run = JSON.parse(document.getElementById("run").textContent);
run.findings.forEach((it, at) => (it.number = at + 1));
run.matrix.columns.forEach((it, at) => (it.index = at));
const cases = readCases(run.matrix, run.findings, run.gaps);
const rows = matrixRows(cases);

function tiles() {
  const { cells, endings } = run.matrix;
  const tally = (test) => cells.reduce((sum, [, , ending]) => sum + test(endings[ending].status), 0);
  const failing = run.findings.filter((it) => it.fails).length;
  const untested = tally((it) => UNTESTED.includes(it));
  const uncovered = cases.filter((it) => it.uncovered).length;
  const clean = cases.filter((it) => !it.uncovered && it.findings.length === 0).length;
  const causes = new Map();
  for (const it of run.findings.filter((it) => it.fails)) causes.set(it.cause, (causes.get(it.cause) ?? 0) + 1);
  const kinds = [...causes].sort((a, b) => b[1] - a[1]).map(([cause, findings]) => `${number(findings)} ${spaced(cause)}`);
  const accepted = run.findings.length - failing;
  const tile = (value, label, ...asides) =>
    el("div.tile", el("b", number(value)), el("span", label), asides.filter(Boolean).map((it) => el("small", it)));
  return el(
    "div.tiles",
    tile(failing, failing === 1 ? "finding to look at" : "findings to look at", kinds.join(", "), accepted > 0 && `besides ${number(accepted)} known or waived`),
    tile(clean, `of ${count(cases.length, "case")} clean`, uncovered > 0 && `${number(uncovered)} not fully covered`),
    tile(cells.length - untested, run.only_built ? "cells built, none run" : "cells tested"),
    tile(untested, "cells not tested", untested > 0 && `${number(tally((it) => it === "unsupported"))} of them cannot exist`),
  );
}

function choice(name, label, values, words = (it) => it) {
  const distinct = [...new Set(values)].filter((it) => it != null);
  const options = distinct.map((value) => el("option", { value }, words(value)));
  return distinct.length > 1 && el("select", { name, ariaLabel: label, onchange: show }, el("option", { value: "" }, label), options);
}

const KINDS = {
  "with findings": (row) => row.finding,
  "that fail the run": (row) => row.finding?.fails,
  "with untested cells": (row) => row.of.untested,
  "that are clean": (row) => !row.finding && !row.of.uncovered,
};
const COLUMN_FILTERS = [["capability", "All capabilities"], ["toolkit", "All toolkits"], ["flags", "All flags"], ["target", "All targets"]];
const byNumber = new Intl.Collator("en", { numeric: true }).compare;

const filters = el(
  "form.filters",
  { onsubmit: () => false },
  el("input", { type: "search", name: "text", oninput: show, placeholder: "Filter by case or cause", ariaLabel: "Filter by case or cause" }),
  choice("kind", "All cases", Object.keys(KINDS), (it) => `Cases ${it}`),
  choice("cause", "All causes", run.findings.map((it) => it.cause), spaced),
  COLUMN_FILTERS.map(([key, label]) => choice(key, label, run.matrix.columns.map((it) => it[key]).sort(byNumber))),
);
const [findingsBox, matrixBox, figuresBox] = [el("div"), el("div"), el("div")];

function chosen() {
  const wanted = Object.fromEntries(new FormData(filters));
  const words = wanted.text.toLowerCase().split(/\s+/);
  const columns = run.matrix.columns.filter((it) => COLUMN_FILTERS.every(([key]) => !wanted[key] || it[key] === wanted[key]));
  const visible = new Set(columns.map((it) => it.index));
  const isVisible = ({ of }) => visible.size === run.matrix.columns.length || [...of.cells.keys()].some((it) => visible.has(it));
  const matches = (row) => {
    const { of, finding } = row;
    row.text ??= [of.name, finding?.headline, finding?.badge, finding && spaced(finding.cause)].join(" ").toLowerCase();
    const fits = (!wanted.kind || KINDS[wanted.kind](row)) && (!wanted.cause || finding?.cause === wanted.cause);
    return fits && words.every((it) => row.text.includes(it)) && isVisible(row);
  };
  return [rows.filter(matches), columns];
}

function show() {
  const [some, columns] = chosen();
  fill(findingsBox, findingList(some.map((it) => it.finding).filter(Boolean)));
  fill(matrixBox, matrix(run.matrix, some, columns));
  // The row of a program's kernel is named `CASE: KERNEL`.
  const names = new Set(some.map((it) => it.of.name));
  const figures = run.figures.rows.filter(([name]) => names.has(name) || names.has(name.split(": ")[0]));
  fill(figuresBox, paged("Rows", figures, 15, (page) => el("div.card", table(run.figures.header, page))));
}

function openFinding(hash) {
  const finding = run.findings[/^#finding-(\d+)$/.exec(hash)?.[1] - 1];
  if (!finding) return;
  fill(findingsBox, findingList(chosen()[0].map((it) => it.finding).filter(Boolean), finding));
  document.getElementById(hash.slice(1))?.scrollIntoView();
}

function bullets(noun, items, show) {
  return paged(noun, items, 10, (some) => el("ul.card", some.map((it) => el("li", show(it)))));
}

function gapList(id, title, gaps) {
  const names = (all) => all.slice(0, 8).join(", ") + (all.length > 8 ? ` and ${number(all.length - 8)} more` : "");
  const extent = (gap) => [gap.cells > 0 && count(gap.cells, "cell"), names(gap.cases)].filter(Boolean).join(" of ");
  return gaps.length > 0 && section(id, title, bullets("Reasons", gaps, (it) => [prose(it.reason), el("small", extent(it))]));
}

function topic({ title, lead, lists, verbatim }, at) {
  const tone = { SAFE: "good", BLOCKED: "failing", UNDECIDED: "warning" }[lead?.match(/^\w+/)[0]] ?? "muted";
  const list = ([heading, lines]) => [
    el("dt", heading),
    el("dd", paged("Lines", lines, 5, (some) => some.map((it) => el("p", prose(it))))),
  ];
  const parts = [lead && el(`p.lead.${tone}`, prose(lead)), lists.length > 0 && el("dl", lists.map(list)), verbatim && el("pre", verbatim)];
  return section(`topic-${at}`, title, el("div.card.topic", parts));
}

fill(
  document.querySelector("main"),
  tiles(),
  run.limits && el("p.caveat", run.limits),
  run.topics.map(topic),
  filters,
  run.findings.length > 0 && section("findings", "Findings", findingsBox),
  gapList("gaps", "Not covered", run.gaps.filter((it) => it.blocks)),
  section("matrix", "Matrix", matrixBox),
  run.figures.rows.length > 0 && section("resources", "Resources", figuresBox),
  run.notes.length > 0 && section("notes", "Notes", bullets("Notes", run.notes, prose)),
  gapList("left-out", "Left out, which does not fail the run", run.gaps.filter((it) => !it.blocks)),
  section("about", "This run", el("dl.card", run.facts.map(([label, text]) => [el("dt", label), el("dd", text)]))),
);
show();
openFinding(location.hash);
addEventListener("hashchange", () => openFinding(location.hash));
// A link to the finding that the address already names changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && openFinding(location.hash));
performance.mark("shown");
