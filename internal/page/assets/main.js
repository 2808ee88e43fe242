// Follows the cloud, and keeps the parts of the page on one window, quantity, bucket and site.
import {Refusal, address, get, newest} from './api.js';
import {$, element, enable, notify, onPress, say} from './dom.js';
import {count, metres, moment, plural, sentence} from './format.js';
import {HistoryChart} from './history.js';
import {readLink, writeLink} from './link.js';
import {CellMap} from './map.js';
import {fill, showProgress} from './progress.js';
import {TruthTable} from './table.js';

const pollEvery = 1000, pollPatience = 8000;

// window is empty to follow the latest. The quantity goes by name, since windows may differ in theirs.
const chosen = {window: '', quantity: undefined, bucket: 0, site: undefined};
let status, result;
// suggested is the site that is shown until the visitor chooses one.
let suggested = 0;
// shown tells which windows there were when the result was last loaded.
let shown;
// linked says that the choices have just come from the address, and so are not of the window that is shown.
let linked;

const getResult = newest(), getCells = newest(), getSeries = newest(), getTime = newest();
const map = new CellMap(site => attempt(() => showSite(site)), share);
const table = new TruthTable(id => attempt(() => showObject(id)), attempt);
const chart = new HistoryChart();

const quantity = () => result.quantities.find(({name}) => name === chosen.quantity) ?? result.quantities[0];
const objectAt = site => quantity().first + chosen.bucket * quantity().sites + site;

function share() {
  writeLink({...chosen, bucket: chosen.bucket || '', search: $('search').value, view: map.view});
}

function openLink() {
  const {search, view, ...choices} = readLink();
  Object.assign(chosen, choices);
  linked = true;
  [$('search').value, map.view, shown] = [search, view, undefined];
}

// A link may name a window that the cloud no longer has.
async function showChosenWindow() {
  try {
    await showWindow(chosen.window);
  } catch (error) {
    if (error instanceof Refusal && chosen.window) await showWindow('');
    throw error;
  }
}

async function attempt(load) {
  try {
    await load();
    notify('problem', '');
  } catch (error) {
    if (error.name === 'AbortError') return;
    notify('problem', error instanceof Refusal ? sentence(error.message) : 'That could not be loaded. Trying again.');
    if (!(error instanceof Refusal)) shown = undefined;
  }
}

async function poll() {
  try {
    if (!document.hidden) follow(await get('status', {}, AbortSignal.timeout(pollPatience)));
  } catch {
    if ($('offline').hidden) notify('offline', `The cloud has not answered since ${new Date().toLocaleTimeString()}. What is shown may be out of date. Trying again.`);
    document.body.classList.add('offline');
    shown = undefined;
  }
  setTimeout(poll, pollEvery);
}

function follow(latest) {
  status = latest;
  notify('offline', '');
  document.body.classList.remove('offline');
  document.title = `${status.task} · Soothsum`;
  say('task', status.task || 'Soothsum');
  if (!status.windows) result = undefined;
  showOtherPage();
  showCards();
  notify('empty', !status.windows && emptiness(status));
  if (!status.windows) {
    for (const id of ['choices', 'result', 'downloads', 'caveat', 'problem']) $(id).hidden = true;
    for (const [id, text] of [['published', '–'], ['published-of', ''], ['published-note', 'No result yet']]) say(id, text);
    fill('published-bar', 0, 0);
  }
  const windows = `${status.windows} ${status.latest}`;
  if (shown !== windows && status.windows) attempt(showChosenWindow);
  shown = windows;
}

function showOtherPage() {
  $('other').hidden = !status.has_summaries;
  $('other').href = status.is_summary ? '../' : 'summary/';
  say('other', status.is_summary ? 'Frequent results' : 'Summary map');
  say('window-name', status.is_summary ? 'Period' : 'Window');
}

