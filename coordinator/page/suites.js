// For each suite: its last run, what changed with that, and the findings that stand.

const FINDINGS_AT_FIRST = 8;
const LINES_AT_FIRST = 6;

function standingRow({ case: name, text, standing, since, or_earlier, changed, last }, newest) {
  const link = runLink(last, prose(text), `#${new URLSearchParams({ case: name })}`);
  return [
    [link, last !== newest && el("small", "The last run did not test this in full.")],
    el(`span.chip.${standing === "fails" ? "differences" : "quiet"}`, standing === "fails" ? "failing" : standing),
    [`${since.started}${or_earlier ? " or earlier" : ""}`, el("small", runLink(since.id))],
    changed.map((it) => el("p", it)),
  ];
}

function suiteCard({ changes: { run, news, uncovered, standing }, unreadable }, redraw) {
  const lines = (title, all) => {
    const list = (some) => el("ul", some.map((it) => el("li", prose(it))));
    return all.length > 0 && [el("dt", title), el("dd", folded(`${title} ${run.suite}`, all, LINES_AT_FIRST, list, redraw))];
  };
  const findings = (some) => table(["Finding", "Status", "Found since (UTC)", "What changed in the fleet as it appeared"], some.map((it) => standingRow(it, run.id)));
  // A run of a part can pass while the suite still fails.
  const untested = standing.filter((it) => it.standing === "fails" && it.last !== run.id).length;
  const tone = untested > 0 && run.verdict === "consistent" ? "quiet" : run.verdict;
  return el(
    "section.card.suite",
    el("h3", `${run.suite}: `, el(`span.verdict.${tone}`, run.verdict), el("span.quiet", run.caveats)),
    untested > 0 && el("p.differences", `Still failing from earlier runs, and not tested in full by this one: ${count(untested, "finding")}.`),
    el("p", `Last run: ${run.findings}; ${run.coverage}. `, runLink(run.id, `Report of ${run.started} UTC`)),
    unreadable > 0 && el("p.differences", `${count(unreadable, "run")} of this suite cannot be read, so this may be wrong.`),
    el("dl", lines("Since the run before", news), lines("Not covered", uncovered)),
    standing.length > 0 && folded(`findings ${run.suite}`, standing, FINDINGS_AT_FIRST, findings, redraw),
  );
}

function showSuites(answer) {
  const { suites, left_out } = answer;
  show(
    "suites",
    suites.length === 0 && el("p.card.quiet", "No run has finished yet."),
    suites.map((it) => suiteCard(it, () => showSuites(answer))),
    left_out > 0 && el("p.quiet", `History also has ${count(left_out, "suite")} that ran longer ago.`),
  );
}
