"use strict";
// Everything from the coordinator enters the page through `append`, which keeps it as text.

const POLL_MS = 2000;
const PATIENCE_MS = 10000;
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const moment = (ms) => new Date(ms).toISOString().slice(0, 19).replace("T", " ");
let page = 0;
let asked = 0;
let timer;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What has not changed is left alone, so that a selection or the focus survives a poll.
function show(id, ...children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...fresh.childNodes);
}

function table(id, header, rows, whenEmpty) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const whole = element("table", {}, row("th", header), ...rows.map((cells) => row("td", cells)));
  show(id, rows.length ? whole : element("p", { className: "quiet" }, whenEmpty));
}

function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function progress(done, all) {
  if (!all) return "–";
  return element("span", {}, element("progress", { max: all, value: done }), `${number(done)} of ${number(all)}`);
}

function showRuns(state) {
  const live = state.live.map((run) => [
    run.id, run.suite, moment(run.started_ms),
    progress(run.builds_done, run.builds),
    progress(run.cells_done, run.cells),
    progress(run.experiments_done, run.experiments),
    run.waiting ? `waiting for ${run.waiting}` : run.experiments ? "explaining" : "running",
  ]);
  table("live", ["Run", "Suite", "Started (UTC)", "Builds", "Cells", "Experiments", "State"], live, "No run is live.");

  const sealed = state.sealed.map((run) => {
    const report = `/runs/${encodeURIComponent(run.id)}`;
    return [
      element("a", { href: report }, run.id), run.suite, moment(run.started_ms),
      duration(run.finished_ms - run.started_ms),
      element("b", { className: run.verdict }, run.verdict, run.stopped ? ` (${run.stopped})` : "",
        run.selection ? `; narrowed to ${run.selection}` : ""),
      number(run.findings), `${number(run.cells_ok)} of ${number(run.cells)}`,
      element("a", { href: `${report}/report.json`, download: `${run.id}.json` }, "JSON"),
    ];
  });
  const none = byId("find").value ? "No run matches." : "No run has finished yet.";
  table("history", ["Run", "Suite", "Started (UTC)", "Took", "Verdict", "Findings", "Cells ok", ""], sealed, none);
  page = state.page;
  byId("newer").disabled = page === 0;
  byId("older").disabled = page + 1 >= state.pages;
}

function showFleet({ agents, live }) {
  const devices = agents.flatMap((agent) => agent.devices);
  const classes = new Map();
  for (const { class: it } of devices) {
    const key = JSON.stringify([it.name, it.kind, it.compute_capability, it.driver]);
    classes.set(key, (classes.get(key) ?? 0) + 1);
  }
  const rows = [...classes].sort().map(([key, count]) => [...JSON.parse(key), number(count)]);
  table("classes", ["Model", "Kind", "Capability", "Driver", "Count"], rows, "No agent has a device.");

  const hosts = agents.toSorted((a, b) => a.host.localeCompare(b.host, "en", { numeric: true })).map((agent) => [
    agent.host,
    agent.devices.map((it) => `${it.class.name} · ${it.uuid}`).join("\n") || "none",
    agent.compilers.map(({ id }) => `${id.compiler} ${id.release}`).join(", ") || "none",
    number(agent.build_slots),
  ]);
  table("agents", ["Host", "Devices", "Compilers", "Build slots"], hosts, "No agent is connected.");

  const gpus = devices.filter((it) => it.class.kind === "gpu").length;
  const tiles = { Agents: agents.length, GPUs: gpus, "Reference devices": devices.length - gpus, "Live runs": live.length };
  show("tiles", ...Object.entries(tiles).map(([name, count]) => element("div", {}, element("b", {}, number(count)), name)));
}

async function poll() {
  clearTimeout(timer);
  const turn = ++asked;
  try {
    const query = new URLSearchParams({ find: byId("find").value, page });
    const answer = await fetch(`/state?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.status === 401 || answer.status === 403) return location.reload();
    if (!answer.ok) throw new Error(await answer.text());
    const state = await answer.json();
    if (turn !== asked) return;
    showRuns(state);
    showFleet(state);
    show("version", state.version);
    show("alert",
      state.unstored ? `Runs that could not be stored: ${state.unstored}. See the coordinator's log. ` : "",
      state.unreadable ? `Runs whose file cannot be read: ${state.unreadable}. "archsweep runs" names them.` : "");
    document.body.className = "";
  } catch (error) {
    if (turn !== asked) return;
    show("alert", `The coordinator does not answer, so this page is out of date: ${error.message}`);
    document.body.className = "stale";
  }
  timer = setTimeout(poll, POLL_MS);
}

function turnTo(wanted) {
  page = Math.max(0, wanted);
  poll();
}

byId("find").oninput = () => turnTo(0);
byId("newer").onclick = () => turnTo(page - 1);
byId("older").onclick = () => turnTo(page + 1);
poll();