// The cards are of the window that is shown, unless the visitor follows a run that is going on.
// That run is seldom a summary's, so their page shows only finished ones.
function showCards() {
  $('progress').hidden = Boolean(status.is_summary && !result);
  const past = result && (chosen.window || status.is_summary || status.stage === 'over' && !status.failure);
  showProgress(status, past ? result : undefined);
  const {epsilon, delta} = result ?? status;
  notify('noise', epsilon && `Noise is added on purpose, for differential privacy (epsilon ${epsilon}${delta ? `, delta ${delta}` : ''}). `
    + 'Values and counts of observers are therefore inexact, and objects with few observers are withheld.');
}

function emptiness({unreadable, failure, stage, is_summary}) {
  if (unreadable) return sentence(unreadable);
  if (is_summary) return 'The first summary will appear here when its period ends. This page updates by itself.';
  if (failure) return 'There are no truths to show.';
  return `The truths will appear here when the ${stage === 'waiting' ? 'first ' : ''}run ends. This page updates by itself.`;
}

async function showWindow(time) {
  const loaded = await getResult('result', {window: time}), before = result && quantity();
  result = loaded;
  // After an edit of the task, the chosen site's number may be another place's.
  if (before && !linked && before.places !== quantity().places) chosen.site = undefined;
  linked = false;
  chosen.window = time && result.window;
  chosen.bucket = Math.min(chosen.bucket, result.buckets - 1);
  showCards();
  showOverview();
  showChoices();
  await showSlice();
}

const pooled = ({cell, levels}) => levels.length > 1 ? `, pooled up to ${metres(cell * 2 ** (levels.length - 1))}` : '';

const cellsOf = map => map.cell ? `${plural(map.columns * map.rows, 'cell')} of ${metres(map.cell)}${pooled(map)}` : 'The whole area as one cell';

function showOverview() {
  const {objects, published, withheld, converged, map, timezone} = result;
  say('about', [
    status.is_summary && `Summary from ${moment(result.window)} until ${moment(result.end)}`,
    map ? cellsOf(map) : plural(objects, 'object'),
    !withheld && `from ${plural(result.users, 'user')}`,
    timezone && `times in ${timezone}`,
  ].filter(Boolean).join(' · '));
  say('published', count(published));
  say('published-of', `of ${count(objects)}`);
  say('published-note', `${published < objects ? count(objects - published) : 'None'} withheld${withheld ? '' : converged ? ' · converged' : ' · unconverged'}`);
  fill('published-bar', published, objects);
  notify('caveat', caveat(result));
  showDownloads();
  $('geojson').hidden = $('map-card').hidden = !map;
  $('history-card').hidden = !map && !result.recurs && result.buckets === 1;
  $('result').classList.toggle('mapped', Boolean(map));
  $('downloads').hidden = $('result').hidden = false;
}

function caveat({withheld, converged, published, users, stayed, rounds, epsilon, min_observers}) {
  if (withheld) return sentence(`This ${status.is_summary ? 'summary' : 'window'} is withheld: ${withheld}`);
  if (!published) return `Every value is withheld: no object had ${epsilon ? 'enough observers to stand out from the noise' : plural(min_observers, 'observer')}.`;
  if (converged) return '';
  const reason = stayed < users ? `ended early, because ${count(users - stayed)} of its ${plural(users, 'user')} dropped out` : `used up its ${plural(rounds, 'round')}`;
  return `The run ${reason}. These are its last estimates, which had not settled.`;
}

function showDownloads() {
  const empty = result.map && $('omit-empty').checked ? 'omit' : '';
  $('omit-choice').hidden = !result.map;
  for (const format of ['csv', 'json', 'geojson']) $(format).href = address(`truths.${format}`, {window: result.window, empty});
}

