// Calls to the daemon. The browser adds the sign-in cookie.

export const ROOT = "/api/v1";

/** Gives {ok, status, data}. Status 0 means that the daemon could not be reached. */
export async function api(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(ROOT + path, post);
    const data = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
    return { ok: response.ok, status: response.status, data };
  } catch {
    return { ok: false, status: 0, data: { error: "Symbiote cannot be reached." } };
  }
}

/** Not crypto.randomUUID, which plain HTTP on another host lacks. */
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
