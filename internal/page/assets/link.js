// A link holds the view in its fragment, which a browser sends to no server.
import {queryOf} from './api.js';
import {$, say} from './dom.js';

export function readLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  const whole = name => /^\d{1,9}$/.test(given.get(name)) ? Number(given.get(name)) : undefined;
  const oneOf = (name, options) => options.find(option => option === given.get(name));
  const map = given.get('map')?.split('/').map(parseFloat);
  const isSound = map?.length === 3 && map[0] >= 0 && Math.abs(map[1]) <= 90 && Math.abs(map[2]) <= 720;
  // A link that names no results is from before the task had a summary.
  const results = oneOf('results', ['summary', 'frequent']) ?? (given.has('window') || given.has('site') ? 'frequent' : undefined);
  // One that names a window and no bucket is of its first.
  const bucket = given.has('window') && !given.has('bucket') ? 0 : whole('bucket');
  return {
    choices: {
      results, window: history.state?.following ? '' : given.get('window') ?? '',
      quantity: given.get('quantity') ?? undefined, bucket, site: whole('site'),
    },
    table: {
      search: given.get('search') ?? '', order: oneOf('order', ['asc', 'desc']), all: oneOf('all', ['yes', 'no']), offset: whole('offset') ?? 0,
      sort: oneOf('sort', ['object', 'quantity', 'time', 'value', 'band', 'uncertainty', 'spread', 'observers', 'status']),
    },
    depth: oneOf('depth', ['72', '168']) ?? '24',
    map: isSound ? map : undefined,
  };
}

function addressOf({map, ...fields}) {
  const centre = map && `${map[0].toFixed(2)}/${map[1].toFixed(6)}/${map[2].toFixed(6)}`;
  const bucket = fields.bucket ?? (fields.window && 'last');
  const fragment = queryOf({...fields, bucket, map: centre}).replace(/%2F|%3A/g, decodeURIComponent);
  return `${location.origin}${location.pathname}${fragment && '#'}${fragment}`;
}

let pending;

// keepInAddress names the window of any view, so that a copy of the address opens on it. The browser's own history
// remembers that the visitor was following the latest, so a reload still does. With no view there is just the page.
export function keepInAddress(view, following, chosenResults) {
  if ($('shared-link').value !== addressOf(view)) $('shared').hidden = true; // that link is of another view
  const {results, window, ...choices} = view;
  const isPlain = following && addressOf(choices) === addressOf({});
  const address = addressOf(isPlain ? {results: chosenResults} : view), from = location.hash;
  // Browsers limit how often an address may change, and a held key would pass that.
  clearTimeout(pending);
  pending = setTimeout(() => from === location.hash && history.replaceState({following}, '', address), 150);
}

// share shows the link whatever else it does, since a page on plain http can neither share nor copy.
export async function share(view, leavesOutPlace) {
  const url = addressOf(view);
  const contents = leavesOutPlace ? 'It leaves out your cell, and where you are looking on the map.'
    : view.site === undefined && !view.map ? '' : 'It shows the place that you are looking at.';
  const tell = outcome => say('shared-note', `${outcome} ${contents}`.trim());
  $('shared').hidden = false;
  $('shared-link').value = url;
  $('shared-link').select();
  tell('Copy this link to send what you see.');
  try {
    if (navigator.share) return await navigator.share({title: document.title, url});
    await navigator.clipboard.writeText(url);
    tell('The link to what you see is copied.');
  } catch {
    // The visitor has cancelled, or can copy it by hand.
  }
}