function showChoices() {
  $('quantity').replaceChildren(...result.quantities.map(({name}) => element('option', {}, name)));
  $('quantity-choice').hidden = result.quantities.length === 1;
  $('window-choice').hidden = $('depth').hidden = !result.recurs;
  $('bucket-choice').hidden = result.buckets === 1;
  $('choices').hidden = [...$('choices').children].every(choice => choice.hidden);
  $('bucket').max = result.buckets - 1;
  if (document.activeElement !== $('window')) showWindowStart();
  $('latest').ariaPressed = String(!chosen.window);
  enable('previous', Boolean(result.previous));
  enable('next', Boolean(result.next));
}

function showWindowStart() {
  $('window').value = result.window?.slice(0, 19).replace(/:00$/, '') ?? '';
}

async function showSlice() {
  const slice = {quantity: quantity().name, bucket: chosen.bucket};
  $('quantity').selectedIndex = result.quantities.indexOf(quantity());
  $('bucket').value = chosen.bucket;
  if (chosen.site >= quantity().sites) chosen.site = undefined;
  share();
  await Promise.all([table.show(result, slice), result.map ? showMap(slice) : showPlainSlice(slice)]);
}

async function showMap(slice) {
  const summary = result, measured = quantity(), cells = await getCells('map', {window: result.window, ...slice});
  $('map-title').replaceChildren(measured.name || 'Map', ' ', element('small', {}, cells.time ? moment(cells.time) : ''));
  showBucketTime(cells.time);
  map.show(summary, cells, measured);
  suggested = highest(cells.values.slice(0, summary.map.levels.at(-1)));
  await showSite(chosen.site);
}

async function showPlainSlice(slice) {
  if (result.buckets > 1) showBucketTime((await getTime('truths', {window: result.window, ...slice, limit: 1})).truths[0].time);
  suggested = 0;
  await showSite(chosen.site);
}

function showBucketTime(time) {
  say('bucket-time', $('bucket').ariaValueText = time ? moment(time) : '');
}

function highest(values) {
  return values.reduce((best, value, site) => (value ?? -Infinity) > (values[best] ?? -Infinity) ? site : best, 0);
}

// On a pooled map, a site that has no value of its own shows that of the larger cell around it.
async function showSite(site) {
  chosen.site = site;
  share();
  if ($('history-card').hidden) return;
  site ??= suggested;
  const measured = quantity(), holder = objectAt(result.map ? map.choose(site) : site);
  table.choose(holder);
  const series = await getSeries('history', {window: result.window, id: objectAt(site), windows: $('depth').value});
  chart.show(series, measured, holder);
  $('values').href = address('values.csv', {name: series.site, quantity: series.quantity});
}

async function showObject(id) {
  const {name, first, sites} = result.quantities.findLast(({first}) => first <= id);
  const bucket = Math.floor((id - first) / sites), site = (id - first) % sites;
  if (!$('history-card').hidden) $('history-card').scrollIntoView({block: 'nearest'});
  if (result.map) map.reveal(site);
  if (name === quantity().name && bucket === chosen.bucket) return showSite(site);
  Object.assign(chosen, {quantity: name, bucket, site});
  await showSlice();
}

function chooseSlice() {
  Object.assign(chosen, {quantity: result.quantities[$('quantity').selectedIndex].name, bucket: $('bucket').valueAsNumber});
  attempt(showSlice);
}

$('quantity').addEventListener('change', chooseSlice);
$('bucket').addEventListener('input', chooseSlice);
$('depth').addEventListener('change', () => attempt(() => showSite(chosen.site)));
$('window').addEventListener('change', () => $('window').value && attempt(() => showWindow($('window').value)));
$('window').addEventListener('blur', showWindowStart);
$('omit-empty').addEventListener('change', showDownloads);
$('search').addEventListener('input', share);
addEventListener('hashchange', openLink);
onPress('previous', () => attempt(() => showWindow(result.previous)));
onPress('next', () => attempt(() => showWindow(result.next)));
onPress('latest', () => attempt(() => showWindow(chosen.window ? '' : result.window)));
openLink();
poll();
