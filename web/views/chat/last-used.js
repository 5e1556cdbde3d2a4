// The chat that the Chat tab opens.

import { api, url } from "../../lib/api.js";

const KEY = "last-chat";

export const remember = (id, begun) => localStorage.setItem(KEY, JSON.stringify({ id, begun }));

/** The one last used in this browser, unless it has been deleted since. A guest has only one. */
export async function lastUsed(me) {
  const last = me.role === "owner" && JSON.parse(localStorage.getItem(KEY));
  if (!last || last.id === me.mainSession) return me.mainSession;
  const { session } = await api.get(url`/sessions/${last.id}/timeline`, { limit: 1 });
  return session || !last.begun ? last.id : me.mainSession;
}
