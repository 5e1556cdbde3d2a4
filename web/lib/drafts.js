// What was typed or attached and not yet sent. Words are kept by the tab; files, which are too large for that, in a
// database under a key that only the tab has.

import { newId } from "./api.js";

const KEPT_MS = 7 * 86_400_000; // A tab that is closed cannot remove its files, so a later one does.
let database;

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function stored(work) {
  database ??= result(
    Object.assign(indexedDB.open("drafts"), {
      onupgradeneeded: ({ target }) => target.result.createObjectStore("files"),
    }),
  );
  return result(work((await database).transaction("files", "readwrite").objectStore("files")));
}

/** Gives `text`, `doubtful` and `files` as they were last saved, and `save`, which fails if the files are not kept. */
export async function openDraft(sessionId) {
  const name = `typed:${sessionId}`;
  let { key, text = "", doubtful } = JSON.parse(sessionStorage.getItem(name)) ?? {};
  let kept = (key && (await stored((store) => store.get(key)).catch(() => null))) || [];

  async function save({ files, ...words }) {
    const [old, same] = [key, files.length === kept.length && files.every((file, at) => file === kept[at])];
    if (!same) [key, kept] = [files.length ? [Date.now(), newId()] : undefined, files];
    try {
      sessionStorage.setItem(name, JSON.stringify({ ...words, key }));
    } catch {
      sessionStorage.removeItem(name); // Too long to store. It is still in the box.
    }
    if (same) return;
    const now = key;
    await stored((store) => {
      if (old) store.delete(old);
      if (now) store.put(files, now);
      return store.delete(IDBKeyRange.upperBound([Date.now() - KEPT_MS]));
    });
  }
  return { text, doubtful, files: kept, save };
}

/** For signing out: nothing that one person left unsent stays for the next. */
export async function clearDrafts() {
  sessionStorage.clear();
  await stored((store) => store.clear()).catch(() => {});
}
