// Hides the page once its reader is signed out, and keeps the browser's cache from showing it again.
{
  const EVERY_MS = 2000;
  const root = document.documentElement;

  const hide = () => (root.style.visibility = "hidden");
  // The same address then gives the sign-in form, which says why.
  const leave = () => {
    hide();
    location.reload();
  };

  // `null` if the coordinator does not answer.
  const isSignedIn = () =>
    fetch("/session", { signal: AbortSignal.timeout(5 * EVERY_MS) }).then(
      (answer) => (answer.headers.has("WWW-Authenticate") ? false : answer.ok || null),
      () => null,
    );

  const check = async () => (await isSignedIn()) === false && leave();
  const watch = () => setTimeout(() => check().then(watch), EVERY_MS);
  watch();
  // The timers of a tab that is out of sight are slowed.
  document.addEventListener("visibilitychange", () => document.hidden || check());

  addEventListener("pagehide", hide);
  addEventListener("pageshow", async ({ persisted }) => {
    if (persisted && !(await isSignedIn())) return leave();
    root.style.visibility = "";
  });
}
