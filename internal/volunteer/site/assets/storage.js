// The program's records, which all of a browser's tabs share.

const finished = request => new Promise((keep, fail) => {
  request.onsuccess = request.oncomplete = () => keep(request.result);
  request.onerror = request.onabort = event => fail(event.target.error ?? new Error('another tab has changed it meanwhile'));
});

// The key of a count of the saves. It is a number, so it is none of the program's keys.
const savesKey = 0;

// A save fails if another tab has saved since this one loaded. So a tab that wakes after losing its turn spoils nothing.
export function storage(name) {
  let saves = 0;
  // The database is opened for each use, since a phone's browser may close it while the page is in the background.
  async function transact(mode, use) {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => opening.result.createObjectStore('records');
    const database = await finished(opening);
    try {
      const transaction = database.transaction('records', mode, { durability: 'strict' });
      const requests = use(transaction.objectStore('records'));
      if (mode === 'readonly') transaction.commit(); // or a tab that is suspended now would hold up every save
      // After a commit, a large value can come later than the transaction's end.
      const [, ...results] = await Promise.all([transaction, ...requests].map(finished));
      return results;
    } finally {
      database.close();
    }
  }
  async function load() {
    const texts = IDBKeyRange.lowerBound('');
    const [count, keys, values] = await transact('readonly', records => [records.get(savesKey), records.getAllKeys(texts), records.getAll(texts)]);
    saves = count ?? 0;
    return keys.map((key, i) => [key, values[i]]);
  }
  async function save(changes) {
    await transact('readwrite', records => {
      records.get(savesKey).onsuccess = ({ target }) => {
        if ((target.result ?? 0) !== saves) return records.transaction.abort();
        records.put(saves + 1, savesKey);
        for (const [key, value] of changes) value ? records.put(value, key) : records.delete(key);
        records.transaction.commit();
      };
      return [];
    });
    saves++;
  }
  return { load, save, get: async key => (await transact('readonly', records => [records.get(key)]))[0] };
}

const answerWithin = 2000;

// turns gives a function that runs some work while no other tab runs any. A phone suspends a tab without ending its
// turn. So a tab that waits asks the holder whether it is awake, and takes the turn from one that does not answer.
// onWanted is called when another tab waits, and onLost when one has taken the turn.
export function turns(name, onWanted, onLost) {
  const tabs = new BroadcastChannel(name);
  let isHolder = false, isHolderAwake = false;
  tabs.onmessage = ({ data }) => {
    if (data === 'awake') isHolderAwake = true;
    if (data === 'awake' || !isHolder) return;
    setTimeout(() => tabs.postMessage('awake')); // a frozen tab may still get messages, but its timers stand still
    if (data === 'urgent') onWanted();
  };
  return async (work, isUrgent) => {
    let working;
    const hold = () => {
      isHolder = true;
      working = work().finally(() => isHolder = false);
      return working.catch(() => {});
    };
    for (let steal = false; !working; steal = !isHolderAwake) {
      isHolderAwake = false;
      tabs.postMessage(isUrgent ? 'urgent' : 'waiting');
      await navigator.locks.request(name, steal ? { steal } : { signal: AbortSignal.timeout(answerWithin) }, hold).catch(error => {
        if (working) onLost();
        else if (error.name !== 'TimeoutError' && error.name !== 'AbortError') throw error;
      });
    }
    return working;
  };
}
