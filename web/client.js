// Symbiote from a page of your own site. It has no dependencies; docs/clients.md shows its use.

const AWAY = [502, 503, 504];
const SILENCE_MS = 60_000; // A quiet stream is pinged every 20 s.

/** `status` is the daemon's for a refusal, and `outcome` is set for a turn that failed. */
export class SymbioteError extends Error {
  constructor(message, details = {}) {
    super(message);
    Object.assign(this, { name: "SymbioteError", ...details });
  }
}

export class Client {
  #url;
  #renew;
  #token;
  #patience;

  /** `token` is a short-lived token, or a function that fetches a new one from your server. */
  constructor({ token, url = new URL("..", import.meta.url), patience = 60 }) {
    this.#url = String(url).replace(/\/$/, "");
    this.#patience = patience;
    if (typeof token === "function") this.#renew = token;
    else this.#token = token;
  }

  /** Resolves to the turn once the message is on the daemon's disk. */
  async start(text, { agent, session, messageId = newId() } = {}) {
    const body = JSON.stringify({ text, agent, sessionId: session, messageId, wait: false });
    const wait = this.#outage();
    for (;;) {
      try {
        const response = await this.#request("chat", { method: "POST", body, signal: AbortSignal.timeout(SILENCE_MS) });
        return this.resume((await response.json()).sessionId, messageId);
      } catch (error) {
        await wait(error);
      }
    }
  }

  async run(text, options) {
    return (await this.start(text, options)).answer();
  }

  /** The turn of an earlier message. Iterate over it for its events, or await its `answer()`. */
  resume(session, messageId) {
    const follow = () => this.#follow(session, messageId);
    const answer = async () => {
      for await (const event of follow()) if (event.type === "answer") return event;
    };
    return { session, messageId, answer, [Symbol.asyncIterator]: follow };
  }

  async *#follow(session, messageId) {
    const path = `sessions/${encodeURIComponent(session)}/turn?${new URLSearchParams({ messageId })}`;
    const shown = new Shown();
    let wait = this.#outage();
    for (;;) {
      const connection = new AbortController();
      try {
        const response = await this.#request(path, { signal: connection.signal });
        wait = this.#outage();
        shown.draft = "";
        for await (const [name, data] of serverSent(response, connection)) {
          yield* shown.take(name, data);
          if (name === "done") return;
        }
        throw new Error("the stream ended early");
      } catch (error) {
        await wait(error);
      } finally {
        connection.abort();
      }
    }
  }

  async #request(path, options) {
    const fresh = !this.#token && this.#renew;
    if (fresh) this.#token = await this.#renew();
    const headers = { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" };
    const response = await fetch(`${this.#url}/api/v1/${path}`, { ...options, headers, credentials: "omit" });
    const { status } = response;
    if (response.ok) return response;
    if (AWAY.includes(status)) throw new Error(`HTTP ${status}`);
    // Many expired tokens from one address look like guessing, which gets 429.
    if ([401, 429].includes(status) && this.#renew && !fresh) {
      this.#token = null;
      return this.#request(path, options);
    }
    const said = await response.json().catch(() => ({}));
    throw new SymbioteError(said.error ?? `HTTP ${status}`, { status });
  }

  #outage() {
    let pause = 50;
    let giveUp;
    return async (error) => {
      if (error instanceof SymbioteError) throw error;
      giveUp ??= performance.now() + this.#patience * 1000;
      if (performance.now() >= giveUp) {
        // A browser does not tell a script whether the network or CORS stopped it.
        const cause = `Symbiote at ${this.#url} is away, or webOrigins does not list ${globalThis.origin}`;
        throw new SymbioteError(`${cause}: ${error.message}`);
      }
      pause = Math.min(pause * 2, 1000);
      await new Promise((resolve) => setTimeout(resolve, pause));
    };
  }
}

/** Each connection tells the turn from its start. This passes on only what the caller has not had. */
class Shown {
  draft = "";
  #text = "";
  #calls = new Set();

  *take(name, data) {
    if (name === "delta") {
      this.draft += data.text;
      if (!this.#text.startsWith(this.draft)) yield* this.#become(this.draft);
    } else if (name === "reset") {
      this.draft = "";
      yield* this.#become("");
    } else if (name === "done") {
      if (["failed", "refused"].includes(data.outcome)) throw new SymbioteError(data.text, { outcome: data.outcome });
      yield* this.#become(this.draft || data.text);
      yield { type: "answer", ...data };
    } else if (!this.#calls.has(name + data.callId)) {
      this.#calls.add(name + data.callId);
      yield { type: name, ...data };
    }
  }

  *#become(text) {
    if (!text.startsWith(this.#text)) {
      this.#text = "";
      yield { type: "reset" };
    }
    const more = text.slice(this.#text.length);
    this.#text = text;
    if (more) yield { type: "delta", text: more };
  }
}

async function* serverSent(response, connection) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const silence = setTimeout(() => connection.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return;
    const blocks = (pending + value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const found = /^event: (\S+)\ndata: (.*)$/s.exec(block);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}

// Not randomUUID, which a page served over plain HTTP lacks.
function newId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
