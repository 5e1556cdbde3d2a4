// Who may talk to the agent, and what it may do without asking.

import { api } from "../lib/api.js";
import { heading } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { held, permitted } from "./people/approvals.js";
import { admitted, asking } from "./people/guests.js";
import { issued } from "./people/tokens.js";

async function load() {
  const answers = await Promise.all(["/people", "/tokens", "/approvals", "/permits"].map((path) => api.get(path)));
  return Object.assign({}, ...answers);
}

const draw = ({ approvals, requests, guests, tokens, permits }, refresh) => [
  approvals.length > 0 && held(approvals, refresh),
  requests.length > 0 && asking(requests, refresh),
  admitted(guests, refresh),
  issued(tokens, refresh),
  permitted(permits, refresh),
];

export default async function (root, { signal }) {
  root.append(heading("People"), (await live(signal, 3, load, draw)).element);
}
