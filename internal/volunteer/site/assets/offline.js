// The service worker, which lets the page open with no signal. site.go puts `version` and `files` above this.
// It keeps each version whole, since the scripts of one must not meet the program of another.
const prefix = `soothsum ${registration.scope} `;
const current = prefix + version;

async function keepFiles() {
  const cache = await caches.open(current);
  await cache.addAll(files.map(name => new Request(name, { cache: 'no-cache' })));
  await skipWaiting();
}

async function dropOlderVersions() {
  const older = (await caches.keys()).filter(name => name.startsWith(prefix) && name !== current);
  await Promise.all(older.map(name => caches.delete(name)));
  await clients.claim();
}

async function answer(request) {
  const kept = await caches.match(request, { cacheName: current, ignoreSearch: true, ignoreVary: true });
  return kept ?? fetch(request);
}

addEventListener('install', event => event.waitUntil(keepFiles()));
addEventListener('activate', event => event.waitUntil(dropOlderVersions()));
addEventListener('fetch', event => event.respondWith(answer(event.request)));
