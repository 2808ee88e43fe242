import { $, draw, element, list, say, table } from './dom.js';
import { showEntry, startEntry } from './entry.js';
import { showHome, startHome } from './home.js';
import { start } from './program.js';
import { showResults } from './result.js';
import { count, facts, isLabelling, moment, period, purpose, subject, trust, value } from './words.js';

const lookEvery = 30000;
let program, view, busy = '', withdrawn = false, refreshing = false;
// returning says that something had been sent when the page opened. Its state then comes first.
let returning = false;

function showTask(task) {
  say('give-title', isLabelling(task) ? '1. Give your answers' : '1. Add your readings');
  say('purpose', purpose(task));
  draw('facts', facts(task), () => list(facts(task)));
  draw('trust', [task.Run, task.ShowsPlaces], () => list(trust(task, view.Gateway)));
  draw('terms', task.Descriptions, () => [
    ...task.Descriptions, `The organiser’s server (the cloud): ${task.Cloud}`, ...task.Authorities.map(id => `A trustee (an authority): ${id}`),
  ].map(text => element('p', {}, text)));
}

function leftOut(part) {
  const item = o => element('li', {}, `${count(o.Count, 'reading')}, since ${o.Count === 1 ? 'it' : 'each'} ${o.Reason}. `,
    element('small', {}, (o.Examples ?? []).slice(0, 3).join('; ')));
  return part.LeftOut && element('div', { class: 'notice' }, `Left out of ${part.Name || 'what you entered'}:`, element('ul', {}, part.LeftOut.map(item)));
}

const needsHome = () => view.Home?.Answer === '';
const canSend = () => view.Due && !needsHome();

function sentToBoth(stored, summary) {
  const frequent = stored - summary.Stored;
  const shares = [summary.Stored && `${count(summary.Stored, 'value')} for the summary`, frequent && `${count(frequent, 'value')} for the area’s result`];
  return `Sent, scrambled: ${shares.filter(Boolean).join(', and ')}.`;
}

// state says how the upload stands, and whether that is as the volunteer wants it.
function state({ Due, Stored, Later, Uploaded, ClosesBy, Stale, Summary }) {
  if (busy) return [busy];
  if (Uploaded && !Stored) return ['It is not certain what arrived. Send again, or take your readings back.'];
  if (Stale) return ['What you sent earlier still counts, even if it is no longer listed here. To undo that, take your readings back.'];
  if (needsHome() && Due) return ['Before you send, say above where your home is.'];
  if (Later) return [`${count(Later, 'value')} ${Later === 1 ? 'is' : 'are'} not sent yet. If that time is not open for readings when you press Send, send again later.`];
  if (Due && Stored) return ['You have changes that are not sent. What you sent earlier counts until you send again.'];
  if (Stored && Summary) return [`${sentToBoth(Stored, Summary)} You can close this page. Keep adding walks until ${moment(Summary.End)}: the summary comes after that.`, true];
  const sent = `Sent: ${count(Stored, 'value')}, scrambled. `;
  if (Stored) return [`${sent}You can close this page. Open the same link again for the result${ClosesBy ? `, which is due by about ${moment(ClosesBy)}` : ''}.`, true];
  return withdrawn ? ['Taken back. The servers no longer hold your readings.', true] : [''];
}

function tally(sending) {
  const frequent = view.Summary?.Frequent;
  if (!sending.length) return frequent ? 'Nothing goes to the summary.' : 'There is nothing to send yet.';
  const total = counts => counts.reduce((sum, n) => sum + n, 0);
  const used = total((view.Parts ?? []).map(part => part.Used)) - total((view.Home?.LeftOut ?? []).map(o => o.Count));
  return `You give ${count(sending.length, 'value')}${view.Summary ? ' to the summary' : ''}, scrambled.` +
    (used > sending.length ? ` They come from ${count(used, 'reading')}: several of the same thing count as one.` : '') +
    (view.Task.Map?.Cell ? ' Only the square counts, and that is scrambled too.' : '');
}

function showSending() {
  // What would go depends on the home, so nothing is listed before that is known.
  const summary = needsHome() ? null : view.Summary, sending = needsHome() ? [] : view.Sending ?? [], frequent = summary?.Frequent ?? [];
  const units = Object.fromEntries(view.Task.Quantities.map(q => [q.Name, q.Unit]));
  const values = (caption, lines, isOneArea) => table(caption, ['What', 'Yours'], lines, line => [subject(line, isOneArea), value(line, units[line.Quantity])]);
  say('tally', needsHome() ? 'What you give is listed here once you have said where your home is.' : tally(sending));
  draw('sending', sending, () => values('What you give', sending, view.Task.Map?.Cell === 0));
  say('late', summary?.Late ? `For ${count(summary.Late, 'reading')}, the area’s result has closed. What you send of ${summary.Late === 1 ? 'it' : 'them'} now counts in the summary only.` : '');
  say('frequent-tally', frequent.length ? `You give ${count(frequent.length, 'value')} to the area’s result, which comes every ${period(view.Task.Every)}.` : '');
  draw('frequent', frequent, () => values('What you give to the area’s result', frequent, summary?.IsOneArea));
}

