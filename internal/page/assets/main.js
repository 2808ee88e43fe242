// Follows the cloud, and keeps the parts of the page on one result, quantity, bucket and site.
import {Refusal, get, newest} from './api.js';
import {showBucketTime, showChoices, typedWindow} from './choices.js';
import {$, element, notify, onPress, say} from './dom.js';
import {onFind} from './finder.js';
import {moment, period, sentence} from './format.js';
import {keepInAddress, readLink, share} from './link.js';
import {CellMap} from './map.js';
import {loadLevels, showLevels} from './now.js';
import {isMapped, showNoResult, showNoise, showOverview} from './overview.js';
import {showPlace} from './place.js';
import {showProgress} from './progress.js';
import {TruthTable} from './table.js';

const pollEvery = 1000, pollPatience = 8000;

// results is "summary" or "frequent", if the visitor has chosen. window is empty to follow the latest.
// The quantity goes by name, since windows may differ in theirs. What is undefined has its default.
const chosen = {results: undefined, window: '', quantity: undefined, bucket: undefined, site: undefined};
// position is the resident's, once it has looked for its cell. It never leaves the browser.
let position;
let status, result, bucketTime;
// loaded has, for the result and for the levels, what the cloud held when each was last loaded.
let loaded = {};
// linked says that the choices have just come from the address, and so are not of the window that is shown.
let linked;

const getResult = newest(), getCells = newest(), getTime = newest();
// Only the smallest cells' histories can be had without naming them to the cloud.
const map = new CellMap((smallest, drawn) => attempt(() => showSite(position ? smallest : drawn)), remember);
const table = new TruthTable(id => attempt(() => showObject(id)), attempt, remember);

const quantity = () => result.quantities.find(({name}) => name === chosen.quantity) ?? result.quantities[0];
// A recurring task opens on its latest time, and a single run on its first.
const bucket = () => Math.min(chosen.bucket ?? (result.recurs ? Infinity : 0), result.buckets - 1);
const objectAt = site => quantity().first + bucket() * quantity().sites + site;

// A resident comes for the map, so the summary is shown first, once there is one.
function showsSummary() {
  if (!status.summaries) return false;
  return chosen.results ? chosen.results === 'summary' : status.summaries.windows > 0;
}

// view is what a link holds. Once the resident's position is known, the cell and the map's centre could give it away.
function view() {
  const place = position ? {} : {site: chosen.site, map: map.view};
  const choices = {quantity: chosen.quantity, bucket: result?.buckets > 1 ? chosen.bucket : '', depth: $('depth').selectedIndex ? $('depth').value : ''};
  const results = status?.summaries && (showsSummary() ? 'summary' : 'frequent');
  return {results, window: result?.recurs ? result.window : '', ...choices, ...table.view, ...place};
}

function remember() {
  if (result) keepInAddress(view(), !chosen.window, chosen.results);
}

function openLink() {
  const link = readLink();
  Object.assign(chosen, link.choices);
  table.view = link.table;
  map.view = link.map;
  $('depth').value = link.depth;
  linked = true;
  loaded = {};
}

async function attempt(load) {
  try {
    await load();
    notify('problem', '');
  } catch (error) {
    if (error.name === 'AbortError') return;
    notify('problem', error instanceof Refusal ? sentence(error.message) : 'That could not be loaded. Trying again.');
    if (!(error instanceof Refusal)) loaded = {};
  }
}

async function poll() {
  try {
    if (!document.hidden) follow(await get('api/status', {}, AbortSignal.timeout(pollPatience)));
  } catch {
    if ($('offline').hidden) notify('offline', `The server has not answered since ${new Date().toLocaleTimeString()}. What is shown may be out of date. Trying again.`);
    document.body.classList.add('offline');
    loaded = {};
  }
  setTimeout(poll, pollEvery);
}

function follow(latest) {
  status = latest;
  notify('offline', '');
  document.body.classList.remove('offline');
  document.title = `${status.task} · Soothsum`;
  say('task', status.task || 'Soothsum');
  followResult();
  followLevels();
}

// A restarted cloud can have another result for the same time, so its start counts too.
const holding = ({windows, latest}) => `${status.started} ${windows} ${latest}`;

function followResult() {
  const isSummary = showsSummary(), stock = isSummary ? status.summaries : status, held = `${isSummary} ${holding(stock)}`;
  if (!stock.windows) {
    result = undefined;
    showNoResult(status, stock, isSummary);
  } else if (loaded.result !== held) {
    attempt(showChosenWindow);
  }
  loaded.result = held;
  $('results-choice').hidden = !status.summaries;
  $('show-summary').ariaPressed = String(isSummary);
  $('show-frequent').ariaPressed = String(!isSummary);
  showRun();
}

// The levels have no notice of their own. If they cannot be loaded, the next poll asks again.
function followLevels() {
  const held = holding(status), hasLevels = status.windows > 0 && (status.summaries || result?.recurs);
  if (hasLevels && loaded.levels !== held) {
    loaded.levels = held;
    loadLevels().then(() => showLevels(status.now, chosen.quantity), () => { loaded.levels = undefined; });
  }
  if (hasLevels) showLevels(status.now, chosen.quantity);
  else $('now').hidden = true;
}

