// The runs that are live, and the history.

function progress(label, value, max) {
  if (!max) return "–";
  return [el("progress", { max, value, ariaLabel: label }), `${number(value)} of ${number(max)}`];
}

const liveState = (run) => (run.waiting ? `waiting for ${run.waiting}` : run.experiments ? "looking for causes" : "running");

// The page of one run.
function showProgress(run) {
  const part = (label, meaning, value, max) => [label, [max ? progress(label, value, max) : "none yet", el("small", meaning)]];
  const facts = [
    ["Suite", run.suite],
    ["State", [el(run.waiting ? "b.incomplete" : "b", liveState(run)), run.waiting && el("small", el("a", { href: "/#fleet" }, "See what is connected"))]],
    ["Started", `${moment(run.started_ms)} UTC`],
    part("Builds", "Each compiles a test with one toolkit and set of flags", run.builds_done, run.builds),
    part("Cells", "Each runs one build on one device", run.cells_done, run.cells),
    part("Experiments", "They come last, to find why results differ", run.experiments_done, run.experiments),
  ];
  show("progress", facts.map(([label, content]) => [el("dt", label), el("dd", content)]));
}

function showLive(runs) {
  const rows = runs.map((run) => [
    liveState(run),
    run.suite,
    progress("Builds", run.builds_done, run.builds),
    progress("Cells", run.cells_done, run.cells),
    progress("Experiments", run.experiments_done, run.experiments),
    moment(run.started_ms),
    runLink(run.id),
  ]);
  show("live", table(["State", "Suite", "Builds", "Cells", "Experiments", "Started (UTC)", "Run"], rows, "No run is live."));
}

function showHistory({ sealed, page, pages }) {
  const rows = sealed.map((run) => {
    const json = Object.assign(runLink(run.id, "JSON", "/report.json"), { download: `${run.id}.json` });
    return [[el(`b.verdict.${run.verdict}`, run.verdict), run.caveats], run.suite, run.findings, run.coverage, run.started, run.took, [runLink(run.id), " ", json]];
  });
  const none = byId("find").value ? "No run matches." : "No run has finished yet.";
  show("sealed", table(["Verdict", "Suite", "Findings", "Coverage", "Started (UTC)", "Took", "Run"], rows, none));
  // A button that is disabled outright would drop the focus.
  byId("newer").ariaDisabled = page === 0;
  byId("older").ariaDisabled = page + 1 >= pages;
}
