// Follows the cloud, and keeps the parts of the page on one window, quantity, bucket and site.
import {Refusal, address, get, newest} from './api.js';
import {$, element, enable, notify, onPress, say} from './dom.js';
import {count, metres, moment, plural, sentence} from './format.js';
import {HistoryChart} from './history.js';
import {CellMap} from './map.js';
import {fill, showProgress} from './progress.js';
import {TruthTable} from './table.js';

const pollEvery = 1000, pollPatience = 8000;

// window is empty to follow the latest.
const chosen = {window: '', quantity: 0, bucket: 0, site: undefined};
let result;
// shown tells which windows there were when the result was last loaded.
let shown;

const getResult = newest(), getCells = newest(), getSeries = newest(), getTime = newest();
const map = new CellMap(site => attempt(() => showSite(site)));
const table = new TruthTable(id => attempt(() => showObject(id)), attempt);
const chart = new HistoryChart();

const quantity = () => result.quantities[chosen.quantity];
const chosenObject = () => quantity().first + chosen.bucket * quantity().sites + chosen.site;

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

function follow(status) {
  notify('offline', '');
  document.body.classList.remove('offline');
  document.title = `${status.task} · Soothsum`;
  say('task', status.task || 'Soothsum');
  showProgress(status);
  notify('empty', !status.windows && emptiness(status));
  if (!status.windows) {
    for (const id of ['choices', 'result', 'downloads', 'caveat', 'problem']) $(id).hidden = true;
    for (const [id, text] of [['published', '–'], ['published-of', ''], ['published-note', 'No result yet']]) say(id, text);
    fill('published-bar', 0, 0);
  }
  const windows = `${status.windows} ${status.latest}`;
  if (shown !== windows && status.windows) attempt(() => showWindow(chosen.window));
  shown = windows;
}

function emptiness({unreadable, failure, stage}) {
  if (unreadable) return sentence(unreadable);
  if (failure) return 'There are no truths to show.';
  return `The truths will appear here when the ${stage === 'waiting' ? 'first ' : ''}run ends. This page updates by itself.`;
}

async function showWindow(time) {
  const before = result;
  result = await getResult('result', {window: time});
  chosen.window = time && result.window;
  chosen.quantity = Math.max(0, result.quantities.findIndex(({name}) => name === before?.quantities[chosen.quantity].name));
  chosen.bucket = Math.min(chosen.bucket, result.buckets - 1);
  showSummary();
  showChoices();
  await showSlice();
}

function showSummary() {
  const {objects, published, withheld, converged, map, timezone} = result;
  say('about', [
    map ? `${plural(map.columns * map.rows, 'cell')} of ${metres(map.cell)}` : plural(objects, 'object'),
    !withheld && `from ${plural(result.users, 'user')}`,
    timezone && `times in ${timezone}`,
  ].filter(Boolean).join(' · '));
  say('published', count(published));
  say('published-of', `of ${count(objects)}`);
  say('published-note', `${published < objects ? count(objects - published) : 'None'} withheld${withheld ? '' : converged ? ' · converged' : ' · unconverged'}`);
  fill('published-bar', published, objects);
  notify('caveat', withheld ? sentence(`This window is withheld: ${withheld}`) : !converged && 'The run ended before its estimates settled. These are the last ones.');
  for (const format of ['csv', 'json', 'geojson']) $(format).href = address(`truths.${format}`, {window: result.window});
  $('geojson').hidden = $('map-card').hidden = !map;
  $('history-card').hidden = !map && !result.recurs && result.buckets === 1;
  $('result').classList.toggle('mapped', Boolean(map));
  $('downloads').hidden = $('result').hidden = false;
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
  $('quantity').selectedIndex = chosen.quantity;
  $('bucket').value = chosen.bucket;
  if (chosen.site >= quantity().sites) chosen.site = undefined;
  await Promise.all([table.show(result, slice), result.map ? showMap(slice) : showPlainSlice(slice)]);
}

async function showMap(slice) {
  const grid = result.map, measured = quantity(), cells = await getCells('map', {window: result.window, ...slice});
  $('map-title').replaceChildren(measured.name || 'Map', ' ', element('small', {}, cells.time ? moment(cells.time) : ''));
  showBucketTime(cells.time);
  map.show(grid, cells, measured);
  await showSite(chosen.site ?? highest(cells.values));
}

async function showPlainSlice(slice) {
  if (result.buckets > 1) showBucketTime((await getTime('truths', {window: result.window, ...slice, limit: 1})).truths[0].time);
  await showSite(chosen.site ?? 0);
}

function showBucketTime(time) {
  say('bucket-time', $('bucket').ariaValueText = time ? moment(time) : '');
}

function highest(values) {
  return values.reduce((best, value, site) => (value ?? -Infinity) > (values[best] ?? -Infinity) ? site : best, 0);
}

async function showSite(site) {
  chosen.site = site;
  if ($('history-card').hidden) return;
  const id = chosenObject(), measured = quantity();
  map.choose(site);
  table.choose(id);
  chart.show(await getSeries('history', {window: result.window, id, windows: $('depth').value}), measured, id);
}

async function showObject(id) {
  const index = result.quantities.findLastIndex(({first}) => first <= id), {first, sites} = result.quantities[index];
  const bucket = Math.floor((id - first) / sites), site = (id - first) % sites;
  if (!$('history-card').hidden) $('history-card').scrollIntoView({block: 'nearest'});
  if (index === chosen.quantity && bucket === chosen.bucket) return showSite(site);
  Object.assign(chosen, {quantity: index, bucket, site});
  await showSlice();
}

function chooseSlice() {
  Object.assign(chosen, {quantity: $('quantity').selectedIndex, bucket: $('bucket').valueAsNumber});
  attempt(showSlice);
}

$('quantity').addEventListener('change', chooseSlice);
$('bucket').addEventListener('input', chooseSlice);
$('depth').addEventListener('change', () => attempt(() => showSite(chosen.site ?? 0)));
$('window').addEventListener('change', () => $('window').value && attempt(() => showWindow($('window').value)));
$('window').addEventListener('blur', showWindowStart);
onPress('previous', () => attempt(() => showWindow(result.previous)));
onPress('next', () => attempt(() => showWindow(result.next)));
onPress('latest', () => attempt(() => showWindow(chosen.window ? '' : result.window)));
poll();
