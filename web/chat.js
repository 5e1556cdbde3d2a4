// One chat: its history, its live events and the box to write in.

import { ROOT, api, newId } from "./api.js";

const SESSION = "web";
const RETRY_MS = 1500;
const [signIn, token, chat, log, composer, box, status] = [
  "sign-in", "token", "chat", "log", "composer", "message", "status",
].map((id) => document.getElementById(id));

let events, retry, draft, unsent;

function following(change) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

function bubble(kind, text) {
  const element = Object.assign(document.createElement("p"), { className: kind, dir: "auto", textContent: text });
  log.insertBefore(element, draft ?? null);
  return element;
}

function dropDraft() {
  draft?.remove();
  draft = undefined;
}

const handlers = {
  "inbound.accepted"({ message }) {
    bubble("user", message.text);
    status.textContent = "Thinking…";
  },
  delta({ text }) {
    draft ??= bubble("assistant", "");
    draft.textContent += text;
  },
  reset: dropDraft,
  "tool.started"({ tool }) {
    status.textContent = `Using ${tool}…`;
  },
  "reply.queued"({ text, outcome }) {
    dropDraft();
    if (text && outcome !== "silent") bubble(`assistant ${outcome}`, text);
    status.textContent = "";
  },
};

function disconnect() {
  events?.close();
  clearTimeout(retry);
}

function showSignedIn(signedIn) {
  const changed = (signedIn ? chat : signIn).hidden;
  chat.hidden = !signedIn;
  signIn.hidden = signedIn;
  if (changed) (signedIn ? box : token).focus();
}

function reconnect(cause) {
  disconnect();
  status.textContent = `${cause} Trying again…`;
  retry = setTimeout(connect, RETRY_MS);
}

async function connect() {
  const history = await api(`/sessions/${SESSION}/messages`);
  disconnect();
  status.textContent = "";
  if (history.status === 401) return showSignedIn(false);
  if (!history.ok && history.status !== 404) return reconnect(history.data.error);
  showSignedIn(true);
  dropDraft();
  log.replaceChildren();
  const { messages = [], seq = 0 } = history.data;
  following(() => messages.forEach(({ role, text }) => bubble(role, text)));
  events = new EventSource(`${ROOT}/sessions/${SESSION}/events?after=${seq}`);
  for (const [name, handle] of Object.entries(handlers)) {
    events.addEventListener(name, (event) => following(() => handle(JSON.parse(event.data))));
  }
  events.onerror = () => reconnect("The connection was lost.");
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = box.value;
  if (!text.trim()) return;
  // A second try keeps its id, so a message that did arrive is not answered twice.
  const messageId = unsent?.text === text ? unsent.messageId : newId();
  box.value = "";
  log.scrollTop = log.scrollHeight;
  const sent = await api("/chat", { text, sessionId: SESSION, messageId, wait: false });
  unsent = sent.status === 0 ? { text, messageId } : undefined;
  if (sent.ok) return;
  box.value = box.value ? `${text}\n${box.value}` : text;
  status.textContent = `Not sent. ${sent.data.error}`;
  if (sent.status === 401) showSignedIn(false);
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

signIn.addEventListener("submit", async (event) => {
  event.preventDefault();
  const answer = await api("/login", { token: token.value.trim() });
  token.value = "";
  if (answer.ok) connect();
  else status.textContent = answer.data.error;
});

connect();