function showCheck() {
  const parts = view.Parts ?? [];
  say('check-title', `${view.Home ? 3 : 2}. Check and send`);
  showSending();
  draw('left-out', parts, () => parts.map(leftOut));
  say('obstacle', view.Obstacle && `Not everything can be sent. ${view.Obstacle}`);
  const [words, good] = state(view);
  say('state', words);
  say('standing', returning && (busy ? '' : words) || '');
  for (const id of ['state', 'standing']) $(id).classList.toggle('good', Boolean(good));
  // It is never disabled outright, which would drop the keyboard's focus.
  $('send').ariaDisabled = Boolean(busy) || !canSend();
  say('send', $('send-failure').textContent && view.Due ? 'Try again' : view.Stored ? view.Due ? 'Send the changes' : 'Sent' : 'Send');
  $('withdraw').hidden = !view.Uploaded;
}

function idle() {
  if (view.Closed) return 'The task has closed. The result is being worked out, and will appear here.';
  if (view.Task || !view.Looked) return '';
  return view.Results ? 'Nothing else is open just now.' : 'No task is open just now. This page keeps looking, or you can come back later with the same link.';
}

function show() {
  const task = view.Task, name = task?.Name ?? view.Results?.at(-1)?.Task;
  if (name) {
    say('title', name);
    document.title = `${name} · Soothsum`;
  }
  $('loading').hidden = view.Looked || Boolean(view.Failure);
  say('idle', idle());
  $('idle').hidden = !idle();
  $('task-choice').hidden = !(view.Tasks?.length > 1);
  draw('which-task', [view.Tasks, name], () => (view.Tasks ?? []).map(each => element('option', { value: each, selected: each === name }, each)));
  $('about').hidden = !task || view.Closed || Boolean(view.Refusal);
  $('refusal').hidden = !view.Refusal;
  say('refusal', view.Refusal && `This page will not take part. ${view.Refusal}`);
  $('give').hidden = $('home').hidden = $('check').hidden = $('about').hidden;
  $('standing').hidden = $('about').hidden;
  $('greeting').hidden = !task && Boolean(name);
  $('clear').hidden = !view.Kept;
  showResults(view, program.read);
  if (!$('about').hidden) {
    showTask(task);
    showEntry(view);
    showHome(view);
    showCheck();
  }
}

async function act(request, content) {
  try {
    view = await program.ask(request, content);
  } catch (error) {
    view = { ...view, Failure: `Something went wrong: ${error.message}.` };
  }
  show();
  return view;
}

async function refresh() {
  if (busy || refreshing) return;
  refreshing = true;
  const { Failure } = await act({ Action: 'refresh' });
  refreshing = false;
  say('alert', Failure);
  $('retry').hidden = !Failure;
}

async function transmit(action, waiting) {
  if (busy) return;
  busy = waiting;
  withdrawn = false;
  say('send-failure', '');
  show();
  navigator.storage?.persist?.(); // the key to the result is here, so ask the browser not to make room with it
  const { Failure } = await act({ Action: action, Run: view.Task.Run });
  busy = '';
  withdrawn = action === 'withdraw' && !Failure;
  // If the task has closed meanwhile, the part of the page with the button is gone.
  say('alert', $('check').hidden ? Failure : '');
  say('send-failure', Failure && `${Failure} Your readings are still on this device, so nothing is lost.`);
  $('retry').hidden = true;
  show();
  if (withdrawn) $('send').focus();
  else if (!Failure) setTimeout(refresh, 3000); // this upload may have been the last that the run was waiting for
}

function showProgress(loaded, total) {
  if (total) $('progress').value = loaded / total;
  say('progress-words', `Loading the program that keeps your readings private: ${(loaded / 1e6).toFixed(1)}${total ? ` of ${(total / 1e6).toFixed(1)}` : ''} MB`);
}

async function main() {
  addEventListener('hashchange', () => location.reload());
  $('retry').onclick = () => location.reload();
  if (location.hash.length < 2) throw new Error('it needs your own link, so open it from the message or the QR code that you were given');
  program = await start(location.hash.slice(1), showProgress);
  say('progress-words', 'Fetching the task…');
  $('progress').removeAttribute('value');
  view = await program.ask({});
  returning = view.Uploaded;
  $('trust-part').open = !returning;
  startEntry(act);
  startHome(act);
  show();
  $('send').onclick = () => canSend() && transmit('send', 'Sending. Keep this page open…');
  $('withdraw').onclick = () => transmit('withdraw', 'Taking your readings back…');
  $('which-task').onchange = event => act({ Action: 'choose', Task: event.target.value });
  $('clear').onclick = () => confirm('Delete your readings, home and results from this device? What you have already sent still counts, until a later Send replaces it.') && act({ Action: 'clear' });
  $('retry').onclick = () => {
    say('alert', '');
    refresh();
  };
  const lookAgain = () => document.hidden || refresh();
  document.addEventListener('visibilitychange', lookAgain);
  addEventListener('online', lookAgain);
  setInterval(lookAgain, lookEvery);
  await refresh();
}

main().catch(error => {
  $('loading').hidden = true;
  $('retry').hidden = false;
  say('alert', `The page cannot start: ${error.message}.`);
});
