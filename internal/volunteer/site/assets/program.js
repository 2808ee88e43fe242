// The user is Go, built as WebAssembly. This loads it, and lends it the browser's storage and WebSockets.

async function download(onProgress) {
  const response = await fetch('user.wasm.gz');
  if (!response.ok) throw new Error(`its server answered ${response.status}`);
  const total = response.headers.has('Content-Encoding') ? 0 : Number(response.headers.get('Content-Length'));
  const reader = response.body.getReader(), chunks = [];
  for (let loaded = 0, part; !(part = await reader.read()).done;) {
    chunks.push(part.value);
    onProgress(loaded += part.value.length, total);
  }
  // Some hosts have the browser unpack a .gz file, and some do not.
  const stream = new Blob(chunks).stream(), packed = chunks[0][0] === 0x1f;
  return new Response(packed ? stream.pipeThrough(new DecompressionStream('gzip')) : stream).arrayBuffer();
}

function dial(url) {
  const socket = new WebSocket(url.replace(/^http/, 'ws'));
  socket.binaryType = 'arraybuffer';
  const messages = new ReadableStream({
    start(queue) {
      socket.onmessage = event => queue.enqueue(new Uint8Array(event.data));
      socket.onclose = () => queue.close();
    },
  }).getReader();
  return {
    opened: new Promise(settle => {
      socket.addEventListener('open', () => settle(true));
      socket.addEventListener('close', () => settle(false));
    }),
    receive: async () => (await messages.read()).value,
    send: bytes => socket.readyState === WebSocket.OPEN && socket.send(bytes),
    close: () => socket.close(),
  };
}

const finished = request => new Promise((keep, fail) => {
  request.onsuccess = request.oncomplete = () => keep(request.result);
  request.onerror = request.onabort = event => fail(event.target.error);
});

// The database is opened for each use, since a phone's browser may close it while the page is in the background.
function storage(name) {
  async function transact(mode, use) {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => opening.result.createObjectStore('records');
    const database = await finished(opening);
    try {
      const transaction = database.transaction('records', mode, { durability: 'strict' });
      const requests = use(transaction.objectStore('records'));
      await finished(transaction);
      return requests.map(request => request.result);
    } finally {
      database.close();
    }
  }
  return {
    async load() {
      const [keys, values] = await transact('readonly', records => [records.getAllKeys(), records.getAll()]);
      return keys.map((key, i) => [key, values[i]]);
    },
    get: async key => (await transact('readonly', records => [records.get(key)]))[0],
    save: changes => transact('readwrite', records => changes.map(([key, value]) => value ? records.put(value, key) : records.delete(key))),
  };
}

export async function start(link, onProgress) {
  if (!isSecureContext) throw new Error('this page must be opened over https');
  if (!window.WebAssembly || !window.DecompressionStream || !navigator.locks) throw new Error('this browser is too old, or has WebAssembly turned off');
  const go = new Go();
  const { instance } = await WebAssembly.instantiate(await download(onProgress), go.importObject);
  const [folder, perform, interrupt] = await new Promise((keep, fail) => {
    window.soothsum = { link, dial, started: (...given) => keep(given), failed: reason => fail(new Error(reason)) };
    go.run(instance);
  });
  const records = storage(`soothsum-${folder}`);
  let waiting = 0, yields = false;
  // One request at a time has the records, among all of this browser's tabs. A refresh gives way to any other.
  async function ask(request, content = null) {
    if (yields) interrupt();
    waiting++;
    return navigator.locks.request(folder, () => new Promise((keep, fail) => {
      const skipped = --waiting > 0 && request.Action === 'refresh';
      yields = request.Action === 'refresh';
      perform(JSON.stringify(skipped ? {} : request), content, records, (view, error) => {
        yields = false;
        if (error) fail(new Error(error));
        else keep(JSON.parse(view));
      });
    }));
  }
  return { ask, read: records.get };
}
