// The inventory, with who is missing first, and the agents that are connected.

const ROWS_AT_FIRST = 12;
const STATES = {
  missing: ["Missing", "differences"],
  unusable: ["Cannot be used", "differences"],
  set_aside: ["Set aside", "incomplete"],
  connected: ["Connected", "consistent"],
  in_slurm: ["Between Slurm jobs", "quiet"],
};

function memberRow({ state, host, pool, device, seen_ms, tested_ms, set_aside_ms, back_ms, why }) {
  const [word, tone] = STATES[state];
  const aside = back_ms ? `until ${moment(back_ms)}` : set_aside_ms && `was set aside ${moment(set_aside_ms)}`;
  const isAway = state === "missing" || state === "in_slurm";
  const model = device && `${device.name} (${device.capability}, ${device.kind === "gpu" ? `driver ${device.driver}` : "reference"})`;
  return [
    [el(`b.${tone}`, word), aside && el("small", aside)],
    host,
    pool ?? "–",
    device ? [model, el("small", device.uuid)] : why ?? "An agent with no GPU",
    !isAway ? "now" : seen_ms ? moment(seen_ms) : "unknown",
    tested_ms ? moment(tested_ms) : device?.is_listed ? "never" : "–",
  ];
}

function showFleet(state) {
  const { members, agents } = state.fleet;
  const redraw = () => showFleet(state);
  const memberTable = (some) =>
    table(["State", "Host", "Pool", "Device", "Last seen (UTC)", "Last tested (UTC)"], some.map(memberRow), "No device has connected.");
  show("members", folded("members", members, ROWS_AT_FIRST, memberTable, redraw));

  const hosts = agents.toSorted((a, b) => a.host.localeCompare(b.host, "en", { numeric: true }));
  const agentRow = (it) => [it.host, number(it.devices), it.compilers.join(", ") || "none", number(it.build_slots)];
  const agentTable = (some) => table(["Host", "Devices", "Compilers", "Build slots"], some.map(agentRow), "No agent is connected.");
  show("agents", folded("agents", hosts, ROWS_AT_FIRST, agentTable, redraw));

  const tally = (...states) => members.filter((it) => states.includes(it.state)).length;
  const tile = (place, value, [one, many], meaning, tone) =>
    el("a.card", { href: `#${place}` }, el(value === 0 || !tone ? "b" : `b.${tone}`, number(value)), " ", value === 1 ? one : many, el("small", meaning));
  show(
    "tiles",
    tile("fleet", state.fleet.trouble ? "?" : tally("missing"), ["GPU or host is missing", "GPUs or hosts are missing"], "Seen before, and not connected now", "differences"),
    tile("fleet", tally("set_aside", "unusable"), ["GPU is out of use", "GPUs are out of use"], "Set aside after faults, or unusable", "incomplete"),
    tile("fleet", tally("connected"), ["device is ready", "devices are ready"], "GPUs, and CPUs that stand in for one"),
    tile("connected", agents.length, ["agent is connected", "agents are connected"], "They build and run the tests"),
    tile("running", state.live.length, ["run is in progress", "runs are in progress"], "Started, and with no verdict yet"),
  );
}