// The cards are of the result that is shown, unless the visitor follows a run that is going on.
function showRun() {
  const past = result && (chosen.window || status.stage === 'over' && !status.failure);
  showProgress(status, past ? result : undefined);
  showNoise(result ?? status);
  $('quantity-choice').hidden = !(result?.quantities.length > 1);
  $('subject').hidden = $('results-choice').hidden && $('quantity-choice').hidden;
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

async function showWindow(time) {
  const isSummary = showsSummary(), api = isSummary ? 'summary/api/' : 'api/';
  const reply = await getResult(`${api}result`, {window: time}), before = result && quantity();
  result = {...reply, api, isSummary};
  // After an edit of the task, the chosen site's number may be another place's.
  if (before && !linked && before.places !== quantity().places) chosen.site = undefined;
  linked = false;
  chosen.window = time && result.window;
  showRun();
  followLevels();
  showOverview(result);
  showChoices(result, !chosen.window);
  await showSlice();
}

async function showSlice() {
  const slice = {quantity: quantity().name, bucket: bucket()};
  $('quantity').selectedIndex = result.quantities.indexOf(quantity());
  $('bucket').value = slice.bucket;
  if (chosen.site >= quantity().sites) chosen.site = undefined;
  await Promise.all([table.show(result, slice), isMapped(result) ? showMap(slice) : showList(slice)]);
}

async function showMap(slice) {
  const shown = result, measured = quantity(), cells = await getCells(`${result.api}map`, {window: result.window, ...slice});
  const when = shown.isSummary ? `average for ${period(shown.window, shown.end)}` : cells.time ? moment(cells.time) : '';
  $('map-title').replaceChildren(measured.name || 'Map', ' ', element('small', {}, when));
  showBucketTime(bucketTime = cells.time);
  map.show(shown, cells, measured);
  await showSite(chosen.site);
}

async function showList(slice) {
  const first = result.buckets > 1 && await getTime(`${result.api}truths`, {window: result.window, ...slice, limit: 1});
  showBucketTime(bucketTime = first ? first.truths[0].time : undefined);
  await showSite(chosen.site);
}

// Until a site is chosen, the resident's own is shown, or else the one with the highest value.
async function showSite(picked) {
  chosen.site = picked;
  remember();
  if ($('history-card').hidden) return;
  const mapped = isMapped(result), own = mapped && position ? map.siteAt(position) : undefined;
  const site = picked ?? own ?? (mapped ? map.highest() : 0);
  table.choose(objectAt(mapped ? map.choose(site) : site));
  await showPlace(result, quantity(), {
    id: objectAt(site), bucket: bucket(), time: bucketTime,
    role: site === own ? 'Your cell' : picked === undefined && mapped && !quantity().labels && result.map.cell ? 'Highest value' : '',
    // A neighbouring cell would say nearly as much as the resident's own.
    secret: mapped && position ? map.describe(site) : undefined,
  });
}

async function showObject(id) {
  const {name, first, sites} = result.quantities.findLast(({first}) => first <= id);
  const itsBucket = Math.floor((id - first) / sites), site = (id - first) % sites;
  if (!$('history-card').hidden) $('history-card').scrollIntoView({block: 'nearest'});
  if (isMapped(result)) map.reveal(site);
  if (name === quantity().name && itsBucket === bucket()) return showSite(site);
  Object.assign(chosen, {quantity: name, bucket: itsBucket, site});
  await showSlice();
}

function chooseSlice() {
  chosen.quantity = result.quantities[$('quantity').selectedIndex].name;
  if ($('bucket').valueAsNumber !== bucket()) chosen.bucket = $('bucket').valueAsNumber;
  followLevels();
  attempt(showSlice);
}

function chooseResults(results) {
  Object.assign(chosen, {results, window: '', bucket: undefined, site: undefined});
  loaded.result = undefined;
  followResult();
}

onFind(found => {
  const site = map.siteAt(found);
  if (site === undefined) return false;
  position = found;
  map.closeIn(site);
  attempt(() => showSite(undefined));
  $('reading').scrollIntoView({block: 'nearest'});
  return true;
});
$('quantity').addEventListener('change', chooseSlice);
$('bucket').addEventListener('input', chooseSlice);
$('depth').addEventListener('change', () => attempt(() => showSite(chosen.site)));
$('window').addEventListener('change', () => typedWindow() && attempt(() => showWindow(typedWindow())));
addEventListener('hashchange', openLink);
onPress('previous', () => attempt(() => showWindow(result.previous)));
onPress('next', () => attempt(() => showWindow(result.next)));
onPress('latest', () => attempt(() => showWindow(chosen.window ? '' : result.window)));
onPress('show-summary', () => chooseResults('summary'));
onPress('show-frequent', () => chooseResults('frequent'));
onPress('share', () => share(view(), Boolean(position)));
openLink();
poll();
