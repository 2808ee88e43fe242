import { showAbout } from './about.js';
import { isBusy, showBar, startBar } from './bar.js';
import { $, draw, element, goTo, say, tell } from './dom.js';
import { forgetTyping, showEntry, startEntry } from './entry.js';
import { startFiles } from './files.js';
import { showHome, startHome } from './home.js';
import { resume, saveAnswers, showAnswers, startItems } from './items.js';
import { ownLink, showLasting, startLasting } from './lasting.js';
import { start } from './program.js';
import { showResults } from './result.js';
import { decimalMark, isByItem, isLabelling } from './words.js';
import { showYours } from './yours.js';

const lookEvery = 30000;
let program, view, refreshing = false;

const stages = {
  paused: 'The organiser’s server is switched off just now, but the task has not closed. You can carry on, and send when it is back.',
  between: 'The task is not taking readings just now. You can carry on, and send when it does again.',
  computing: 'The task has closed. The result is being worked out, and will appear here.',
  over: 'This task has closed.',
};

const hasClosed = stage => stage === 'computing' || stage === 'over';

function stageWords() {
  if (view.Refusal) return '';
  if (view.Task || !view.Looked) return stages[view.Stage] ?? '';
  return view.Results ? 'Nothing else is open just now.' : 'No task is open just now. This page keeps looking, or you can come back later with the same link.';
}

function showHeading() {
  const name = view.Task?.Name ?? view.Results?.at(-1)?.Task, tasks = view.Tasks ?? [];
  if (name) {
    say('title', name);
    document.title = `${name} · Soothsum`;
  }
  $('greeting').hidden = view.Kept;
  $('loading').hidden = view.Looked || Boolean(view.Failure || view.Refusal);
  say('stage', stageWords());
  $('task-choice').hidden = tasks.length < 2;
  draw('which-task', [tasks, name], () => tasks.map(({ Name, Stage }) =>
    element('option', { value: Name, selected: Name === name }, hasClosed(Stage) ? `${Name} (closed)` : Name)));
  tell('refusal', view.Refusal);
}

function showGiving() {
  const byItem = isByItem(view.Task);
  say('give-title', isLabelling(view.Task) ? 'Give your answers' : byItem ? 'Give your readings' : 'Add a reading');
  $('items').hidden = !byItem;
  $('entry').hidden = byItem;
  if (byItem) showAnswers(view);
  else showEntry(view);
}

function show() {
  const takesPart = Boolean(view.Task) && !view.Refusal, isOpen = takesPart && !hasClosed(view.Stage);
  showHeading();
  for (const id of ['about', 'give', 'home', 'bar']) $(id).hidden = !isOpen;
  $('yours').hidden = !takesPart;
  $('to-results').hidden = !isOpen || !view.Results;
  // While the task is open, adding readings comes first.
  const afterResults = $(isOpen ? 'lasting' : 'yours');
  if ($('results').nextElementSibling !== afterResults) afterResults.before($('results'));
  showResults(view, program.read);
  showLasting(view);
  if (takesPart) showYours(view, isOpen);
  if (!isOpen) return;
  showAbout(view);
  showGiving();
  showHome(view);
  showBar(view);
}

async function act(request, content) {
  try {
    view = await program.ask({ Task: view?.Task?.Name, Decimal: decimalMark, ...request }, content);
  } catch (error) {
    view = { ...view, Failure: { Words: 'The page could not use this browser’s storage. Try again.', Detail: error.message } };
  }
  show();
  return view;
}

async function refresh() {
  if (isBusy() || refreshing) return;
  refreshing = true;
  const { Failure } = navigator.onLine ? await act({ Action: 'refresh' }) : { Failure: { Words: 'You are offline.', IsOffline: true } };
  refreshing = false;
  tell('alert', Failure, Failure?.IsOffline && !$('give').hidden && 'You can carry on, and send when you have a signal.');
  $('retry').hidden = !Failure || !navigator.onLine;
  $('loading').hidden ||= Boolean(Failure);
}

function showProgress(loaded, total) {
  if (total) $('progress').value = loaded / total;
  say('progress-words', `Loading the program that keeps your readings private: ${(loaded / 1e6).toFixed(1)}${total ? ` of ${(total / 1e6).toFixed(1)}` : ''} MB`);
}

function clear() {
  if (!confirm('Delete your readings, home and results from this device? What you have already sent still counts, until your next Send replaces it.')) return;
  forgetTyping();
  act({ Action: 'clear' });
}

function listen() {
  startItems(act, program.folder);
  startEntry(act, program.folder);
  startFiles(act);
  startHome(act);
  startBar(act, () => setTimeout(refresh, 3000)); // this upload may have been the last that the run was waiting for
  $('which-task').onchange = event => act({ Action: 'choose', Task: event.target.value });
  $('to-results').onclick = () => goTo('results-title');
  $('clear').onclick = clear;
  $('retry').onclick = () => {
    tell('alert', null);
    refresh();
  };
  const lookAgain = () => document.hidden || refresh();
  document.addEventListener('visibilitychange', lookAgain);
  addEventListener('online', lookAgain);
  addEventListener('offline', lookAgain);
  setInterval(lookAgain, lookEvery);
}

async function main() {
  history.scrollRestoration = 'manual'; // the page knows better where to open
  addEventListener('hashchange', () => location.reload());
  $('retry').onclick = () => location.reload();
  const link = ownLink();
  if (!link) throw new Error('it needs your own link, so open it from the message or the QR code that you were given');
  program = await start(link, showProgress);
  startLasting(link);
  say('progress-words', 'Fetching the task…');
  $('progress').removeAttribute('value');
  view = await program.ask({});
  $('about-part').open = !Object.keys(view.Fates ?? {}).length;
  listen();
  show();
  await saveAnswers();
  resume();
  await refresh();
}

main().catch(error => {
  $('loading').hidden = true;
  $('retry').hidden = false;
  tell('alert', { Words: `The page cannot start: ${error.message}.` });
});
