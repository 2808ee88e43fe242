// Loads the chosen place's value and history.
import {address, newest} from './api.js';
import {$, element} from './dom.js';
import {Grid} from './grid.js';
import {HistoryChart} from './history.js';

const getSeries = newest(), chart = new HistoryChart();

// showPlace names the place to the cloud, unless it is secret. Then it loads every cell's history, and picks from that.
export async function showPlace(result, quantity, {id, bucket, time, role, secret}) {
  const period = {window: result.window, windows: $('depth').value};
  const series = secret
    ? seriesAt(secret, await getSeries(`${result.api}maps`, {...period, quantity: quantity.name, bucket}))
    : await getSeries(`${result.api}history`, {...period, id});
  const names = [role, series.site === 'whole area' ? 'Whole area' : series.site, quantity.name].filter(Boolean);
  $('history-title').replaceChildren(names[0] ?? 'History', ' ', element('small', {}, names.slice(1).join(' · ')));
  chart.show(series, quantity, time, result);
  $('values').href = address(`${result.api}values.csv`, secret ? {lat: secret.middle.lat, lon: secret.middle.lng, quantity: quantity.name} : {name: series.site, quantity: quantity.name});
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
