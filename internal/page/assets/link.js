// The page's address holds the view, in its fragment, which a browser sends to no server.

export function readLink() {
  const given = new URLSearchParams(location.hash.slice(1)), whole = name => /^\d{1,9}$/.test(given.get(name)) ? Number(given.get(name)) : undefined;
  const view = given.get('map')?.split('/').map(parseFloat), sound = view?.length === 3 && view[0] >= 0 && Math.abs(view[1]) <= 90 && Math.abs(view[2]) <= 720;
  return {
    window: given.get('window') ?? '', quantity: given.get('quantity') ?? undefined, bucket: whole('bucket') ?? 0, site: whole('site'),
    search: given.get('search') ?? '', view: sound ? view : undefined,
  };
}

let pending;

// Browsers limit how often an address may change, and a held key would pass that.
export function writeLink({view, ...fields}) {
  const map = view && `${view[0].toFixed(2)}/${view[1].toFixed(6)}/${view[2].toFixed(6)}`;
  const text = String(new URLSearchParams(Object.entries({...fields, map}).filter(([, value]) => (value ?? '') !== '')));
  const from = location.hash;
  clearTimeout(pending);
  pending = setTimeout(() => from === location.hash && history.replaceState(null, '', text ? `#${text.replace(/%2F|%3A/g, decodeURIComponent)}` : location.pathname), 150);
}
