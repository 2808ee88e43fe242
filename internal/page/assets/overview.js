// What the page says of a result as a whole: what it covers, what to beware of, and its downloads.
import {address} from './api.js';
import {$, notify, say} from './dom.js';
import {count, metres, period, plural, sentence} from './format.js';
import {fill} from './progress.js';

let shown;

// One cell with no streets under it would be a plain rectangle.
export const isMapped = ({map, streets}) => Boolean(map && (map.cell || streets));

export function showOverview(result) {
  const {map, objects, withheld, timezone} = shown = result;
  say('about', [
    result.isSummary && `Summary for ${period(result.window, result.end)}`,
    map ? cellsOf(map) : plural(objects, 'object'),
    !withheld && `from ${plural(result.users, 'user')}`,
    timezone && `times in ${timezone}`,
  ].filter(Boolean).join(' · '));
  showCoverage(result);
  notify('caveat', caveat(result));
  showDownloads();
  $('geojson').hidden = !map;
  $('omit-choice').hidden = !map?.cell;
  $('map-card').hidden = !isMapped(result);
  $('history-card').hidden = $('values').hidden = !map && !result.recurs && result.buckets === 1;
  $('table-card').hidden = objects === 1 && !$('history-card').hidden;
  $('result').classList.toggle('mapped', isMapped(result));
  $('notes').hidden = $('result').hidden = false;
  $('empty').hidden = true;
}

export function showNoResult(status, stock, isSummary) {
  notify('empty', emptiness(status, stock, isSummary));
  for (const id of ['result', 'notes', 'caveat', 'problem']) $(id).hidden = true;
  say('published', '–');
  say('published-of', '');
  say('published-note', 'No result yet');
  fill('published-bar', 0, 0);
}

export function showNoise({epsilon, delta}) {
  notify('noise', epsilon && `Noise is added on purpose, for differential privacy (epsilon ${epsilon}${delta ? `, delta ${delta}` : ''}). `
    + 'Values and counts of observers are therefore inexact, and objects with few observers are withheld.');
}

function cellsOf({cell, columns, rows, levels}) {
  if (!cell) return 'The whole area as one cell';
  const pooled = levels.length > 1 ? `, pooled up to ${metres(cell * 2 ** (levels.length - 1))}` : '';
  return `${plural(columns * rows, 'cell')} of ${metres(cell)}${pooled}`;
}

// On a pooled map, a place counts once, whichever size of cell gives it a value.
function showCoverage({places, covered, withheld, converged}) {
  say('published', count(covered));
  say('published-of', `of ${count(places)}`);
  const settled = withheld ? '' : converged ? ' · converged' : ' · unconverged';
  say('published-note', `${covered < places ? count(places - covered) : 'None'} withheld${settled}`);
  fill('published-bar', covered, places);
}

function emptiness({failure, stage}, {unreadable}, isSummary) {
  if (unreadable) return sentence(unreadable);
  if (isSummary) return 'The first summary will appear here when its period ends. This page updates by itself.';
  if (failure) return 'There are no results to show.';
  return `The results will appear here when the ${stage === 'waiting' ? 'first ' : ''}run ends. This page updates by itself.`;
}

function caveat({withheld, converged, published, users, stayed, rounds, epsilon, min_observers, window, end}) {
  if (withheld) return sentence(`There is no result${window ? ` for ${period(window, end)}` : ''}: ${withheld}`);
  if (!published) return `Every value is withheld: no object had ${epsilon ? 'enough observers to stand out from the noise' : plural(min_observers, 'observer')}.`;
  if (converged) return '';
  const reason = stayed < users ? `ended early, because ${count(users - stayed)} of its ${plural(users, 'user')} dropped out` : `used up its ${plural(rounds, 'round')}`;
  return `The run ${reason}. These are its last estimates, which had not settled.`;
}

function showDownloads() {
  const empty = shown.map && $('omit-empty').checked ? 'omit' : '';
  for (const format of ['csv', 'json', 'geojson']) $(format).href = address(`${shown.api}truths.${format}`, {window: shown.window, empty});
}

$('omit-empty').addEventListener('change', showDownloads);
