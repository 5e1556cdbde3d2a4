// A session's live events, taken up again after every drop.

import { connection, ROOT, url } from "../../lib/api.js";

const SILENCE_MS = 50_000; // The daemon pings every 20 seconds.
const PAUSE_MS = 400;
const TYPES = `draft ping inbound.accepted turn.started turn.ended context.attached model.replied tool.started
  tool.finished approval.asked approval.decided child.started summary history.cleared reply.queued reply.failed
  message.sent model.failed history.erased`.split(/\s+/);

const next = (target, name, signal) =>
  new Promise((resolve) => target.addEventListener(name, resolve, { once: true, signal }));

/** Until the stream breaks or falls silent, or the tab is hidden: a browser has six connections for all its tabs. */
function listen(address, take, signal) {
  return new Promise((resolve) => {
    const [source, ended] = [new EventSource(address), new AbortController()];
    let watchdog = setTimeout(end, SILENCE_MS);
    function end(cause) {
      clearTimeout(watchdog);
      source.close();
      ended.abort();
      resolve(cause === "history.erased");
    }
    for (const type of TYPES) {
      source.addEventListener(type, ({ data }) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(end, SILENCE_MS);
        // After forgetting, resuming reads the chat again.
        if (type === "history.erased") end(type);
        else take({ ...JSON.parse(data), type });
      });
    }
    source.addEventListener("error", end);
    signal.addEventListener("abort", end, { signal: ended.signal });
    document.addEventListener("visibilitychange", end, { signal: ended.signal });
  });
}

/** `resume` runs before each new attempt, and `place` gives the last event that was taken, with the journal's revision. */
export async function follow(id, { place, resume, take, signal }) {
  while (!signal.aborted) {
    const address = `${ROOT}${url`/sessions/${id}/events`}?html=true&${new URLSearchParams(place())}`;
    const erased = !document.hidden && (await listen(address, take, signal));
    if (!erased) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (document.hidden) await next(document, "visibilitychange", signal);
    while (!signal.aborted) {
      try {
        await resume();
        break;
      } catch (error) {
        if (error.status === 0 || error.status === 401) await next(connection, "back", signal);
        else if (error.status >= 429) await new Promise((resolve) => setTimeout(resolve, 5 * PAUSE_MS));
        else throw error;
      }
    }
  }
}
