// The first run; afterwards what the daemon is connected to, and every setting.

import { api, connection } from "../lib/api.js";
import { button, heading, tabs } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { allSettings } from "./settings/all.js";
import { connections } from "./settings/connections.js";
import { welcome } from "./settings/welcome.js";

// A phone's tab bar has no room for these.
const frameButton = (name, label, event) =>
  button([icon(name), label], () => connection.dispatchEvent(new Event(event)), { class: "phone-only" });
const signOut = () => frameButton("leave", "Sign out", "sign-out");

export default async function (root, { me, signal, path }) {
  const [{ needed, canChoose, types }, schema] = await Promise.all([api.get("/setup"), api.get("/settings/schema")]);
  const all = path[0] === "all";
  me.needsSetup = needed;
  if (needed && canChoose && !all) return root.append(welcome(types, me, signal, signOut()));
  root.append(
    heading("Settings", frameButton("bell", "Notifications", "notifications"), signOut()),
    tabs("settings", { "": "Connections", all: "All settings" }, all ? "all" : ""),
  );
  if (all) await allSettings(root, schema, signal, path[1]);
  else root.append(await connections(schema, me, signal));
}
