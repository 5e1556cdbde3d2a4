// The chat services, as the daemon describes them.

import { api } from "./api.js";

const titles = new Map([
  ["http", "Web and API"],
  ["room", "Rooms"],
]);
export const services = [];

export async function loadChannels() {
  const { channels } = await api.get("/channels");
  services.splice(0, services.length, ...channels);
  for (const { name, title } of channels) titles.set(name, title);
}

export const channelName = (name) => titles.get(name) ?? name;
