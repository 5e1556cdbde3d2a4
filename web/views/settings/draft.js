// Settings under edit: a copy to change, and the JSON merge patch that leads to it.

import { api } from "../../lib/api.js";

export const isObject = (value) => value?.constructor === Object;
export const isEmpty = (value) => !Object.keys(value ?? {}).length;
export const own = (holder, key) => (holder && Object.hasOwn(holder, key) ? holder[key] : undefined);

function difference(before, after) {
  if (!isObject(before) || !isObject(after)) return after ?? null;
  const keys = Object.keys({ ...before, ...after });
  const changed = keys.filter((key) => JSON.stringify(own(before, key)) !== JSON.stringify(own(after, key)));
  const changes = changed.map((key) => [key, difference(own(before, key), own(after, key))]);
  // Two objects may differ only in the order of their keys.
  return Object.fromEntries(
    changes.filter(([key, change]) => !(isObject(own(before, key)) && isObject(change) && isEmpty(change))),
  );
}

function patched(before, patch) {
  if (!isObject(patch)) return patch;
  const base = isObject(before) ? before : {};
  const changes = Object.entries(patch).map(([key, value]) => [key, patched(own(base, key), value)]);
  return Object.fromEntries(Object.entries({ ...base, ...Object.fromEntries(changes) }).filter(([, v]) => v !== null));
}

/** One place in a draft. `key` is its path as the daemon's errors write it, and setting undefined removes it. */
export function child(parent, name) {
  const listed = typeof name === "number";
  const set = (value) => {
    if (listed) return parent.set(parent.get().toSpliced(name, 1, ...(value === undefined ? [] : [value])));
    const entries = Object.entries({ ...parent.get(), [name]: value });
    parent.set(Object.fromEntries(entries.filter(([, each]) => each !== undefined)));
  };
  const key = listed ? `${parent.key}[${name}]` : [parent.key, name].filter(Boolean).join(".");
  return { key, saved: own(parent.saved, name), get: () => own(parent.get(), name) ?? undefined, set };
}

/** The place at the top of a draft. `patch` holds edits to begin with. */
export function draftOf(saved, patch = {}, changed = () => {}) {
  let now = patched(saved, patch);
  const set = (value) => {
    now = value;
    changed();
  };
  return { key: "", saved, get: () => now, set, patch: () => difference(saved, now) };
}

/** Gives the new settings, and what the owner should be told about them, if anything. */
export async function save(patch) {
  const { settings, restartNeeded, notes } = await api.patch("/settings", patch);
  const restart = restartNeeded.length ? [`Restart Symbiote to apply ${restartNeeded.join(", ")}.`] : [];
  return { settings, remarks: [...restart, ...notes] };
}
