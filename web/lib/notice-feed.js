// The list of unread notices, as it changes. A browser has six connections for all its tabs, so one tab holds the
// stream and passes on what it hears.

import { api, connection, ROOT } from "./api.js";

const SILENCE_MS = 50_000; // The daemon pings every 20 seconds.
const RETRY_MS = 1000;
const POLL_MS = 3000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Until the stream breaks or falls silent. */
function listen(take, signal) {
  return new Promise((resolve) => {
    const source = new EventSource(`${ROOT}/notices/events`);
    let watchdog = setTimeout(end, SILENCE_MS);
    function end() {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", end);
      source.close();
      resolve();
    }
    source.addEventListener("ping", () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
    });
    source.addEventListener("notices", ({ data }) => take(JSON.parse(data).notices));
    source.addEventListener("error", end);
    signal.addEventListener("abort", end);
  });
}

export async function feed(take, signal) {
  const tabs = new BroadcastChannel("notices");
  let turn;

  // A failure reaches the frame, which says that the daemon is away or that the sign-in has ended.
  const load = () =>
    api.get("/notices").then(
      ({ notices }) => signal.aborted || take(notices),
      () => {},
    );

  function share(notices) {
    tabs.postMessage("changed");
    take(notices);
  }

  async function lead(until) {
    while (!until.aborted) {
      if (connection.up) await listen(share, until);
      await pause(RETRY_MS);
      if (until.aborted || !connection.up) continue;
      tabs.postMessage("changed");
      await load();
    }
  }

  /** A tab that comes into view takes the stream over, since a phone puts the others to sleep. */
  function queue(steal) {
    turn?.abort();
    const mine = new AbortController();
    turn = mine;
    const options = steal ? { steal } : { signal: mine.signal };
    navigator.locks.request("notices", options, () => lead(mine.signal)).catch(() => mine.signal.aborted || queue());
  }

  signal.addEventListener("abort", () => {
    turn?.abort();
    tabs.close();
  });
  if (navigator.locks) {
    tabs.addEventListener("message", load);
    document.addEventListener("visibilitychange", () => document.hidden || queue(true), { signal });
    if (document.hidden) load();
    return queue(!document.hidden);
  }
  // Over plain HTTP there are no locks, so each tab asks now and then, and holds no connection.
  while (!signal.aborted) {
    if (connection.up) await load();
    await pause(POLL_MS);
  }
}
