// Shows pushed notices while the console is closed. It handles no request and caches nothing.

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("push", (event) => {
  const { id, title, text, sessionId } = event.data.json();
  const data = `/#/chat/${encodeURIComponent(sessionId)}`;
  event.waitUntil(
    self.registration.showNotification(title, { body: text, tag: id, icon: "/static/icons/192.png", data }),
  );
});

async function openAt(address) {
  const [page] = await self.clients.matchAll({ type: "window" });
  return page ? (await page.focus()).navigate(address) : self.clients.openWindow(address);
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openAt(event.notification.data));
});
