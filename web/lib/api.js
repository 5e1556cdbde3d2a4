// Calls to the daemon. The browser adds the sign-in cookie.

export const ROOT = "/api/v1";
const RETRY_MS = 1500;

/** Fires "change" when `up` does, "back" when calls can work again, and "signed-out". */
export const connection = Object.assign(new EventTarget(), { up: true });

/** Status 0 means that the daemon could not be reached. */
class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function awaitReturn() {
  connection.up = false;
  connection.dispatchEvent(new Event("change"));
  while (!(await fetch(`${ROOT}/health`).catch(() => null))?.ok) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  connection.up = true;
  connection.dispatchEvent(new Event("change"));
  connection.dispatchEvent(new Event("back"));
}

async function call(method, path, body) {
  const raw = body === undefined || body instanceof FormData || body instanceof Blob;
  const content = raw ? { body } : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(ROOT + path, { method, ...content }).catch(() => null);
  const data = await response?.json().catch(() => null);
  if (response?.ok && data) return data;
  if (response && !data && response.status === 413) throw new ApiError(413, "That is too large for the proxy.");
  if (!data) {
    if (connection.up) awaitReturn();
    throw new ApiError(0, "Symbiote cannot be reached.");
  }
  if (response.status === 401 && path !== "/login") {
    connection.dispatchEvent(new Event("signed-out"));
    throw new ApiError(401, "You are signed out.");
  }
  throw new ApiError(response.status, data.error);
}

/** Each gives the answer's JSON, or throws an ApiError. */
export const api = {
  get: (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path),
  post: (path, body = {}) => call("POST", path, body),
  put: (path, body) => call("PUT", path, body),
  patch: (path, body) => call("PATCH", path, body),
  delete: (path) => call("DELETE", path),
};

/** A template tag that keeps each value to one part of a path: url`/tasks/${id}`. */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Not crypto.randomUUID, which plain HTTP on another host lacks. */
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
