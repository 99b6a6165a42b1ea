// The runs that are live, and the history.

function progress(label, value, max) {
  if (!max) return "–";
  return [el("progress", { max, value, ariaLabel: label }), `${number(value)} of ${number(max)}`];
}

function showLive(runs) {
  const rows = runs.map((run) => [
    run.waiting ? `waiting for ${run.waiting}` : run.experiments ? "explaining" : "running",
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
    return [[el(`b.${run.verdict}`, run.verdict), run.caveats], run.suite, run.findings, run.coverage, run.started, run.took, [runLink(run.id), " ", json]];
  });
  const none = byId("find").value ? "No run matches." : "No run has finished yet.";
  show("sealed", table(["Verdict", "Suite", "Findings", "Coverage", "Started (UTC)", "Took", "Run"], rows, none));
  // A button that is disabled outright would drop the focus.
  byId("newer").ariaDisabled = page === 0;
  byId("older").ariaDisabled = page + 1 >= pages;
}
