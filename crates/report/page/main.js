// Puts the page together from the run's data, and follows the address.

const CELLS_HINT = "A cell that is ok gave a result. The findings say whether that is right.";

const run = JSON.parse(document.getElementById("run").textContent);
run.findings.forEach((it, at) => (it.number = at + 1));
run.matrix.columns.forEach((it, at) => (it.index = at));
const rows = matrixRows(readCases(run.matrix, run.findings));
const [hiddenBox, filtered] = [el("div.status", { role: "status" }), el("div")];

const [form, showFilters] = filterForm(run, (filters) => {
  wanted = filters;
  show();
  history.replaceState(null, "", address());
});

// All that the filters apply to. `opened` is a finding to turn to.
function show(opened) {
  const [some, columns] = chosen(rows, run.matrix.columns);
  const cases = new Set(some.map((it) => it.of.name));
  const isShown = (name) => name == null || cases.has(name);
  const findings = some.map((it) => it.finding).filter(Boolean).sort((a, b) => a.number - b.number);
  // The row of a program's kernel is named `CASE: KERNEL`.
  const figures = run.figures.rows.filter(([name]) => cases.has(name) || cases.has(name.split(": ")[0]));
  const notes = run.notes.filter(([name]) => isShown(name));
  fill(hiddenBox, hiddenTrouble(rows, some));
  fill(
    filtered,
    applicationSection(run.applications.filter((it) => isShown(it.case)), run.matrix),
    run.findings.length > 0 && section("findings", "Findings", findingList(findings, opened)),
    gapList("gaps", "Not covered", run.gaps.filter((it) => it.blocks), isShown),
    run.upgrades.map((it, at) => upgradeDetail(it, at, isShown)),
    run.topics.map(topic),
    section("matrix", "Matrix", el("p.hint", MATRIX_HINT), matrix(run.matrix, some, columns)),
    figures.length > 0 && section("resources", "Resources", paged("Rows", figures, 15, (page) => el("div.card", table(run.figures.header, page)))),
    notes.length > 0 && section("notes", "Notes", bullets("Notes", notes, ([, text]) => prose(text))),
    gapList("left-out", "Left out, which does not fail the run", run.gaps.filter((it) => !it.blocks), isShown),
  );
}

function follow() {
  const [filters, place] = readAddress();
  wanted = filters;
  showFilters();
  show(run.findings[/^finding-(\d+)$/.exec(place)?.[1] - 1]);
  const target = document.getElementById(place);
  if (!target) return;
  // The link that was followed may be gone, and the keyboard goes on from here.
  const focused = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
  focused.focus({ preventScroll: true });
  target.scrollIntoView();
}

function setPrinting(isOn) {
  isPrinting = isOn;
  document.querySelector(".glossary").open = isOn;
  show();
}

fill(
  document.querySelector("main"),
  firstScreen(run),
  el("div", { id: "filters" }, form, hiddenBox),
  filtered,
  section("about", "This run", facts(run.extent.map(([label, text]) => [label, [text, label === "cells" && el("small", CELLS_HINT)]]), "dl.card")),
);
follow();
addEventListener("hashchange", follow);
// A link to what the address already names changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && follow());
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
performance.mark("shown");
