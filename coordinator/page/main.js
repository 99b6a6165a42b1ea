// Polls the coordinator. The search and the page of the history stand in the address, for Back.

const POLL_MS = 2000;
const PATIENCE_MS = 10000;
const { live: liveRun, overview } = document.querySelector("main").dataset;
const query = new URLSearchParams(location.search);
let page = Math.max(0, parseInt(query.get("page")) || 0);
let [asked, timer, edition, reading] = [0];

async function ask(path, signal) {
  const answer = await fetch(path, { signal });
  if (answer.ok) return answer.json();
  // The same address then gives the sign-in form, which says why.
  if (answer.headers.has("WWW-Authenticate")) location.reload();
  const isText = answer.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isText ? await answer.text() : `status ${answer.status}`);
}

// A suite's runs may take long to read, which must not hold up the rest.
function readSuites(wanted) {
  const failed = (error) => show("suites", el("p.card.differences", `The runs cannot be read: ${error.message}`));
  const read = (answer) => {
    showSuites(answer);
    edition = wanted;
  };
  if (edition !== wanted) reading ??= ask("/suites").then(read, failed).finally(() => (reading = null));
}

function search() {
  const wanted = Object.entries({ find: byId("find")?.value, page }).filter(([, value]) => value);
  return wanted.length ? `?${new URLSearchParams(wanted)}` : "";
}

function showOverview(state) {
  page = state.page;
  if (search() !== location.search) history.replaceState(history.state, "", `/${search()}${location.hash}`);
  readSuites(state.edition);
  showLive(state.live);
  showFleet(state);
  showHistory(state);
  show("version", state.version);
}

function showLiveRun({ live }) {
  const own = live.find((it) => it.id === liveRun);
  own ? showProgress(own) : location.reload();
}

async function poll() {
  clearTimeout(timer);
  const turn = ++asked;
  try {
    const state = await ask(`/state${search()}`, AbortSignal.timeout(PATIENCE_MS));
    if (turn !== asked) return;
    (liveRun ? showLiveRun : showOverview)(state);
    show(
      "alert",
      state.unstored > 0 && `Runs that could not be stored: ${state.unstored}. See the coordinator's log. `,
      state.unreadable > 0 && `Runs whose file cannot be read: ${state.unreadable}. "archsweep runs" names them. `,
      state.fleet.trouble && `The inventory cannot be read, so nobody is known to be missing: ${state.fleet.trouble}`,
    );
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

// The browser looks for the place before the page has its rows.
async function start() {
  history.scrollRestoration = "manual";
  await poll();
  await reading;
  if (history.state?.top != null) scrollTo(0, history.state.top);
  else byId(location.hash.slice(1))?.scrollIntoView();
  const remember = () => history.replaceState({ top: scrollY }, "");
  addEventListener("click", remember);
  addEventListener("scrollend", remember);
}

document.title = `${document.querySelector("h1").textContent.trim()} · archsweep`;
if (overview != null) {
  byId("find").value = query.get("find") ?? "";
  byId("find").oninput = () => turnTo(0);
  byId("newer").onclick = () => turnTo(page - 1);
  byId("older").onclick = () => turnTo(page + 1);
  start();
} else if (liveRun) {
  show("address", ` --coordinator ${location.origin}`);
  poll();
}
