// Opens what a notification is about. It controls no page, and caches nothing.
addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(self.clients.openWindow(event.notification.data));
});
