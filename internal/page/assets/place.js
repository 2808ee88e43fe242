// Loads the chosen place's value and history.
import {address, newest} from './api.js';
import {$, element} from './dom.js';
import {Grid} from './grid.js';
import {HistoryChart} from './history.js';

const getSeries = newest(), getMaps = newest(), chart = new HistoryChart();
// turns counts the places asked for, so that a slow answer is not shown over a newer one.
let turns = 0;
// kept has the last maps that were asked for, since the next cell's history is in them too.
let kept = {};

// showPlace names the place to the cloud, unless it is secret. Then it loads every cell's history, and picks from that.
export async function showPlace(result, quantity, {id, bucket, time, role, secret}) {
  const turn = ++turns, period = {window: result.window, windows: $('depth').value};
  const show = series => {
    if (turn !== turns) return;
    const names = [role, series.site === 'whole area' ? 'Whole area' : series.site, quantity.name].filter(Boolean);
    $('history-title').replaceChildren(names[0] ?? 'History', ' ', element('small', {}, names.slice(1).join(' · ')));
    chart.show(series, quantity, time, result);
    const place = secret ? {lat: secret.middle.lat, lon: secret.middle.lng} : {name: series.site};
    $('values').href = address(`${result.api}values.csv`, {...place, quantity: quantity.name});
  };
  if (!secret) return show(await getSeries(`${result.api}history`, {...period, id}));
  // The maps can take seconds on a phone, and the one that is shown has the value already.
  show({site: secret.name, truths: [secret.truth], isLoading: true});
  show(seriesAt(secret, await loadMaps(result, {...period, quantity: quantity.name, bucket})));
}

function loadMaps(result, parameters) {
  const key = JSON.stringify(parameters);
  if (kept.result === result && kept.key === key) return kept.reply;
  const mine = kept = {result, key, reply: getMaps(`${result.api}maps`, parameters)};
  mine.reply.catch(() => { mine.key = undefined; });
  return mine.reply;
}

// seriesAt looks a place up in each window's own grid, as the cloud would.
function seriesAt({middle, name}, {maps, absent = 0, ...reach}) {
  const truths = [];
  for (const {map, quantity, buckets} of maps) {
    const grid = new Grid(map), site = grid.siteAt(middle);
    if (site === undefined) absent++;
    else truths.push(...buckets.map(({time, cells}) => ({time, ...truthAt(site, grid, cells, quantity)})));
  }
  return {...reach, absent, site: name, truths};
}

function truthAt(site, grid, cells, {labels, bands}) {
  const rows = new Map(cells.map(row => [row[0], row])), holder = grid.covering(site, cell => rows.has(cell));
  if (!rows.has(holder)) return {value: null};
  const [, value, uncertainty, spread, band, observers, status] = rows.get(holder);
  const size = grid.levels.length > 1 ? grid.sideOf(holder) : undefined;
  return {value: labels ? labels[value] : value, uncertainty, spread, band: bands?.[band]?.name, observers, status, size};
}
