// Who may talk to the agent, and what it may do without asking.

import { api } from "../lib/api.js";
import { heading } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { held, permitted } from "./people/approvals.js";
import { admitted, asking } from "./people/guests.js";
import { invited, issued } from "./people/tokens.js";

async function load() {
  const answers = await Promise.all(["/people", "/tokens", "/approvals", "/permits"].map((path) => api.get(path)));
  return Object.assign({}, ...answers);
}

const draw = ({ approvals, requests, guests, tokens, permits }, me, refresh) => [
  approvals.length > 0 && held(approvals, refresh),
  requests.length > 0 && asking(requests, refresh),
  invited(tokens, me, refresh),
  admitted(guests, refresh),
  issued(tokens, me, refresh),
  permitted(permits, refresh),
];

export default async function (root, { me, signal }) {
  root.append(heading("People"), (await live(signal, 3, load, (data, refresh) => draw(data, me, refresh))).element);
}
