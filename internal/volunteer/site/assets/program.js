// The user is Go, built as WebAssembly. This loads it, and lends it the browser's storage and WebSockets.
import { storage, turns } from './storage.js';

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
  let queue = Promise.resolve(), waiting = 0, isRefreshing = false;
  // A refresh can wait long for a signal, so it gives way to any other request, from this tab or another.
  const giveWay = () => isRefreshing && interrupt();
  const inTurn = turns(folder, giveWay, interrupt);
  const run = (request, content) => new Promise((keep, fail) => {
    const isSkipped = request.Action === 'refresh' && waiting > 1;
    isRefreshing = request.Action === 'refresh';
    perform(JSON.stringify(isSkipped ? {} : request), content, records, (view, error) => {
      isRefreshing = false;
      if (error) fail(new Error(error));
      else keep(JSON.parse(view));
    });
  });
  function ask(request, content = null) {
    giveWay();
    waiting++;
    const answer = queue.then(() => inTurn(() => run(request, content), request.Action !== 'refresh'));
    queue = answer.catch(() => {}).then(() => waiting--);
    return answer;
  }
  return { ask, read: records.get, folder };
}
